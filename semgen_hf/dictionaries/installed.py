"""The dictionaries that a user has added. They are the user's data, so they live outside the cache."""

import hashlib
import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.files import split_sheet
from semgen_hf.data.tables.arrow_tables import is_dataset
from semgen_hf.language.codes import language_name
from semgen_hf.modeling.inflections import ENGLISH

from . import wiktionary
from .download import download
from .reading import store_from
from .sharing import store_on_hub
from .store import About, Store
from .wordnet import wordnet_store

FOLDER_VARIABLE = "SEMGEN_DICTIONARIES"
WORDNET, WIKTIONARY = "wordnet", "wiktionary"
NO_DICTIONARY = "none"
SUFFIX = ".sqlite"
_NAME = re.compile(r"\w[\w.-]{0,99}")
_HINT = "Only WordNet is installed, and it lacks many senses. For more, run: semgen dictionary add wiktionary"

DictionaryNames = str | os.PathLike | Iterable[str | os.PathLike] | None


def dictionary_folder() -> Path:
    chosen = os.environ.get(FOLDER_VARIABLE)
    return Path(chosen).expanduser() if chosen else user_data_path("semgen-hf", appauthor=False) / "dictionaries"


def installed() -> dict[str, Path]:
    """Return the file of each installed dictionary, by its name."""
    return {file.stem: file for file in sorted(dictionary_folder().glob(f"[!.]*{SUFFIX}"))}


def installed_file(name: str) -> Path:
    if name not in (files := installed()):
        others = f"The added ones are {', '.join(files)}." if files else "None has been added."
        others = "WordNet is built in." if name == WORDNET else others
        raise FileNotFoundError(f"No dictionary was added under the name {name!r}. {others}")
    return files[name]


def described() -> list[dict[str, object]]:
    """Return a row for each of the default dictionaries. One that cannot be opened has the reason as its title."""
    rows: list[dict[str, object]] = []
    for name, file in installed().items():
        row = {"name": name, "title": None, "senses": None, "language": None, "licence": None, "path": str(file)}
        try:
            with closing(Store.open(file)) as store:
                rows.append(row | asdict(store.about))
        except ValueError as error:
            rows.append(row | {"title": str(error)})
    built_in = {"name": WORDNET, "title": "WordNet (built in)", "senses": None, "language": ENGLISH}
    return [*rows, {**built_in, "licence": "WordNet", "path": None}]


def names_in(dictionaries: DictionaryNames) -> list[str]:
    """Return the names of one dictionary or several, or for None those of the default ones."""
    if dictionaries is None:
        return [*installed(), WORDNET]
    names = [dictionaries] if isinstance(dictionaries, str | os.PathLike) else list(dictionaries)
    if not names:
        raise ValueError("The list of dictionaries is empty. Name one, or leave it out.")
    return list(dict.fromkeys(map(str, names)))


def open_stores(
    dictionaries: DictionaryNames = None, wordnet: str | os.PathLike | None = None, language: str | None = None
) -> list[Store]:
    """Open those dictionaries that have words of this language, which by default is English.

    Each is "wordnet", an installed one, or a file, which is read anew each time.
    """
    stores, others, code = [], {}, language or ENGLISH
    names = names_in(dictionaries)
    for name in names if names != [NO_DICTIONARY] or NO_DICTIONARY in installed() else ():
        store = None if name == WORDNET and code != ENGLISH else _open(name, dictionaries is None, wordnet, language)
        if store and store.about.language == code:
            stores.append(store)
        else:
            others[name] = store.about.language if store else ENGLISH
    if dictionaries is None and not stores:
        raise FileNotFoundError(
            f"No dictionary of {language_name(code)} words is installed. Run: semgen dictionary add wiktionary "
            f"--language {code}, or give a file in place of wiktionary."
        )
    for name, other in others.items() if dictionaries is not None else ():
        fact = f"{name} has {language_name(other)} words, and no {language_name(code)} ones"
        if not stores:
            raise ValueError(f'{fact}. Give another dictionary, or --language {other} (language="{other}").')
        warnings.warn(f"{fact}, so it is not used for those.", stacklevel=2)
    return stores


