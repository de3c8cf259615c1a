"""The key and the step numbers that release 0.1 gave a row. Verdicts and answers are stored under them.

That release knew fewer spellings, so it read some rows differently. This is its reading, and must never change.
"""

import re
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct

from webtraj.records.dialects import gui4b, harness
from webtraj.records.keys import content_key, key_of, task_key
from webtraj.records.messages import IMAGE_TAG, STEP_ROLES, step_places
from webtraj.records.model import NO_KEYS, Row

_PLAIN_MESSAGES = {(role, NO_KEYS) for role in ("user", "assistant", "system")}
_LISTS_IMAGES = re.compile(rb'"images?"')


class Alias(Struct, array_like=True):
    key: str  # the row's now
    steps: list[int]  # the present number of each former step


Aliases = dict[str, Alias]  # by a row's former key


def present_key(aliases: Aliases, key: str, step: int) -> tuple[str, int]:
    """The key and number that a step has now, given those under which something about it is stored."""
    alias = aliases.get(key)
    return (alias.key, alias.steps[step]) if alias and 0 <= step < len(alias.steps) else (key, step)


def aliases_of(line: bytes, row: Row) -> Aliases:
    """Empty if the row has kept its key and its numbers, or if that release could not read it."""
    is_published = set(map(attrgetter("role", "extra"), row.messages)) <= _PLAIN_MESSAGES
    if is_published and row.dialect == "harness" and not (row.images and _LISTS_IMAGES.search(line)):
        return {}
    try:
        places = step_places(msgspec.json.decode(line)["messages"])
        key, former_places = _read(msgspec.json.decode(line))
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration):
        return {}
    numbers = {place: number for number, place in enumerate(places)}
    alias = Alias(content_key(row), [numbers[place] for place in former_places if place in numbers])
    return {} if key == alias.key and places == former_places else {key: alias}


def _read(record: dict[str, Any]) -> tuple[str, list[int]]:
    listed = record.get("images") or []
    unplaced = [_reference(image) for image in (listed if isinstance(listed, list) else [listed])]
    images: list[Any] = []
    messages: list[list[Any]] = []
    places = []
    for place, message in enumerate(record["messages"]):
        role, content, texts = message.pop("role"), message.pop("content", None), list[str | None]()
        if role.lower() in STEP_ROLES:
            message.pop("loss", None)
            places.append(place)
        for index, part in enumerate(content if isinstance(content, list) else [] if content is None else [content]):
            part = {"text": part} if isinstance(part, str) else part
            kind = part.pop("type", "text") if _is_known(part) else None
            if kind is None:
                message.setdefault("unsupported_parts", []).append({"index": index, "part": part})
                continue
            if "image" in kind:
                texts.append(None)
                images.append(_take_reference(part) or unplaced.pop(0))
            else:
                first, *others = (text := part.pop("text")).split(IMAGE_TAG) if listed else [text := part.pop("text")]
                texts += [piece for piece in [first, *(it for other in others for it in (None, other))] if piece != ""]
                texts += [] if text else [""]
                images += [unplaced.pop(0) for _ in others]
            if keys := {key: value for key, value in part.items() if value is not None}:
                message.setdefault("part_keys", []).append({"index": index, **keys})
        messages.append([role, texts, message])
    opening = next((texts for role, texts, _ in messages if role.lower() == "user"), None)
    if opening is not None and not images:
        images, opening[:0] = unplaced, [None] * len(unplaced)
    text = "".join(filter(None, opening or []))
    found = harness.read_opening(text) or gui4b.read_opening(text)
    return key_of(task_key(found.task if found else text), messages, images), places


def _is_known(part: Any) -> bool:
    kind = part.get("type", "text") if isinstance(part, dict) else None
    is_text = kind in ("text", "input_text", "output_text") and isinstance(part.get("text"), str)
    return is_text or kind in ("image_url", "image", "input_image")


def _reference(image: Any) -> Any:
    return image.get("url") or image.get("path") if isinstance(image, dict) else image


def _take_reference(part: dict[str, Any]) -> Any:
    for key in ("image_url", "image", "url", "path"):
        if isinstance(reference := _reference(part.get(key)), str) and reference:
            if isinstance(holder := part.pop(key), dict):
                part.update({name: value for name, value in holder.items() if value != reference})
            return reference
    return None
