from semgen_hf.evaluation import ContainsHeadword  # noqa: F401