def _open(name: str, is_installed: bool, wordnet: str | os.PathLike | None, language: str | None) -> Store:
    files, wiktionary_name = installed(), _wiktionary_name(language)
    if name == WORDNET:
        return wordnet_store(WordNet(wordnet))
    if name == WIKTIONARY and wiktionary_name in files and not is_installed:
        name = wiktionary_name
    if name in files and (is_installed or not Path(name).is_file()):
        return Store.open(files[name])
    if Path(split_sheet(name)[0]).exists() or is_dataset(name) or name == "-":
        return store_from(name, language=language)
    option = f" --language {language}" * (wiktionary_name != WIKTIONARY)
    remedy = f"Run: semgen dictionary add {name}{option}" if name == WIKTIONARY else "Check the path."
    others = ", ".join([*files, WORDNET])
    raise FileNotFoundError(f"There is no file {name}, and the installed dictionaries are {others}. {remedy}")


def _wiktionary_name(language: str | None) -> str:
    return WIKTIONARY if language in (None, ENGLISH) else f"{WIKTIONARY}-{language}"


def hint_once() -> None:
    """Say how to get more dictionaries if there are none, but only the first time for this user."""
    marker = dictionary_folder() / ".hinted"
    if not (installed() or marker.exists()):
        print(f"semgen: {_HINT}", file=sys.stderr)
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()


def add(source: str, name: str | None = None, replace: bool = False, language: str | None = None) -> tuple[str, About]:
    """Install "wiktionary", a file, a web address or a Hub id, and return its name and what its store records.

    The store is built under a hidden name and then renamed, so a kill leaves the earlier dictionaries as they were.
    """
    is_local = Path(split_sheet(source)[0]).exists()
    url = wiktionary.URL if source == WIKTIONARY else source if re.match("https?://", source) else None
    name = _checked_name(name or (_wiktionary_name(language) if source == WIKTIONARY else _name_for(source)), replace)
    folder = dictionary_folder()
    work = folder / f".{name}.partial"
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / f".{name}.lock", blocking=False):
            file: str | Path = source
            if url:
                file = work / hashlib.sha256(url.encode()).hexdigest()[:12] / (_file_name(url) or name)
                file.parent.mkdir(exist_ok=True)
                download(url, file)
            elif not is_local and is_dataset(source):
                file = store_on_hub(source, work) or source
            about = _build(file, work, folder / f"{name}{SUFFIX}", language)
    except Timeout:
        raise OSError(f"Another process is adding {name}. Wait until it has ended.") from None
    except (OSError, ValueError) as error:
        if not url or isinstance(error, ValueError):  # Only a download that may still be of use is kept.
            shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(work, ignore_errors=True)
    return name, about


def remove(name: str) -> None:
    """Delete an installed dictionary, and any unfinished download of that name."""
    work = dictionary_folder() / f".{name}.partial"
    is_unfinished = bool(_NAME.fullmatch(name)) and work.is_dir()
    if is_unfinished:
        shutil.rmtree(work)
    if name in installed() or not is_unfinished:
        installed_file(name).unlink()


def _build(source: str | Path, work: Path, target: Path, language: str | None) -> About:
    building = work / target.name
    building.unlink(missing_ok=True)
    with closing(store_from(source, building, language)) as store:
        about = store.about
    if language not in (None, about.language):
        raise ValueError(
            f"{about.title} says that its words are {language_name(about.language)}. Leave out --language."
        )
    with building.open("rb+") as written:
        os.fsync(written.fileno())
    building.replace(target)
    return about


def _name_for(source: str) -> str:
    """Return a name for the dictionary from that of its file or repository."""
    stem = re.sub(
        r"(\.[A-Za-z][A-Za-z\d]{1,6})+$", "", _file_name(source) if "://" in source else Path(source).resolve().name
    )
    return re.sub(r"[^\w.]+", "-", stem.lower()).strip("-.")[:100]


def _file_name(url: str) -> str:
    return Path(unquote(urlsplit(url).path)).name.strip(".")


def _checked_name(name: str, replace: bool) -> str:
    if not _NAME.fullmatch(name) or name.lower() == WORDNET:
        cause = "WordNet is built in" if name.lower() == WORDNET else "A name has letters, digits, dots and hyphens"
        raise ValueError(f"A dictionary cannot be added as {name!r}. {cause}. Give another with --name.")
    if name.lower() in map(str.lower, installed()) and not replace:
        raise FileExistsError(f"A dictionary named {name} is installed. Add --replace, or give another --name.")
    return name
