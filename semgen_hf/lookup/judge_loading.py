"""From a judge's name to the judges that read after the encoder."""

import os
from dataclasses import dataclass, field, replace

from torch.types import Device

from semgen_hf.chat.chat import Chat
from semgen_hf.chat.reader import ChatJudgeConfig, ChatReader, chat_judge_file
from semgen_hf.inference.chats import EndpointOrUrl, chat_named, load_chat
from semgen_hf.inference.sense_reader import reader_loader
from semgen_hf.language.language import Language
from semgen_hf.modeling.inflections import ENGLISH

from .reading_judge import UNCALIBRATED_CHAT, ReadingJudge

NO_JUDGE = "none"
# The default judge was trained on English, and is measured to help in these. Elsewhere it must be asked for.
HELPED_LANGUAGES = (ENGLISH, "de", "es", "fr")


@dataclass(frozen=True)
class ReadingJudges:
    """The judges in the order in which they are asked, and the chat model behind the last, if it has one."""

    in_order: list[ReadingJudge] = field(default_factory=list)
    chat: Chat | None = None
    for_other_languages: list[ReadingJudge] = field(default_factory=list)
    languages: tuple[str, ...] = (ENGLISH,)  # Those that get the judges `in_order`

    def of(self, language: Language) -> list[ReadingJudge]:
        return self.in_order if language.code in self.languages else self.for_other_languages


def load_judges(
    name: str | os.PathLike | None, device: Device = None, engine: str | None = None, endpoint: EndpointOrUrl = None
) -> ReadingJudges:
    """Return the judges for this name, or for None the default one. The default one also comes before a chat model."""
    if name == NO_JUDGE:
        return ReadingJudges()
    reader = chat_reader(name, device, engine, endpoint) if name else None
    small = ReadingJudge(reader_loader(None if reader else name, device, engine or "onnx"))
    if reader is None:
        return ReadingJudges([small], None, [small] if name else [], HELPED_LANGUAGES)
    # A chat model's calibration was fitted to English, after the default judge.
    first_reader = ReadingJudge(lambda: replace(reader, calibration=None), UNCALIBRATED_CHAT)
    return ReadingJudges([small, ReadingJudge(lambda: reader, UNCALIBRATED_CHAT)], reader.chat, [first_reader])


def chat_reader(
    name: str | os.PathLike, device: Device = None, engine: str | None = None, endpoint: EndpointOrUrl = None
) -> ChatReader | None:
    """Return the reader for "large", a calibrated chat judge's folder or a chat model, and None for any other name."""
    if chat_judge_file(name):
        config = ChatJudgeConfig.of(name)
        return ChatReader(load_chat(config, device, endpoint, engine), config.calibration)
    chat = chat_named(name, device, endpoint, engine)
    return ChatReader(chat) if chat else None
