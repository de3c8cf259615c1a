"""What `judge` and `predict` share: a question about a step, the steps to ask it of, and the request it makes."""

import base64
import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from webtraj.catalog.filters import Filter, matching_steps
from webtraj.catalog.tables import Catalog
from webtraj.errors import DataError
from webtraj.parallel import progress_bar
from webtraj.records.jsontext import Json
from webtraj.records.keys import content_key
from webtraj.records.model import Message, Row
from webtraj.review.answers import Answer, Kind, RunKey
from webtraj.seeded import seeded_order
from webtraj.storage.imagefiles import open_image

_CACHED_ROWS = 32
NO_SCALE = "the scale of its coordinates is unknown; give --coordinates"  # why a step is skipped
_CACHED_IMAGES = 96  # a row's steps are asked in turn, and each may repeat the screenshots before it
_RESERVED = ("model", "messages", "tools", "stream")


class Target(Struct, frozen=True, gc=False):
    """A step to ask about."""

    index: int  # into the catalog's steps
    row: str
    step: int
    key: str  # the row's content key
    run: RunKey


class Question(ABC):
    """One way of asking about steps. Threads may share one."""

    def __init__(self, catalog: Catalog, kind: Kind, model: str, settings: Mapping[str, Any]) -> None:
        """A setting of None is left out of the requests."""
        if any(name in settings for name in _RESERVED):
            raise DataError(f"A setting (--set NAME=JSON) cannot change {', '.join(_RESERVED)}.")
        self.catalog, self.kind, self.model = catalog, kind, model
        self.settings = {name: value for name, value in settings.items() if value is not None}
        # A higher max_tokens changes only the answers that were cut off, so the others stay valid.
        self._setup = digest_of({name: value for name, value in self.settings.items() if name != "max_tokens"})
        self.row = lru_cache(_CACHED_ROWS)(catalog.source.row)
        self.image = lru_cache(_CACHED_IMAGES)(lambda config, name: image_part(self.screenshot(config, name), name))

    def screenshot(self, config: str, name: str) -> bytes:
        """Two configs may give one name to different pictures."""
        return self.catalog.source.file(config).screenshots.read(name)

    @abstractmethod
    def prompt(self, row: Row) -> str:
        """The prompt's name and version, under which the answers are stored."""

    @abstractmethod
    def skips(self, row: Row, step: int) -> str | None:
        """Why this step cannot be asked about."""

    @abstractmethod
    def content(self, row: Row, step: int) -> Json:
        """The request's messages, and any tools."""

    @abstractmethod
    def read(self, row: Row, step: int, reply: Message) -> Answer | None:
        """None when the reply is unreadable."""

    def body(self, row: Row, step: int) -> bytes:
        return msgspec.json.encode({**self.settings, **self.content(row, step), "model": self.model})

    def targets(self, where: Filter, limit: int | None = None, seed: int = 0) -> tuple[list[Target], dict[str, int]]:
        """The steps to ask about, in the files' order, and how many were skipped for each reason.

        With `limit`, a seeded sample. A larger limit keeps the smaller one's steps.
        """
        steps, candidates = self.catalog.steps, matching_steps(self.catalog, where)
        if limit is not None:
            candidates = candidates[seeded_order(candidates, "ask", seed)]
        targets: list[Target] = []
        skipped: Counter[str] = Counter()
        keys: dict[str, tuple[str, RunKey]] = {}
        with progress_bar("Choosing steps", limit or len(candidates), " steps") as bar:
            while len(candidates) and len(targets) != limit:
                # As many as are still wanted, in the files' order, so that a row is parsed once for all its steps.
                batch, candidates = np.split(candidates, [limit - len(targets) if limit else len(candidates)])
                for index in map(int, np.sort(batch)):
                    row, step = self.row(self.catalog.rows[steps.row[index]].id), int(steps.step[index])
                    if reason := self.skips(row, step):
                        skipped[reason] += 1
                        continue
                    if row.id not in keys:
                        keys[row.id] = content_key(row), RunKey(self.kind, self.model, self.prompt(row), self._setup)
                    targets.append(Target(index, row.id, step, *keys[row.id]))
                    bar.update()
        return sorted(targets, key=lambda target: target.index), dict(skipped.most_common())


def image_part(data: bytes, name: str) -> Json:
    """Always the bytes themselves: given a URL from the data, the server would fetch it."""
    kind = str(open_image(data, name[:200]).get_format_mimetype()).encode()
    url = msgspec.Raw(b'"data:%s;base64,%s"' % (kind, base64.b64encode(data)))  # base64 needs no JSON escaping
    return {"type": "image_url", "image_url": {"url": url}}


def digest_of(value: object) -> str:
    """Stored with the answers, so it must never change."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]
