"""The records that everything else works on. Their fields are the loader's columns."""

from typing import Literal

from msgspec import Struct

Side = Literal["S", "O"]
Scale = Literal["1000", "fraction", "percent", "pixels", "resized", "unknown"]
Point = list[int]  # [x, y], each from 0 to 1000

ANSWER = "answer"
REASONING = "reasoning"  # the action of a step that only leads up to the next one
SWITCH = "switch"
NO_KEYS = "{}"


class Part(Struct, gc=False):
    type: Literal["text", "image"]
    text: str | None = None


class Message(Struct, gc=False):
    role: str
    content: list[Part]
    loss: int | None = None  # 0 or 1 on a step, None elsewhere
    extra: str = NO_KEYS  # the message's other keys, as JSON

    @property
    def text(self) -> str:
        if len(self.content) == 1:  # as in nearly every message, on the parser's hottest path
            return self.content[0].text or ""
        return "".join([part.text for part in self.content if part.text])

    @property
    def num_images(self) -> int:
        return [part.type for part in self.content].count("image")


class Step(Struct, gc=False):
    message: int  # index into the row's messages
    action: str | None  # the tool's name, "answer", "reasoning", or None when unreadable
    arguments: str  # JSON
    loss: int
    is_switch: bool
    image: int | None  # index into the row's images: the screenshot that the step acts on
    points: list[Point]


class Row(Struct, gc=False):
    id: str
    source: str
    task: str
    side: Side
    task_key: str
    first_step: int
    messages: list[Message]
    images: list[str]  # as the file names them: paths, URLs or data URIs
    steps: list[Step]
    num_steps: int
    num_masked: int
    num_switches: int
    dialect: str
    coordinates: Scale | None  # the scale of the points in its calls' arguments; None when they have none
    extra: str  # the row's other keys, as JSON


def row_id(config: str, number: int) -> str:
    return f"{config}/{number}"


def config_of(row_id: str) -> str:
    return row_id.rpartition("/")[0]


def row_number(row_id: str) -> int:
    return int(row_id.rpartition("/")[2])
