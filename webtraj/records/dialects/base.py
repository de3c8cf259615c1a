"""What a dialect can say about itself. Every field but its name is optional."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from webtraj.records.calls import Call, Reply
from webtraj.records.jsontext import Json
from webtraj.records.model import Scale, Side


class Opening(Struct, gc=False):
    """What a row's first user message says."""

    task: str
    side: Side | None = None
    first_step: int = 0
    blank_browser: bool = False  # any screenshots in the message are history


class Dialect(Struct, frozen=True, kw_only=True):
    name: str
    # Rewrites its own messages in place, in OpenAI's chat spelling, and says whether the row is of this dialect.
    respell: Callable[[list[Json]], bool] | None = None
    read_opening: Callable[[str], Opening | None] | None = None  # None unless the text is of this dialect
    read_reply: Callable[[str], Reply | None] | None = None  # for text without <tool_call> or <answer> tags
    owns: Callable[[Call], bool] | None = None  # whether a call shows that its row is of this dialect
    scale: Scale | None = None  # only if every writer of the dialect uses it
    marks: Mapping[str, str] = {}  # how its actions' points are drawn
    endings: tuple[str, ...] = ()  # the actions that end an episode


def add_call(message: Json, call: Any, call_id: Any = None) -> None:
    """`call` is `{"name": ..., "arguments": ...}`."""
    entry = {"type": "function", "function": call, **({"id": call_id} if call_id else {})}
    message["tool_calls"] = [*(message.get("tool_calls") or []), entry]


def add_reasoning(message: Json, text: str) -> None:
    message["reasoning_content"] = "\n\n".join(filter(None, [message.get("reasoning_content"), text]))


def parts_of(message: Json) -> list[Any]:
    return content if isinstance(content := message.get("content"), list) else []


def type_of(part: Any) -> str | None:
    return kind if isinstance(part, dict) and isinstance(kind := part.get("type"), str) else None
