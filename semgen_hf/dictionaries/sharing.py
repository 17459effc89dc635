"""Sharing a built store as a data set on the Hub."""

import gzip
import html
import shutil
import tempfile
from pathlib import Path

from huggingface_hub import CommitInfo, DatasetCard, DatasetCardData, HfApi
from huggingface_hub.errors import LocalEntryNotFoundError

from semgen_hf.hub.repositories import writing_to

from .store import FORMAT_VERSION, About, Store

STORE_NAME = "dictionary.sqlite.gz"


def push_store(store: Store, repo_id: str, licence: str | None = None, private: bool | None = None) -> CommitInfo:
    """Upload a store with a card that has its licence and credit. A repository that has a card keeps it."""
    if not (licence := licence or store.about.licence):
        raise ValueError(
            f"The licence of {store.about.title} is not known. Make sure that you may share it, and give --license."
        )
    api = HfApi()
    with tempfile.TemporaryDirectory() as staging:
        plain, upload = Path(staging, "dictionary.sqlite"), Path(staging, "upload")
        upload.mkdir()
        store.save(plain, licence)
        with plain.open("rb") as source, gzip.GzipFile(upload / STORE_NAME, "wb", 6, mtime=0) as packed:
            shutil.copyfileobj(source, packed)
        with writing_to(api, repo_id, private, "dataset") as repo_id:
            if not api.file_exists(repo_id, "README.md", repo_type="dataset"):
                _card(repo_id, store.about, licence).save(upload / "README.md")
            return api.upload_folder(repo_id=repo_id, folder_path=upload, repo_type="dataset")


def store_on_hub(repo_id: str, folder: Path) -> Path | None:
    """Download a pushed store into `folder`, or return None if the Hub has none there. It may have a table."""
    api = HfApi()
    if ":" in repo_id or not api.file_exists(repo_id, STORE_NAME, repo_type="dataset"):
        return None
    try:
        return Path(api.hf_hub_download(repo_id, STORE_NAME, repo_type="dataset", local_dir=folder))
    except LocalEntryNotFoundError as error:
        raise OSError(f"Cannot download {repo_id} ({error}).") from None


def _card(repo_id: str, about: About, licence: str) -> DatasetCard:
    metadata = DatasetCardData(license=licence, language=about.language, tags=["dictionary", "semgen-hf"], viewer=False)
    title, credit = (html.escape(text) for text in (about.title, about.credit or "Not recorded"))
    return DatasetCard(
        f"---\n{metadata.to_yaml()}\n---\n\n# {title}\n\n"
        f"A dictionary store of format {FORMAT_VERSION} for semgen-hf, with {about.senses:,} senses. To use it:\n\n"
        f"    semgen dictionary add {repo_id}\n\nIts licence is `{licence}`.\n\n## Credit\n\n{credit}\n"
    )
