"""One file of one commit: a range of its bytes, a stream of them, or a copy on disk."""

import io
import os
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import constants, hf_hub_url
from msgspec import Struct

from webtraj.parallel import progress_bar
from webtraj.storage.cache import cache_folder, fingerprint
from webtraj.storage.hub import client
from webtraj.storage.hub.errors import HubError, UnreachableError

# Where the Hub last sent us for each file. Asking there again saves a round trip, and spares the Hub's rate limit.
# These URLs are signed, so they stay in memory.
_redirects: dict[str, str] = {}


class Blob(Struct, frozen=True, array_like=True):
    repo: str
    commit: str
    path: str
    size: int
    content_id: str  # its SHA-256 if it is a large file, and otherwise its id in Git
    is_large: bool

    @property
    def url(self) -> str:
        return hf_hub_url(self.repo, self.path, repo_type="dataset", revision=self.commit)

    @property
    def label(self) -> Path:
        return Path(self.repo, self.path)

    @property
    def key(self) -> str:
        """For caches. A large file keeps it through commits that leave the file alone."""
        version = self.content_id if self.is_large else self.commit
        return fingerprint(constants.ENDPOINT, self.repo, self.path, self.size, version)

    @property
    def download_path(self) -> Path:
        return cache_folder() / "hub" / "files" / self.key / Path(self.path).name

    def read(self, offset: int, size: int) -> bytes:
        return b"".join(self._pieces(offset, min(offset + size, self.size)))

    def open(self, start: int = 0, stop: int | None = None, first_request: int | None = None) -> io.BufferedReader:
        """One long request. With `first_request`, they start at that size and grow, for a reader that may stop."""
        stop = self.size if stop is None else min(stop, self.size)

        def pieces(start: int, length: int) -> Generator[bytes, None, None]:
            while start < stop:
                yield from self._pieces(start, min(start + length, stop))
                start, length = start + length, 8 * length

        return io.BufferedReader(_Reader(pieces(start, first_request or self.size)))

    def download(self) -> Path:
        """Once, however many processes ask. Carries on from where an earlier download was interrupted."""
        path = self.download_path
        if self.is_downloaded():
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(".lock")):
            if not self.is_downloaded():
                draft = path.with_name(".incomplete")
                with draft.open("ab") as file, progress_bar(f"Downloading {path.name}", self.size) as bar:
                    bar.update(file.tell())
                    for piece in self._pieces(file.tell(), self.size):
                        bar.update(file.write(piece))
                os.replace(draft, path)
        return path

    def is_downloaded(self) -> bool:
        return self.download_path.is_file() and self.download_path.stat().st_size == self.size

    def _pieces(self, start: int, stop: int) -> Generator[bytes, None, None]:
        """Carries on from where a connection dropped, for as long as that makes progress."""
        failures = 0
        while start < stop:
            url = self.url
            target, reached = _redirects.get(url, url), start
            try:
                with closing(self._request(url, target, start, stop)) as pieces:
                    for piece in pieces:
                        start += len(piece)
                        yield piece
                if start < stop:
                    raise client.DroppedError(f"The Hub sends less of {self.label} than it lists. Try again later.")
            except client.DroppedError:
                _redirects.pop(url, None)
                failures = 0 if start > reached else failures + 1
                if failures > client.RETRIES:
                    raise
                time.sleep(client.FIRST_WAIT_SECONDS * (2**failures - 1) / 2)
            except HubError as error:
                if target == url or isinstance(error, UnreachableError):
                    raise
                _redirects.pop(url, None)  # its signature has expired

    def _request(self, url: str, target: str, start: int, stop: int) -> Generator[bytes, None, None]:
        token, wanted = client.token_for(self.repo), f"{start}-{stop - 1}"
        with client.request(
            "GET", target, self.repo, token, Range=f"bytes={wanted}", Accept_Encoding="identity"
        ) as response:
            is_range = response.status_code == 206 and f" {wanted}/" in response.headers.get("Content-Range", "")
            if not is_range and (response.status_code, start, stop) != (200, 0, self.size):
                raise HubError(
                    f"The server of {self.label} ignores Range requests, so every read would fetch the whole file. "
                    "Check HF_ENDPOINT and any proxy, or download the dataset and name its folder."
                )
            if response.history:
                _redirects[url] = str(response.url)
            yield from response.iter_raw()


class _Reader(io.RawIOBase):
    def __init__(self, pieces: Generator[bytes, None, None]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size

    def close(self) -> None:
        self._pieces.close()
        super().close()
