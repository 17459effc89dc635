from semgen_hf.evaluation import Meaning  # noqa: F401
