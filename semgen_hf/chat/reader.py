"""A chat model as the reader of a judge, and the file that keeps such a judge's calibration."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from torch import Tensor

from semgen_hf.data.files import write_whole
from semgen_hf.hub.bundled import BUNDLE
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.processing_judge import CandidateSense
from semgen_hf.modeling.queries import Query

from .chat import Chat, Failure
from .prompts import choice_prompt
from .replies import choose

CHAT_JUDGE_NAME = "chat_judge.json"
LARGE_JUDGE = BUNDLE / "judge-large"
FORMAT_VERSION = 1


def chat_judge_file(name: str | os.PathLike) -> Path | None:
    """Return the config file of "large" or of a calibrated chat judge's folder, and None for any other name."""
    file = Path(LARGE_JUDGE if name == "large" else name, CHAT_JUDGE_NAME)
    return file if file.is_file() else None


@dataclass(frozen=True)
class ChatJudgeConfig:
    """The name of a chat model, and how look-up weighs its answers if that has been fitted."""

    model: str
    revision: str | None = None
    calibration: Settings | None = None
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, name: str | os.PathLike) -> "ChatJudgeConfig":
        """Return the config for "large", for a folder that has one, or for a chat model's own name."""
        if not (file := chat_judge_file(name)):
            return cls(str(name))
        try:
            saved = json.loads(file.read_bytes())
            if saved["format_version"] <= FORMAT_VERSION:
                weights = [weight for part in (saved["calibration"] or {}).values() for weight in part.values()]
                if not all(map(math.isfinite, weights)):
                    raise ValueError
                return cls(**saved)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ValueError(f"{file} is damaged. Calibrate the judge again.") from None
        raise ValueError(f"{file} has the later format {saved['format_version']}. Upgrade semgen-hf.")

    def save(self, folder: str | os.PathLike) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        with write_whole(Path(folder, CHAT_JUDGE_NAME)) as stream:
            stream.write(json.dumps(asdict(self), indent=2) + "\n")


@dataclass(frozen=True)
class ChatReader:
    """A reader whose answer is the probabilities of the letters. So whatever a text says, it can only choose."""

    chat: Chat
    calibration: Settings | None = None

    def __call__(
        self, queries: Sequence[Query], shortlists: Sequence[Sequence[CandidateSense]]
    ) -> list[Tensor | Failure]:
        return choose(self.chat, list(map(choice_prompt, queries, shortlists)))
