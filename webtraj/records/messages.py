"""Brings every spelling of a row's messages to one shape, with their text untouched."""

import re
from typing import Any

from webtraj.errors import DataError
from webtraj.records.dialects import DIALECTS
from webtraj.records.dialects.base import Dialect
from webtraj.records.jsontext import Json, from_json, to_json
from webtraj.records.model import NO_KEYS, Message, Part

IMAGE_TAG = "<image>"
MESSAGE_LISTS = ("messages", "conversations")
STEP_ROLES = ("assistant", "tool_call")
MASK_KEYS = ("loss", "weight", "loss_mask", "loss_weight", "loss_scale", "trainable")
_OWN_KEYS = ("role", "content", *MASK_KEYS)
IMAGE_NAME = re.compile(r"^data:image|\.(png|jpe?g|webp|gif|bmp|tiff?)$", re.IGNORECASE)


def messages_key(record: Any) -> str | None:
    is_object = isinstance(record, dict)
    return next((key for key in MESSAGE_LISTS if is_object and isinstance(record.get(key), list)), None)


def is_message(value: Any) -> bool:
    """Whether the first item of an array shows that the array is one row's messages."""
    if not isinstance(value, dict) or messages_key(value):
        return False
    is_item = value.get("type") in ("message", "reasoning", "function_call", "computer_call")
    return (
        is_item
        or ("role" in value and not value.keys().isdisjoint(("content", "tool_calls", "value")))
        or {"from", "value"} <= value.keys()
    )


def respell(messages: list[Any]) -> Dialect | None:
    """Rewrites the messages in place in OpenAI's chat spelling. Returns the dialect, if that shows it."""
    for index, message in enumerate(messages):
        if type(message) is not dict:
            raise DataError(f'message {index} is wrong: it needs to be an object with a "role"')
    recognised = [dialect for dialect in DIALECTS.values() if dialect.respell and dialect.respell(messages)]
    return recognised[0] if recognised else None


def step_places(written: list[Any]) -> list[int]:
    """Where each step lies among the messages as the file has them. Consumes them."""
    places = {id(message): index for index, message in enumerate(written)}
    respell(messages := list(written))
    return [places[id(message)] for message in messages if message["role"].lower() in STEP_ROLES]


def opening_message(messages: list[Message]) -> int | None:
    return next((index for index, message in enumerate(messages) if message.role.lower() == "user"), None)


def read_published(written: list[Any]) -> tuple[list[Message], list[str]] | None:
    """The messages and their images, by a shortcut for the published rows' spelling. None for any other."""
    messages, images = [], []
    for message in written:
        if type(message) is not dict:
            return None
        role, content, loss = message.get("role"), message.get("content"), None
        if role == "assistant":
            if (loss := message.get("loss")) not in (0, 1) or len(message) != 3:
                return None
            loss = 1 if loss else 0
        elif len(message) != 2 or role not in ("user", "system"):
            return None
        if type(content) is str:
            messages.append(Message(role, [Part("text", content)], loss))
            continue
        parts = []
        listed: list[Any] = content if type(content) is list else [None]
        for part in listed:  # a `match` statement takes twice as long
            kind = part.get("type") if type(part) is dict and len(part) == 2 else None
            if kind == "text" and type(text := part.get("text")) is str:
                parts.append(Part("text", text))
                continue
            image = part.get("image_url") if kind == "image_url" else None
            if type(image) is not dict or len(image) != 1 or type(url := image.get("url")) is not str or not url:
                return None
            parts.append(Part("image"))
            images.append(url)
        messages.append(Message(role, parts, loss))
    return messages, images


def read_messages(written: list[Json], record: Json) -> tuple[list[Message], list[str]]:
    """The respelled messages and their images. Takes the row's own `system` and images out of `record`."""
    key, listed = _listed_images(record, written)
    reader, messages = _MessageReader(has_tags=bool(listed)), []
    if record.get("system") and not any(str(message.get("role")).lower() == "system" for message in written):
        messages.append(reader.read({"role": "system", "content": record.pop("system")}))
    for index, message in enumerate(written):
        try:
            messages.append(reader.read(message))
        except DataError as error:
            raise DataError(f"message {index} is wrong: {error}") from None
    images, untagged = reader.images, len(listed) - reader.images.count(None)
    if untagged < 0:
        raise DataError('it has an image with no path, or more <image> tags than its "images" has entries')
    opening = opening_message(messages)
    if untagged and (opening is None or (images and None not in images)):
        listed = []  # the parts name their own, so the list is just another key
    elif untagged and opening is not None:  # they open the first user message, as they do in ms-swift
        before = sum(message.num_images for message in messages[:opening])
        images[before:before] = [None] * untagged
        messages[opening].content[:0] = [Part("image") for _ in range(untagged)]
    if listed:
        del record[key]
    remaining = iter(listed)
    return messages, [image or next(remaining, "") for image in images]


