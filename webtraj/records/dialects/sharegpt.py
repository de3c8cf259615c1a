"""ShareGPT's `{from, value}` messages, and other names for the usual roles."""

from webtraj.records.dialects.base import Dialect
from webtraj.records.jsontext import Json

_KEYS = {"from": "role", "value": "content"}
_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "function_call": "tool_call",
    "observation": "tool",
    "developer": "system",
    "function": "tool",
}


def respell(messages: list[Json]) -> bool:
    for message in messages:
        for theirs, ours in _KEYS.items():
            if theirs in message and ours not in message:
                message[ours] = message.pop(theirs)
        if isinstance(role := message.get("role"), str):
            message["role"] = _ROLES.get(role.lower(), role)
    return False  # the spelling says nothing about the actions


DIALECT = Dialect(name="sharegpt", respell=respell)
