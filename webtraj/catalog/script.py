"""Lays out what each step of a row means, so that the player only has to draw it."""

import io
from typing import Any

import msgspec
from msgspec import Struct

from webtraj.catalog.inputs import Attachment, Inputs, inputs_of
from webtraj.records.calls import Call, without_action
from webtraj.records.meaning import Gesture, gesture_of, step_reply
from webtraj.records.model import SWITCH, Row, Side, Step
from webtraj.records.observations import Observation, observation_in_history, observations_of
from webtraj.records.points import POINT_ARGUMENTS, Pair, Size
from webtraj.storage.imagefiles import END_BYTES, is_sound_png
from webtraj.storage.screenshots import Screenshots

_STYLES = {
    "query": "query",
    "url": "url",
    "keys": "keys",
    "code": "code",
    "text": "typed",
    "value": "typed",
    "message": "typed",
}


class Field(Struct):
    label: str
    values: list[str]
    style: str  # query, url, keys, code, typed or plain


class CallScript(Gesture):
    name: str
    fields: list[Field]


class StepScript(Struct):
    action: str | None
    loss: int
    switch_to: Side | None
    refused: bool  # a switch that did not end its row
    think: str
    calls: list[CallScript]
    answer: str | None
    unparsed: str | None  # the whole message, when no action can be read from it
    image: int | None
    observation: Observation
    question: str | None = None
    other_images: list[int] = []
    attachments: list[Attachment] = []
    next_question: bool = False  # whether its observation is the user's next message


class RowScript(Struct):
    id: str
    task: str
    side: Side
    first_step: int
    steps: list[StepScript]
    lead_in: Observation  # what followed the previous row's last step
    version: str  # changes with the files, so that browsers may keep screenshots


def row_script(row: Row, screenshots: Screenshots, version: str = "") -> RowScript:
    inputs = inputs_of(row)
    steps = [
        msgspec.structs.replace(
            _step_script(row, step, observation, screenshots),
            **msgspec.structs.asdict(own),
            next_question=following.question is not None,
        )
        for step, observation, own, following in zip(
            row.steps, observations_of(row), inputs, [*inputs[1:], Inputs()], strict=False
        )
    ]
    return RowScript(row.id, row.task, row.side, row.first_step, steps, observation_in_history(row), version)


def _step_script(row: Row, step: Step, observation: Observation, screenshots: Screenshots) -> StepScript:
    message, reply = row.messages[step.message], step_reply(row, step)

    def measure() -> Size | None:
        return None if step.image is None else screenshots.size_or_none(row.images[step.image])

    return StepScript(
        action=step.action,
        loss=step.loss,
        switch_to=None if step.action != SWITCH else "O" if row.side == "S" else "S",
        refused=step.is_switch and step is not row.steps[-1],
        think=reply.think,
        calls=[_call_script(call, gesture_of(call, step, row.coordinates, measure), step) for call in reply.calls],
        answer=reply.answer,
        unparsed=None if step.action else message.text or message.extra,
        image=step.image,
        observation=observation,
    )


def browser_image(screenshots: Screenshots, reference: str) -> tuple[bytes, str]:
    """Its bytes and media type. Raises DataError for a cut-off file, of which a browser would draw half in silence."""
    data = screenshots.read(reference)
    if is_sound_png(data[:END_BYTES], data[-END_BYTES:]):
        return data, "image/png"
    from webtraj.images.decode import decode_image  # the viewer starts sooner without it

    image = decode_image(data, reference[:200])
    if image.format != "TIFF":
        return data, "image/jpeg" if image.format == "MPO" else f"image/{(image.format or 'png').lower()}"
    png = io.BytesIO()
    image.convert("RGBA").save(png, "PNG")
    return png.getvalue(), "image/png"


def fields_of(arguments: dict[str, Any], points: list[Pair]) -> list[Field]:
    fields = [Field("at", [" → ".join(f"({x}, {y})" for x, y in points)], "plain")] if points else []
    return fields + [
        Field(name, [_text(it) for it in (value if isinstance(value, list) else [value])], _STYLES.get(name, "plain"))
        for name, value in arguments.items()
        if not (points and name in POINT_ARGUMENTS)
    ]


def _call_script(call: Call, gesture: Gesture, step: Step) -> CallScript:
    fields = fields_of(without_action(call.arguments, call.action), gesture.written)
    if gesture.note and step.image is None:  # otherwise the stage shows it
        fields.append(Field("note", [gesture.note], "plain"))
    return CallScript(**msgspec.structs.asdict(gesture), name=call.action, fields=fields)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
