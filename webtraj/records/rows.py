"""The one parser: a line of JSON in, a row out."""

from typing import Any

import msgspec

from webtraj.errors import DataError
from webtraj.records.jsontext import TOO_DEEP, to_json
from webtraj.records.keys import task_key
from webtraj.records.messages import MessageReader
from webtraj.records.model import NO_KEYS, SWITCH, Message, Part, Row, Side, Step, row_id
from webtraj.records.opening import Opening, opening_message, opening_of
from webtraj.records.points import points_of
from webtraj.records.replies import reply_of

_decode = msgspec.json.Decoder().decode


def parse_row(line: bytes | memoryview, config: str, number: int) -> Row:
    """Raises DataError with the cause alone: the caller knows the file and the line."""
    record = _decode_record(line)
    messages, images = _read_messages(record)
    opening = opening_of(messages)
    side: Side = opening.side or (record["side"] if record.get("side") in ("S", "O") else "O" if images else "S")
    steps = _read_steps(messages, opening, has_screen=side == "O" and bool(images))
    return Row(
        id=row_id(config, number),
        source=config,
        task=opening.task,
        side=side,
        task_key=task_key(opening.task),
        first_step=opening.first_step,
        messages=messages,
        images=images,
        steps=steps,
        num_steps=len(steps),
        num_masked=sum([not step.loss for step in steps]),
        num_switches=sum([step.is_switch for step in steps]),
        extra=to_json(record),
    )


def _decode_record(line: bytes | memoryview) -> dict[str, Any]:
    try:
        record = _decode(line)
    except RecursionError:
        raise DataError(TOO_DEEP) from None
    except ValueError as error:
        raise DataError(f"it is not valid JSON in UTF-8 ({error})") from None
    if not isinstance(record, dict) or not isinstance(record.get("messages"), list):
        raise DataError('it has no "messages" list (the key is in lower case)')
    return record


def _read_messages(record: dict[str, Any]) -> tuple[list[Message], list[str]]:
    """Takes out of `record` what it reads, leaving the row's other keys."""
    reader = MessageReader(record.get("images"))
    messages: list[Message] = []
    try:
        for message in record.pop("messages"):
            messages.append(reader.read(message))
    except DataError as error:
        raise DataError(f"message {len(messages)} is wrong: {error}") from None
    if reader.has_tags and not reader.images:
        _lead_with_images(messages, reader)
    if reader.has_tags and not reader.unplaced:
        del record["images"]
    return messages, reader.images


def _lead_with_images(messages: list[Message], reader: MessageReader) -> None:
    """Listed images that no tag places open the first user message, as they do in ms-swift."""
    index = opening_message(messages)
    if index is not None:
        reader.images = [reference for reference in reversed(reader.unplaced) if reference]
        messages[index].content[:0] = [Part("image") for _ in reader.images]
        reader.unplaced = []


def _read_steps(messages: list[Message], opening: Opening, has_screen: bool) -> list[Step]:
    steps: list[Step] = []
    seen = 0
    screen: int | None = None  # the last image of the latest message that is not itself a step
    for index, message in enumerate(messages):
        count = message.num_images if has_screen else 0
        seen += count
        if message.loss is None:
            screen = seen - 1 if count and (steps or not opening.blank_browser) else None
            continue
        reply = reply_of(message)
        if reply.calls:
            call = reply.calls[0]
            points = points_of(call.arguments)
            steps.append(Step(index, call.name, call.arguments_json, message.loss, call.name == SWITCH, screen, points))
        else:
            # The harness always ends its reasoning with an action, so there a bare think block was cut off.
            cut_off = opening.dialect == "harness" and not reply.answer and "<answer>" not in message.text
            steps.append(Step(index, None if cut_off else reply.action, NO_KEYS, message.loss, False, screen, []))
    return steps
