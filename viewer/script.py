"""Says what each step of a row means, so that the player only has to draw it."""

from typing import Any

import msgspec
from msgspec import Struct

from webtraj.records.calls import Call
from webtraj.records.model import SWITCH, Row, Side
from webtraj.records.observations import Observation, observation_in_history, observations_of
from webtraj.records.points import POINT_ARGUMENTS, points_of, to_pixels
from webtraj.records.replies import reply_of

_MARKS = ("click", "double_click", "right_click", "hover", "select_option", "scroll")
_DIRECTIONS = ("up", "down", "left", "right")
_STYLES = {"query": "query", "url": "url", "keys": "keys", "code": "code", "text": "typed", "value": "typed"}
_POINT_NAMES = {name for pair in POINT_ARGUMENTS for name in pair}


class Field(Struct):
    label: str
    values: list[str]
    style: str  # query, url, keys, code, typed or plain


class CallScript(Struct):
    name: str
    fields: list[Field]
    mark: str  # how its points are drawn: one of _MARKS, "drag" or "point"
    points: list[tuple[float, float]]  # as shares of the screenshot's width and height
    direction: str | None  # of a scroll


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


class RowScript(Struct):
    id: str
    task: str
    side: Side
    first_step: int
    steps: list[StepScript]
    lead_in: Observation  # what followed the previous row's last step
    version: str  # changes with the files, so that browsers may keep screenshots


def row_script(row: Row, version: str = "") -> RowScript:
    other: Side = "O" if row.side == "S" else "S"
    steps = []
    for step, observation in zip(row.steps, observations_of(row), strict=True):
        message = row.messages[step.message]
        reply = reply_of(message)
        steps.append(
            StepScript(
                action=step.action,
                loss=step.loss,
                switch_to=other if step.action == SWITCH else None,
                refused=step.is_switch and step is not row.steps[-1],
                think=reply.think if step.action else "",
                calls=[call_script(call) for call in reply.calls],
                answer=reply.answer if step.action else None,
                unparsed=None if step.action else message.text or message.extra,
                image=step.image,
                observation=observation,
            )
        )
    return RowScript(row.id, row.task, row.side, row.first_step, steps, observation_in_history(row), version)


def call_script(call: Call) -> CallScript:
    points = points_of(call.arguments)
    fields = [Field("at", [" → ".join(f"({x}, {y})" for x, y in points)], "plain")] if points else []
    fields += [
        Field(
            name, [_text(item) for item in (value if isinstance(value, list) else [value])], _STYLES.get(name, "plain")
        )
        for name, value in call.arguments.items()
        if not (points and name in _POINT_NAMES)
    ]
    return CallScript(
        name=call.name,
        fields=fields,
        mark=_mark(call, len(points)),
        points=[to_pixels(point, (1, 1)) for point in points],
        direction=_direction(call.arguments) if call.name == "scroll" else None,
    )


def _mark(call: Call, num_points: int) -> str:
    if num_points > 1:
        return "drag"
    if call.arguments.get("button") == "right":
        return "right_click"
    return call.name if call.name in _MARKS else "point"


def _direction(arguments: dict[str, Any]) -> str | None:
    if (named := str(arguments.get("direction")).lower()) in _DIRECTIONS:
        return named
    for name, backward, forward in (("scroll_dy", "up", "down"), ("scroll_dx", "left", "right")):
        if isinstance(distance := arguments.get(name), int | float) and distance:
            return forward if distance > 0 else backward
    return None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
