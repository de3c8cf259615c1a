"""Anthropic's content blocks. Its own `computer` tool works in the screenshot's pixels."""

from typing import Any

from webtraj.records.dialects.base import Dialect, add_call, add_reasoning, parts_of, type_of
from webtraj.records.jsontext import Json


def respell(messages: list[Json]) -> bool:
    uses_computer = False
    for message in filter(parts_of, messages):
        blocks, message["content"] = message["content"], []
        for block in blocks:
            kind = type_of(block)
            if kind == "thinking" and isinstance(block.get("thinking"), str):
                add_reasoning(message, block["thinking"])
            elif kind == "tool_use":
                add_call(message, {"name": block.get("name"), "arguments": block.get("input")}, block.get("id"))
                uses_computer |= block.get("name") == "computer"
            elif kind == "tool_result":
                message["content"] += map(_part, parts_of(block) or [block.get("content") or ""])
            else:
                message["content"].append(_part(block))
        if all(type_of(block) == "tool_result" for block in blocks):
            message["role"] = "tool"
            message.update({"tool_call_id": blocks[0].get("tool_use_id")} if len(blocks) == 1 else {})
    return uses_computer


def _part(block: Any) -> Any:
    if type_of(block) != "image" or not isinstance(source := block.get("source"), dict):
        return block
    embedded = f"data:{source.get('media_type', 'image/png')};base64,{source.get('data')}"
    return {"type": "image_url", "image_url": source.get("url") or embedded}


DIALECT = Dialect(name="anthropic", respell=respell, scale="pixels")
