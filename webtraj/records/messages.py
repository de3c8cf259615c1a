"""Brings every spelling of a message to one shape, with its text untouched."""

from typing import Any

from webtraj.errors import DataError
from webtraj.records.jsontext import to_json
from webtraj.records.model import NO_KEYS, Message, Part

IMAGE_TAG = "<image>"
_STEP_ROLES = ("assistant", "tool_call")
_OWN_KEYS = ("role", "content", "loss")


class MessageReader:
    """Reads one row's messages in order, collecting the images they name."""

    def __init__(self, listed_images: Any) -> None:
        """`listed_images` is the row's top-level `images`, which `<image>` tags draw from."""
        self.images: list[str] = []
        listed = listed_images if isinstance(listed_images, list) else [listed_images] if listed_images else []
        self.unplaced = [_reference(image) for image in reversed(listed)]
        self.has_tags = bool(listed)
        if None in self.unplaced:
            raise DataError('"images" must hold paths, URLs or data URIs')

    def read(self, message: Any) -> Message:
        """Consumes `message`: what is left of it becomes `extra`."""
        # A shortcut for the two shapes that make up nearly all of the published data.
        if type(message) is dict and type(text := message.get("content")) is str and not self.has_tags:
            role, size = message.get("role"), len(message)
            if size == 2 and role == "user":
                return Message("user", [Part("text", text)])
            if size == 3 and role == "assistant" and message.get("loss") in (0, 1):
                return Message("assistant", [Part("text", text)], 1 if message["loss"] else 0)
        if type(message) is not dict or type(message.get("role")) is not str:
            raise DataError('it needs to be an object with a "role"')
        role, content = message.pop("role"), message.pop("content", None)
        loss = _loss(message.pop("loss", None)) if role.lower() in _STEP_ROLES else None
        if type(content) is str:
            parts = self._tagged(content) if self.has_tags else [Part("text", content)]
        elif type(content) is list:
            parts = self._parts(content, message)
        elif content is None:
            parts = []
        else:
            parts = self._parts([content], message)
        if not message:
            return Message(role, parts, loss, NO_KEYS)
        for key in message:
            if key not in _OWN_KEYS and key.lower() in _OWN_KEYS:
                raise DataError(f'its key "{key}" must be spelled "{key.lower()}"')
        return Message(role, parts, loss, to_json(message))

    def _parts(self, content: list[Any], extra: dict[str, Any]) -> list[Part]:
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
            if part and (others := {key: value for key, value in part.items() if value is not None}):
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
        reference = reference or (self.unplaced.pop() if self.unplaced else None)
        if reference is None:
            raise DataError('it has an image with no path, or more <image> tags than the row\'s "images" has entries')
        self.images.append(reference)
        return Part("image")


def _loss(value: Any) -> int:
    if value is None:
        return 1
    if value not in (0, 1):
        raise DataError(f'its "loss" is {to_json(value)[:40]}, but must be 0, 1, true, false or null')
    return int(value)


def _reference(image: Any) -> str | None:
    if isinstance(image, dict):
        image = image.get("url") or image.get("path")
    return image if isinstance(image, str) and image else None


def _take_reference(part: dict[str, Any]) -> str | None:
    for key in ("image_url", "image", "url", "path"):
        if reference := _reference(part.get(key)):
            holder = part.pop(key)
            if isinstance(holder, dict) and len(holder) > 1:
                part.update({name: value for name, value in holder.items() if value != reference})
            return reference
    return None
