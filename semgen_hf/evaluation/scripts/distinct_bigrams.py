from semgen_hf.evaluation import DistinctBigrams  # noqa: F401
