"""Package metadata. Tool settings are in pyproject.toml."""

from pathlib import Path

from setuptools import find_packages, setup

# These live at the top level and install inside the package. The symbolic links of the same names in
# semgen_hf/ are for the type checker and the import linter; nothing else needs them.
TOP_LEVEL = {"semgen_hf.modeling": "modeling", "semgen_hf.recipes": "recipes", "semgen_hf.model_cards": "model_cards"}
# Outside the package, the command line starts without importing torch.
CLI = {"_semgen_cli": "semgen_hf/cli"}

setup(
    name="semgen-hf",
    version="0.1.0",
    description="Readable word embeddings for Hugging Face Transformers",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    license_files=["LICENSE", "NOTICE"],
    python_requires=">=3.11.4",
    packages=sorted({*find_packages(include=["semgen_hf*"]), *TOP_LEVEL, *CLI}),
    package_dir={"semgen_hf": "semgen_hf", **TOP_LEVEL, **CLI},
    package_data={
        "semgen_hf": ["py.typed", "checkpoints/**/*.json", "checkpoints/**/*.safetensors", "reports/templates/*"],
        "semgen_hf.recipes": ["*.tsv", "*.yaml", "accelerate/*.yaml", "paper/**/*.yaml"],
        "semgen_hf.model_cards": ["*.jinja"],
    },
    install_requires=[
        "accelerate>=1.16",
        "babel>=2.14",
        "charset-normalizer>=3.4",
        "datasets>=5.2",
        "evaluate>=0.4.6",
        "filelock",
        "genanki>=0.13",
        "huggingface-hub>=2.8",
        "jinja2",
        "joblib>=1.3",
        "lemminflect>=0.2.3",
        "markdown-it-py>=3",
        "mdit-py-plugins>=0.4.2",
        "nltk>=3.9",
        "numpy>=2",
        "onnx>=1.18",
        "onnxruntime>=1.22",
        "openpyxl>=3.1",
        "platformdirs",
        "py3langid>=0.3",
        "pyarrow",
        "pyyaml>=6",
        "regex",
        "rouge-score>=0.1.2",
        "sacrebleu>=2.4",
        "safetensors",
        "scikit-learn>=1.5",
        "scipy>=1.15",
        "sentencex>=1.0.32",
        "simplemma>=2",
        "tabulate>=0.9",
        "tokenizers>=0.23",
        "torch>=2.6",
        "tqdm",
        "transformers>=5.27,<6",
        "turbohtml>=1.16",
        "wordfreq>=3.1",
        "xopen>=2.1",
    ],
    extras_require={
        "demo": ["gradio>=6"],
        "documents": ["mammoth>=1.11", "pdfminer.six>=20251230"],
        "elmo": ["h5py"],
        "endpoint": ["openai>=2"],
        "gensim": ["gensim>=4.4"],
        "paper": ["h5py", "matplotlib", "rouge==1.0.1"],
        "plots": ["matplotlib"],
        "serve": ["fastapi>=0.115", "starlette>=1", "uvicorn>=0.30"],
        "test": [
            "semgen-hf[demo,documents,endpoint,gensim,paper,serve]",
            "anki",
            "httpx",
            "hypothesis",
            "peft>=0.22",
            "playwright",
            "pytest",
        ],
        "lint": ["import-linter>=2.18", "mypy", "ruff", "types-PyYAML", "types-regex", "types-tabulate"],
    },
    entry_points={"console_scripts": ["semgen = _semgen_cli:main"]},
)
