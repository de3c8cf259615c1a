"""Resolves a dataset's name to one commit, and lists that commit's files."""

import logging
import time
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import msgspec
from huggingface_hub import constants
from msgspec import Struct

from webtraj.limits import MAX_SIDECAR_BYTES
from webtraj.storage.address import Address, Token, hub_address
from webtraj.storage.cache import cached, load, store
from webtraj.storage.hub import client
from webtraj.storage.hub.blob import Blob
from webtraj.storage.hub.errors import HubError, UnreachableError
from webtraj.storage.sidecar import SIDECAR_NAME, Sidecar, read_sidecar

logger = logging.getLogger(__name__)


class _Info(Struct):
    sha: str


class _Lfs(Struct):
    oid: str


class _Entry(Struct):
    type: str
    path: str
    size: int = 0
    oid: str = ""
    lfs: _Lfs | None = None


_pinned: dict[tuple[str, Address], str] = {}


def pin(address: Address, token: Token, refresh: bool) -> str:
    """The dataset's root, which names a commit. It stays the same within a process, until a `refresh`."""
    key = (constants.ENDPOINT, address)
    if refresh or token is not None or key not in _pinned:
        token = client.token_for(address.repo) if token is None and not refresh else token
        _pinned[key] = str(Address(address.repo, _commit_of(address, token)))
        client.remember_token(address.repo, token)
    return _pinned[key]


def blobs_in(root: str) -> dict[str, Blob]:
    """By their paths. Needs no look-up, so a worker that is handed a root stays on its commit."""
    return _blobs_in(constants.ENDPOINT, root)


def sidecar_beside(blob: Blob) -> Sidecar:
    """Empty unless the owner has uploaded one."""
    sidecar = blobs_in(str(Address(blob.repo, blob.commit))).get(SIDECAR_NAME)
    return _sidecar(sidecar) if sidecar and sidecar.size <= MAX_SIDECAR_BYTES else Sidecar()


@lru_cache(maxsize=4)
def _sidecar(blob: Blob) -> Sidecar:
    return read_sidecar(cached("hub/sidecars", blob.key, "", bytes, lambda: blob.read(0, blob.size)))


@lru_cache(maxsize=16)
def _blobs_in(endpoint: str, root: str) -> dict[str, Blob]:
    address = hub_address(root)
    if address is None or address.revision is None:
        raise HubError(f"{root} does not name a commit on the Hub. Load the dataset again.")
    return {blob.path: blob for blob in _listing(address.repo, address.revision, client.token_for(address.repo))}


def _commit_of(address: Address, token: Token) -> str:
    """Without a connection it is the commit seen last, as in `datasets`."""
    repo, subject = address.repo, (constants.ENDPOINT, str(address))
    revision = f"/revision/{quote(address.revision, safe='')}" if address.revision else ""
    try:
        commit: str = _get(f"{constants.ENDPOINT}/api/datasets/{repo}{revision}", repo, token, _Info)[0].sha
        # Anyone may list a gated dataset. Only asking for a file shows whether this token may read it.
        for blob in [blob for blob in _listing(repo, commit, token) if blob.path.lower().endswith(".jsonl")][:1]:
            with client.request("HEAD", blob.url, repo, token):
                pass
    except UnreachableError:
        if (last := load("hub/commits", subject, "", str)) is None:
            raise
        logger.warning("The Hub cannot be reached. Using the cached commit %s of %s.", last, repo)
        return last
    store("hub/commits", subject, "", commit)
    return commit


def _listing(repo: str, commit: str, token: Token) -> list[Blob]:
    def fetch() -> list[Blob]:
        entries: list[_Entry] = []
        url: str | None = f"{constants.ENDPOINT}/api/datasets/{repo}/tree/{quote(commit, safe='')}?recursive=true"
        while url:
            page, url = _get(url, repo, token, list[_Entry])
            entries += page
        return [
            Blob(repo, commit, entry.path, entry.size, entry.lfs.oid if entry.lfs else entry.oid, bool(entry.lfs))
            for entry in entries
            if entry.type == "file"
        ]

    return cached("hub/listings", (constants.ENDPOINT, repo, commit), "", list[Blob], fetch)


def _get(url: str, repo: str, token: Token, shape: Any, tries: int = 3) -> tuple[Any, str | None]:
    """The answer, and the URL of its next page. Gives up soon, since a mistyped path ends here too."""
    try:
        with client.request("GET", url, repo, token) as response:
            return msgspec.json.decode(response.read(), type=shape), response.links.get("next", {}).get("url")
    except msgspec.DecodeError:
        raise HubError(f"{constants.ENDPOINT} does not answer like the Hub. Check HF_ENDPOINT.") from None
    except client.DroppedError:
        if tries == 1:
            raise
    time.sleep(client.FIRST_WAIT_SECONDS)
    return _get(url, repo, token, shape, tries - 1)
