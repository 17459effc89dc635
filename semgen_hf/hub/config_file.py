"""Adding fitted values to a saved model's config."""

import json
import os
from pathlib import Path

from semgen_hf.data.files import write_whole


def update_config(folder: str | os.PathLike, **values: object) -> None:
    """Set these values in the folder's config.json.

    The file is edited directly, since saving the config anew would also replace the code beside it.
    """
    file = Path(folder, "config.json")
    config = json.loads(file.read_bytes()) | values
    with write_whole(file) as stream:
        stream.write(json.dumps(config, indent=2, sort_keys=True) + "\n")
