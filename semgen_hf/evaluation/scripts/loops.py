from semgen_hf.evaluation import Loops  # noqa: F401
