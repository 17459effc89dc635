"""What lets a checkpoint open with this package and, through `trust_remote_code`, without it."""

import copy
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from huggingface_hub import CommitInfo
from safetensors import SafetensorError, safe_open
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils.versions import require_version

FORMAT_VERSION = 2
MODEL_FILES = ("config.json", "generation_config.json", "model*.safetensors*")
_HUB_ARGUMENTS = ("cache_dir", "local_files_only", "revision", "subfolder", "token")

# Keyword arguments for Transformers, or the content of one of its JSON files.
Settings = dict[str, Any]

# Older releases name the generation cache differently, and would decode wrongly without an error.
require_version("transformers>=5.27", "Upgrade it with: pip install -U transformers")


def hub_arguments(kwargs: Settings) -> Settings:
    """Return those arguments of `from_pretrained` that say where a checkpoint's other files are."""
    return {name: kwargs[name] for name in _HUB_ARGUMENTS if kwargs.get(name) is not None}


def check_files(source: str | os.PathLike, patterns: Sequence[str], subfolder: str = "") -> None:
    """Raise an OSError that names the file if one of a folder's files that match `patterns` is damaged.

    Unchecked, such a file gives a traceback or, for generation settings, silent defaults.
    """
    for file in (file for pattern in patterns for file in Path(source, subfolder).glob(pattern)):
        try:
            if file.suffix == ".json":
                json.loads(file.read_bytes())
            else:
                safe_open(file, "pt")
        except (ValueError, SafetensorError) as error:
            raise OSError(f"{file} is damaged or cut short ({error}). Get or save the checkpoint again.") from None


class PortableConfig(PreTrainedConfig):
    """A config that records its format version and where its model and pipeline classes are.

    Args:
        format_version: The format of the release that saved it. A release refuses a newer format.
    """

    auto_models: ClassVar[dict[str, str]] = {}
    pipelines: ClassVar[dict[str, str]] = {}

    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format {self.format_version}, and this release reads formats up to "
                f"{FORMAT_VERSION}. Upgrade semgen-hf."
            )
        # With this key set, pipeline() demands trust_remote_code even though the classes are installed.
        if type(self).__module__.startswith("semgen_hf."):
            kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> None:
        saved = copy.deepcopy(self)
        saved.auto_map, saved.format_version = dict(self.auto_models), FORMAT_VERSION
        if self.pipelines:
            saved.custom_pipelines = {
                task: {"impl": name, "pt": ["AutoModel"]} for task, name in self.pipelines.items()
            }
        PreTrainedConfig.save_pretrained(saved, save_directory, *args, **kwargs)


class PortableModel(PreTrainedModel):
    """A model that is saved with its code."""

    accepts_loss_kwargs = False  # Trainer's single token count suits none of our losses.
    origin: Settings = {}  # The revision and token that it was loaded with, for its processor. They are never saved.

    def post_init(self) -> None:
        self._no_split_modules = [type(self).__name__]  # A device map must keep a model this small in one piece.
        super().post_init()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike | None, *args: Any, **kwargs: Any) -> Any:
        if pretrained_model_name_or_path:
            check_files(pretrained_model_name_or_path, MODEL_FILES, kwargs.get("subfolder") or "")
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.origin = hub_arguments(kwargs)
        model._finish_loading()
        return loaded

    def _finish_loading(self) -> None:
        """Restore what a checkpoint does not hold."""

    def push_to_hub(self, repo_id: str, **options: Any) -> CommitInfo:
        """Publish the weights and the code and, where semgen-hf is installed, the processor and a card.

        Args:
            repo_id: The repository, such as "your-name/your-model".
            **options: `processor`, `license`, `results` and Transformers' own. See docs/publishing.md.

        Returns:
            The Hub's commit.
        """
        try:
            from semgen_hf.hub.publishing import publish
        except ImportError:
            return super().push_to_hub(repo_id, **options)
        return publish(self, repo_id, **options)


PortableConfig.register_for_auto_class()
PortableModel.register_for_auto_class()
