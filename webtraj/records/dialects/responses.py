"""The items of OpenAI's Responses API. Its `computer_call` works in the screenshot's pixels."""

from typing import Any

from webtraj.records.dialects.base import Dialect, add_call, add_reasoning, parts_of, type_of
from webtraj.records.jsontext import Json

_CALLS = ("function_call", "computer_call")


def respell(items: list[Json]) -> bool:
    """A turn's reasoning and words are items of their own. They join the call that they lead up to, as one step."""
    kinds = [type_of(item) if "role" not in item or type_of(item) == "message" else None for item in items]
    if not any(kinds):
        return False
    messages: list[Json] = []
    leading = 0  # how many of the latest messages only lead up to a step
    for item, kind in zip(items, kinds, strict=True):
        _as_message(item, kind)
        if item.get("role") == "assistant" and leading and (kind in _CALLS or not messages[-1]["content"]):
            _join(messages[-leading:], item)
            del messages[-leading:]
            leading = 0
        is_leading = kind == "reasoning" or (kind == "message" and item.get("role") == "assistant")
        leading = leading + 1 if is_leading else 0
        messages.append(item)
    items[:] = messages
    return "computer_call" in kinds


def _as_message(item: Json, kind: str | None) -> None:
    if kind == "reasoning":
        parts = [part for key in ("summary", "content") for part in parts_of({"content": item.pop(key, None)})]
        add_reasoning(item, "\n\n".join(str(part.get("text", "")) for part in parts if type_of(part)))
    elif kind == "function_call":
        add_call(item, {"name": item.pop("name", None), "arguments": item.pop("arguments", None)}, item.get("call_id"))
    elif kind == "computer_call":
        actions = item.pop("actions", None)
        for action in actions if isinstance(actions, list) and actions else [item.pop("action", None)]:
            add_call(item, {"name": "computer", "arguments": _arguments(action)}, item.get("call_id"))
    elif kind and kind.endswith("_call_output"):
        output = item.pop("output", None)
        output = {**output, "type": "image_url"} if isinstance(output, dict) and output.get("image_url") else output
        item.update(role="tool", content=output, tool_call_id=item.pop("call_id", None))
    elif kind and kind != "message":
        item["role"] = kind  # reported as a role that we do not know
    if kind in ("reasoning", *_CALLS):
        item["role"] = "assistant"
    if kind:
        del item["type"]
        content = item.get("content") or []
        item["content"] = content if isinstance(content, list) else [content]


def _arguments(action: Any) -> Any:
    return {"action": action.pop("type"), **action} if type_of(action) else [action]  # a list is unreadable


def _join(earlier: list[Json], step: Json) -> None:
    own = step.pop("reasoning_content", "")
    for text in filter(None, [*(message.get("reasoning_content") for message in earlier), own]):
        add_reasoning(step, text)
    step["content"] = [part for message in (*earlier, step) for part in parts_of(message)]


DIALECT = Dialect(name="responses", respell=respell, scale="pixels", marks={"move": "hover"})
