from semgen_hf.evaluation import SameSense  # noqa: F401
