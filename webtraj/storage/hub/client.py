"""Requests to the Hub through huggingface_hub's client, with its retries, and our errors for its answers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_stream_backoff, httpx  # type: ignore[attr-defined]

from webtraj.storage.address import Token
from webtraj.storage.cache import fingerprint
from webtraj.storage.hub.errors import HubError, NotOnHubError, UnreachableError

CONNECTIONS = 20  # as many as the client keeps open
RETRIES = 5
FIRST_WAIT_SECONDS = 0.5


class DroppedError(UnreachableError):
    """The connection failed. The caller knows where to carry on from."""


def is_hub(url: str) -> bool:
    return urlsplit(url)[:2] == urlsplit(constants.ENDPOINT)[:2]


@contextmanager
def request(method: str, url: str, repo: str, token: Token, **headers: str) -> Iterator[Any]:
    """Yields a response whose body is still to be read. 429 and 5xx are retried, for as long as the Hub says to."""
    try:
        with http_stream_backoff(
            method,  # type: ignore[arg-type]
            url,
            headers=build_hf_headers(token=token if is_hub(url) else False, library_name="webtraj")
            | {name.replace("_", "-"): value for name, value in headers.items()},
            timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT,
            follow_redirects=method == "GET",
            max_retries=RETRIES,
            base_wait_time=FIRST_WAIT_SECONDS,
            retry_on_exceptions=(),  # its own retry closes the client that our other threads are using
        ) as response:
            if response.is_error:
                hf_raise_for_status(response)
            yield response
    except errors.HfHubHTTPError as error:
        raise _explained(error, repo) from None
    except errors.LocalTokenNotFoundError:
        raise HubError("token=True needs a saved token. Run `hf auth login`, or set HF_TOKEN.") from None
    except errors.OfflineModeIsEnabled:
        raise UnreachableError(
            f"HF_HUB_OFFLINE is set, and this part of {repo} is not in the cache. Unset it to reach the Hub."
        ) from None
    except httpx.RequestError as error:
        raise DroppedError(
            f"The Hub at {constants.ENDPOINT} cannot be reached for {repo} ({type(error).__name__}). "
            "Check the connection, and try again."
        ) from None


def remember_token(repo: str, token: Token) -> None:
    """In the environment, like HF_TOKEN: spawned workers inherit that, and it is never pickled or stored."""
    if token is None or token is True:
        os.environ.pop(_token_variable(repo), None)
    else:
        os.environ[_token_variable(repo)] = token or "none"


def token_for(repo: str) -> Token:
    token = os.environ.get(_token_variable(repo))
    return False if token == "none" else token


def _token_variable(repo: str) -> str:
    return f"WEBTRAJ_TOKEN_{fingerprint(constants.ENDPOINT, repo).upper()}"


def _explained(error: errors.HfHubHTTPError, repo: str) -> HubError:
    """In our own words: the library's hold the URL, which after a redirect is signed."""
    status, login = error.response.status_code, "run `hf auth login` or set HF_TOKEN"
    if isinstance(error, errors.GatedRepoError):
        return NotOnHubError(
            f"{repo} is a gated dataset on the Hub. Ask for access at {constants.ENDPOINT}/datasets/{repo}, "
            f"and {login}."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return NotOnHubError(f"That revision of {repo} doesn't exist on the Hub. Name a branch, a tag or a commit.")
    if isinstance(error, errors.RepositoryNotFoundError) or status in (401, 404):
        return NotOnHubError(f"{repo} doesn't exist on the Hub or cannot be accessed. If it is private, {login}.")
    if status in (408, 429) or status >= 500:
        return UnreachableError(f"The Hub keeps answering {status} for {repo}. Try again later.")
    return HubError(f"The Hub refused a request for {repo} with status {status}. Check what the token may read.")
