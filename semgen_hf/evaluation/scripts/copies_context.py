from semgen_hf.evaluation import CopiesContext  # noqa: F401
