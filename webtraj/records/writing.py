"""The parser's inverse: a row as a line of the dataset's own layout."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from webtraj.errors import DataError
from webtraj.records.jsontext import Json
from webtraj.records.model import Message, Part, Point, Row, Step
from webtraj.records.rows import STATED, parse_row, stated_keys

_COORDINATES = ("from_x", "from_y", "x", "y", "to_x", "to_y", "x2", "y2")  # in the order of a step's points


def line_of(row: Row) -> bytes:
    """It states its dialect, scale and first step only where the parser would not find them."""
    images = iter(row.images)
    record = {"messages": [_message(message, images) for message in row.messages], **msgspec.json.decode(row.extra)}
    if next(images, None) is not None:
        raise DataError("it has more images than its messages have image parts")
    read = parse_row(line := msgspec.json.encode(record), row.source, 0)
    if (read.dialect, read.coordinates, read.first_step) == (row.dialect, row.coordinates, row.first_step):
        return line
    return msgspec.json.encode(record | {STATED: stated_keys(row)[STATED] | {"first_step": row.first_step}})


def with_points(message: Message, points: list[Point]) -> Message:
    """The step's message, with these numbers as the coordinates of its call."""
    think, closer, text = message.text.rpartition("</think>")
    values = iter([value for point in points for value in point])
    for name in _COORDINATES:
        pattern = rf'("{name}"\s*:\s*|<parameter={name}>\s*)-?[\d.]+'
        text = re.sub(pattern, lambda found: f"{found[1]}{next(values, 0)}", text, count=1)
    return msgspec.structs.replace(message, content=[Part("text", think + closer + text)])


def require_same_flags(name: str, messages: Sequence[Message], steps: Sequence[Step]) -> None:
    for number, step in enumerate(steps):
        other = messages[step.message].loss if step.message < len(messages) else "missing"
        if step.loss != other:
            raise DataError(
                f"{name}: steps[{number}].loss is {step.loss}, but messages[{step.message}].loss is {other}. "
                "Change a flag with webtraj.set_loss(row, step, loss), which sets both."
            )


def _message(message: Message, images: Iterator[str]) -> Json:
    parts: list[Any] = [
        {"type": "image_url", "image_url": {"url": next(images, "")}}
        if part.type == "image"
        else {"type": "text", "text": part.text or ""}
        for part in message.content
    ]
    content = parts[0]["text"] if len(parts) == 1 and "text" in parts[0] else parts
    flag = {} if message.loss is None else {"loss": message.loss}
    return {"role": message.role, "content": content, **flag, **msgspec.json.decode(message.extra)}
