from semgen_hf.evaluation import RougeL  # noqa: F401
