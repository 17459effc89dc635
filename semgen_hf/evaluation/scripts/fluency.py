from semgen_hf.evaluation import Fluency  # noqa: F401
