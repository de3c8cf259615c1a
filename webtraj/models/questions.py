"""What every question to a model shares: its settings, and how messages and screenshots are sent."""

import base64
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from webtraj.catalog.tables import Catalog
from webtraj.models.answers import Answer, Asker, Kind
from webtraj.pictures.decode import open_image
from webtraj.records.model import Message, Row

Chat = list[dict[str, Any]]

_KEPT_ROWS = 32
_KEPT_PICTURES = 96  # the steps of a row are asked in turn, and each may repeat the screenshots before it


class Picture(Struct, frozen=True):
    part: Raw  # a message's image part, as JSON
    size: tuple[int, int]


class Question(ABC):
    """One way of asking about steps. Threads may share one."""

    def __init__(self, catalog: Catalog, kind: Kind, model: str, prompt: str, settings: Mapping[str, Any]) -> None:
        """A setting of None is left out of the requests."""
        self.catalog = catalog
        self.settings = {name: value for name, value in settings.items() if value is not None}
        # More room changes only the answers that were cut off, so the others need not be asked for again.
        shaping = {name: value for name, value in self.settings.items() if name != "max_tokens"}
        self.asker = Asker(kind, model, prompt, digest_of(shaping))
        self.row = lru_cache(_KEPT_ROWS)(catalog.source.row)
        self.picture = lru_cache(_KEPT_PICTURES)(self._picture)

    def body(self, row: Row, step: int) -> bytes:
        return msgspec.json.encode({**self.settings, **self.request(row, step), "model": self.asker.model})

    @abstractmethod
    def skips(self, row: Row, step: int) -> str | None:
        """Why this step cannot be asked about."""

    @abstractmethod
    def request(self, row: Row, step: int) -> dict[str, Any]:
        """The messages, and any tools."""

    @abstractmethod
    def read(self, row: Row, step: int, said: Message) -> Answer | None:
        """None when the reply is unreadable."""

    def _picture(self, reference: str) -> Picture:
        return picture_of(self.catalog.source.screenshots.read(reference), reference[:200])


def picture_of(data: bytes, name: str) -> Picture:
    """Always the bytes themselves: given a URL from the data, the server would fetch it."""
    image = open_image(data, name)
    kind = str(image.get_format_mimetype()).encode()
    part = b'{"type":"image_url","image_url":{"url":"data:%s;base64,%s"}}' % (kind, base64.b64encode(data))
    return Picture(Raw(part), image.size)


def chat_of(messages: Iterable[Message], pictures: Iterable[Picture | None]) -> Chat:
    """`pictures` has an entry for each image part; None leaves that image out. No flag is sent."""
    remaining, chat = iter(pictures), []
    for message in messages:
        parts: list[object] = []
        for part in message.content:
            if part.text is not None:
                parts.append({"type": "text", "text": part.text})
            elif picture := next(remaining):
                parts.append(picture.part)
        has_picture = any(isinstance(part, Raw) for part in parts)
        extra = msgspec.json.decode(message.extra)
        kept = {name: extra[name] for name in ("tool_calls", "tool_call_id", "reasoning_content") if extra.get(name)}
        chat.append({"role": message.role.lower(), "content": parts if has_picture else message.text, **kept})
    return chat


def digest_of(value: object) -> str:
    """Stored with the answers, so it must never change."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]
