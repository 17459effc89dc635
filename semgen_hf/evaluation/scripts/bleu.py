from semgen_hf.evaluation import SentenceBleu  # noqa: F401
