"""Starts on what the first screenshot needs, while Streamlit and the browser are still starting."""

import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from starlette.types import ASGIApp, Receive, Scope, Send

from webtraj.errors import DataError
from webtraj.parallel import default_workers
from webtraj.storage.datafile import DataFile
from webtraj.storage.source import Source

from .web import STATIC_FOLDER, with_headers

_PRELOADED = ("api.js", "dom.js", "keys.js", "notice.js", "base.css", "frame.*", "player/*")
_RELATIONS = {".js": "modulepreload", ".css": "preload;as=style"}


class PreloadHints:
    """Names the player's files in the replay's `Link` header. Found import by import, they take nine round trips."""

    def __init__(self, app: ASGIApp, path: str) -> None:
        self.app, self.path = app, path
        names = [file.relative_to(STATIC_FOLDER) for pattern in _PRELOADED for file in STATIC_FOLDER.glob(pattern)]
        links = (
            f"<webtraj/static/{it.as_posix()}>;rel={_RELATIONS[it.suffix]};fetchpriority=low"
            for it in names
            if it.suffix in _RELATIONS
        )
        self.headers = {"Link": ",".join(links)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, with_headers(send, self.headers) if scope.get("path") == self.path else send)


def starting_file(source: Source) -> DataFile | None:
    """Hybrid is preferred: it shows both sides, and is quick to scan."""
    return min((file for file in source.files if file.size), key=lambda file: file.config != "hybrid", default=None)


def warm_up(source: Source) -> None:
    """In processes, which leave their results in the cache. A thread would wait for the interpreter after each read."""
    file = starting_file(source)
    if file is None or file.screenshots.folder.is_remote or default_workers() == 1:
        return
    for work in (file.spans, partial(_index_own_tars, file)):
        multiprocessing.get_context("fork").Process(target=_quietly, args=[work], daemon=True).start()


def _index_own_tars(file: DataFile) -> None:
    for tier in file.screenshots.tars.tiers()[:1]:
        for tar in tier:
            file.screenshots.tars.index(tar)


def _quietly(work: Callable[[], object]) -> None:
    with suppress(DataError, OSError, KeyboardInterrupt):  # the page that needs the result meets the same error
        work()
