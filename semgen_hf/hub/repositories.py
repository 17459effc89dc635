"""Opening a repository on the Hub for a push."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError


@contextmanager
def writing_to(api: HfApi, repo_id: str, private: bool | None, repo_type: str | None = None) -> Iterator[str]:
    """Create the repository if need be, and yield its full id. A refusal by the Hub becomes advice on logging in."""
    try:
        repo_id = api.create_repo(repo_id, repo_type=repo_type, private=private, exist_ok=True).repo_id
        yield repo_id
    except HfHubHTTPError as error:
        if error.response.status_code not in (401, 403):
            raise
        raise PermissionError(
            f"The Hub does not let you write to {repo_id}. Run `hf auth login` with a token that may."
        ) from error