def _listed_images(record: Json, written: list[Json]) -> tuple[str, list[str]]:
    """The images that `<image>` tags draw from, and their key. An `image` may just as well name a container."""
    key = "images" if record.get("images") else "image"
    value = record.get(key) or []
    references = [_reference(image) or "" for image in (value if isinstance(value, list) else [value])]
    has_tag = (IMAGE_TAG in str(message.get("content")) for message in written)
    if key == "image" and not all(map(IMAGE_NAME.search, references)) and not any(has_tag):
        return key, []
    if not all(references):
        raise DataError(f'"{key}" must hold paths, URLs or data URIs')
    return key, references


class _MessageReader:
    """Reads one row's messages in order."""

    def __init__(self, has_tags: bool) -> None:
        self.has_tags = has_tags
        self.images: list[str | None] = []  # None for one that comes from the row's list

    def read(self, message: Json) -> Message:
        """Consumes `message`: what is left of it becomes `extra`."""
        if type(message.get("role")) is not str:
            raise DataError('it needs to be an object with a "role"')
        role, content = message.pop("role"), message.pop("content", None)
        for key in message:
            if key not in _OWN_KEYS and key.lower() in _OWN_KEYS:
                raise DataError(f'its key "{key}" must be spelled "{key.lower()}"')
        loss = _take_loss(message) if role.lower() in STEP_ROLES else None
        parts = self._parts(content if type(content) is list else [] if content is None else [content], message)
        return Message(role, parts, loss, to_json(message) if message else NO_KEYS)

    def _parts(self, content: list[Any], extra: Json) -> list[Part]:
        parts: list[Part] = []
        for index, part in enumerate(content):
            if type(part) is str:
                part = {"text": part}
            kind = part.get("type", "text") if type(part) is dict else None
            if kind in ("text", "input_text", "output_text") and type(part.get("text")) is str:
                text = part.pop("text")
                parts += self._tagged(text) if self.has_tags else [Part("text", text)]
            elif kind in ("image_url", "image", "input_image"):
                parts.append(self._image(_take_reference(part)))
            else:
                extra.setdefault("unsupported_parts", []).append({"index": index, "part": part})
                continue
            part.pop("type", None)
            if others := {key: value for key, value in part.items() if value is not None}:
                extra.setdefault("part_keys", []).append({"index": index, **others})
        return parts

    def _tagged(self, text: str) -> list[Part]:
        parts = []
        for index, piece in enumerate(text.split(IMAGE_TAG)):
            if index:
                parts.append(self._image(None))
            if piece or not text:
                parts.append(Part("text", piece))
        return parts

    def _image(self, reference: str | None) -> Part:
        self.images.append(reference)
        return Part("image")


def weight_of(message: Message) -> float | None:
    """A trained step's weight, if the file gives it one other than 1."""
    extra = from_json(message.extra) if message.loss and message.extra != NO_KEYS else {}
    return next((extra[key] for key in MASK_KEYS if key in extra), None)


def _take_loss(message: Json) -> int:
    """0 if any name for the mask says so. A weight other than 0 or 1 stays in the message."""
    loss = 1
    for key in [key for key in message if key in MASK_KEYS]:
        value, is_flag = message[key], key in ("loss", "trainable")
        if value is None or value in (0, 1):
            loss &= message.pop(key) in (None, 1)
        elif is_flag or type(value) not in (int, float) or not value > 0:
            allowed = "0, 1, true, false or null" if is_flag else "a number from 0 up, true, false or null"
            raise DataError(f'its "{key}" is {"NaN" if value != value else to_json(value)[:40]}, but must be {allowed}')
    return loss


def _reference(image: Any) -> str | None:
    if isinstance(image, dict):
        image = image.get("url") or image.get("path")
    return image if isinstance(image, str) and image else None


def _take_reference(part: Json) -> str | None:
    for key in ("image_url", "image", "url", "path"):
        if reference := _reference(part.get(key)):
            holder = part.pop(key)
            if isinstance(holder, dict) and len(holder) > 1:
                part.update({name: value for name, value in holder.items() if value != reference})
            return reference
    return None
