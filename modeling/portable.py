"""What lets a checkpoint open with this package and, through `trust_remote_code`, without it."""

import copy
import os
from typing import Any, ClassVar

from huggingface_hub import CommitInfo
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils.versions import require_version

FORMAT_VERSION = 1

# Keyword arguments for Transformers, or the content of one of its JSON files.
Settings = dict[str, Any]

# Older releases name the generation cache differently, and would decode wrongly without an error.
require_version("transformers>=5.27", "Upgrade it with: pip install -U transformers")


class PortableConfig(PreTrainedConfig):
    """A config that records its format version and where its model and pipeline classes are.

    Args:
        format_version: That of the release which saved it. A release refuses a newer one.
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
        saved.auto_map = dict(self.auto_models)
        if self.pipelines:
            saved.custom_pipelines = {
                task: {"impl": name, "pt": ["AutoModel"]} for task, name in self.pipelines.items()
            }
        PreTrainedConfig.save_pretrained(saved, save_directory, *args, **kwargs)


class PortableModel(PreTrainedModel):
    """A model that is saved with its code."""

    accepts_loss_kwargs = False  # Trainer's single token count suits none of our losses.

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
