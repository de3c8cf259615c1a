"""LLaMA-Factory's v1 format, whose parts are `{type, value}`."""

from webtraj.records.dialects.base import Dialect, add_call, add_reasoning, parts_of, type_of
from webtraj.records.jsontext import Json, json_or_text


def respell(messages: list[Json]) -> bool:
    for message in filter(parts_of, messages):
        kept = []
        for part in message["content"]:
            kind = type_of(part) if type_of(part) and isinstance(part.get("value"), str) else None
            if kind == "reasoning":
                add_reasoning(message, part["value"])
            elif kind == "tool_call":
                add_call(message, json_or_text(part["value"]))
            else:
                if kind in ("text", "image_url") and kind not in part:
                    part[kind] = part.pop("value")
                kept.append(part)
        message["content"] = kept
    return False  # the spelling says nothing about the actions


DIALECT = Dialect(name="llama-factory", respell=respell)
