"""One row: its steps, its screenshots and its long texts."""

from typing import Literal

import msgspec
from msgspec import Struct
from starlette.responses import Response

from webtraj.catalog.script import RowScript, browser_image, row_script
from webtraj.errors import NotFoundError
from webtraj.records.jsontext import from_json
from webtraj.records.messages import opening_message, step_places
from webtraj.records.model import Step
from webtraj.records.prompts import system_prompt, tool_schemas
from webtraj.records.rows import decode_record
from webtraj.storage.cache import fingerprint

from ..data import current_row, current_source, file_of
from ..web import route


class RowQuery(Struct):
    row: str


class StepQuery(RowQuery):
    step: int


class ScreenshotQuery(RowQuery):
    image: int
    version: str = ""


class TextQuery(StepQuery):
    part: Literal["system", "tools", "opening", "step", "row"]


def step_named(query: StepQuery) -> Step:
    steps = current_row(query.row).steps
    if not 0 <= query.step < len(steps):
        raise NotFoundError(f"{query.row} has no step {query.step}.")
    return steps[query.step]


def script(query: RowQuery) -> RowScript:
    return row_script(current_row(query.row), file_of(query.row).screenshots, row_version(query.row))


def row_version(row_id: str) -> str:
    """Changes with the row's file, and with its screenshots."""
    file = file_of(row_id)
    return fingerprint(file.key, file.version, file.screenshots.stamp_of(current_row(row_id).images))


def screenshot(query: ScreenshotQuery) -> Response:
    """The stored bytes, and only if they are an image."""
    images = current_row(query.row).images
    if not 0 <= query.image < len(images):
        raise NotFoundError(f"{query.row} has no image {query.image}.")
    data, kind = browser_image(file_of(query.row).screenshots, images[query.image])
    caching = "private, max-age=600" if query.version else "no-cache"
    return Response(data, headers={"Cache-Control": caching}, media_type=kind)


def text(query: TextQuery) -> str:
    row = current_row(query.row)
    if query.part == "system":
        return system_prompt(row) or ""
    if query.part == "tools":
        return _indented(list(tools.values())) if (tools := tool_schemas(row)) else ""
    if query.part == "opening":
        return "" if (index := opening_message(row.messages)) is None else row.messages[index].text
    file, number = current_source().locate(query.row)
    [(_, line)] = file.lines([file.span(number)])
    if query.part == "row":
        return _indented(from_json(line))
    step_named(query)
    messages = decode_record(line)[1]
    return _indented(messages[step_places(messages)[query.step]])


def _indented(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


ROUTES = [
    route("/row", RowQuery, script),
    route("/screenshot", ScreenshotQuery, screenshot),
    route("/text", TextQuery, text),
]
