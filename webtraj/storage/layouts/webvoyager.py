"""WebVoyager: `task<id>/interact_messages.json`, where reply n acts on `screenshot<n>.png`, counted from 1."""

from typing import Any

from webtraj.records.dialects.base import parts_of, type_of
from webtraj.records.jsontext import Json
from webtraj.records.messages import is_message
from webtraj.storage.layouts.base import Layout, Place, image, row, user


def convert(messages: list[Json], place: Place) -> list[Json]:
    """The saved messages have a stub for each screenshot, or a sentence. After a failed action, none was taken."""
    number = 1
    for message in messages:
        name = f"screenshot{number}.png"
        if message["role"] == "user":
            parts: list[Any] = parts_of(message) or [message["content"]]
            texts = [part for part in parts if type_of(part) != "image_url"]
            was_shown = name in place.files or len(texts) < len(parts) or "A screenshot and" in str(parts[0])
            message["content"] = user(*texts, image(place.reference(name)) if was_shown else None)["content"]
        number += message["role"] == "assistant"
    return [row(messages, {"task_id": place.name.removeprefix("task")}, LAYOUT.name, "unknown")]


LAYOUT = Layout(
    name="webvoyager",
    file_name="interact_messages.json",
    recognises=lambda record: isinstance(record, list) and any(map(is_message, record[:1])),
    convert=convert,
)
