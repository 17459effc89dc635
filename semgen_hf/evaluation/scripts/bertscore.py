from semgen_hf.evaluation import BertScore  # noqa: F401
