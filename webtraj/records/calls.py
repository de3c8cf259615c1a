"""A model's reply and its tool calls, which are written as JSON or as Qwen's XML."""

import json
import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from webtraj.limits import MAX_JSON_VALUES
from webtraj.records.jsontext import json_or_text, to_json, whole_characters
from webtraj.records.model import ANSWER

CALL_OPENER = re.compile(r"<tool_call>\s*(?=[{\[])|<function=(?P<name>[^<>\s]+)>")
_PARAMETER = re.compile(r"<parameter=([^<>\s]+)>\n?")
_ALL_PURPOSE_TOOLS = ("computer", "computer_use", "mobile_use")
_read_json_prefix = json.JSONDecoder().raw_decode


class Call(Struct, gc=False):
    name: str
    arguments: dict[str, Any]
    arguments_json: str

    @property
    def action(self) -> str:
        """The tool's name or, where one tool does everything, the action that its arguments name."""
        if self.name in _ALL_PURPOSE_TOOLS and type(inner := self.arguments.get("action")) is str and inner:
            return inner
        return self.name


def without_action(arguments: dict[str, Any], action: str | None) -> dict[str, Any]:
    """Leaves out the argument that only names the action."""
    return {name: value for name, value in arguments.items() if (name, value) != ("action", action)}


class Reply(Struct, gc=False):
    """With neither calls nor an answer, the action is unreadable."""

    think: str
    calls: list[Call]
    answer: str | None = None
    dialect: str | None = None  # that read it, if it has no tags

    @property
    def action(self) -> str | None:
        if self.calls:
            return self.calls[0].action
        return None if self.answer is None else ANSWER


def named_call(name: str, arguments: dict[str, Any]) -> Call:
    """Raises ValueError if the arguments are nested too deeply."""
    try:
        name.encode()
        return Call(name, arguments, to_json(arguments))
    except UnicodeEncodeError:
        return named_call(*whole_characters([name, arguments]))


def call_of(value: Any) -> Call | None:
    """From `{"name": ..., "arguments": ...}` or OpenAI's wrapper around it. None if it is neither."""
    if type(value) is not dict:
        return None
    if "function" in value and type(value["function"]) is dict:
        value = value["function"]
    name, arguments = value.get("name"), value.get("arguments")
    if type(arguments) is not dict:
        arguments = {} if arguments in (None, "") else json_or_text(arguments) if type(arguments) is str else None
    if type(name) is not str or not name or type(arguments) is not dict:
        return None
    try:
        return named_call(name, arguments)
    except (ValueError, RecursionError):
        return None


def calls_of(value: Any) -> list[Call]:
    """From one call or, as LLaMA-Factory writes them, a list. Empty unless all can be read."""
    calls = [call_of(item) for item in (value if type(value) is list else [value])]
    return list(filter(None, calls)) if all(calls) else []


class _PlainCall(Struct, forbid_unknown_fields=True, gc=False):
    name: Annotated[str, Meta(min_length=1)]
    arguments: dict[str, Any]


_decode_plain = msgspec.json.Decoder(_PlainCall).decode


def call_in(text: str) -> Call | None:
    """From JSON text. Nearly every published step takes the shortcut."""
    if len(text) < MAX_JSON_VALUES:
        try:
            plain = _decode_plain(text)
            return Call(plain.name, plain.arguments, to_json(plain.arguments))
        except (ValueError, RecursionError):
            pass
    return call_of(json_or_text(text))


def read_calls(text: str) -> list[Call]:
    """The calls in a text, up to the first that cannot be read. Closing tags may be missing."""
    calls: list[Call] = []
    position = 0
    while opener := CALL_OPENER.search(text, position):
        if opener["name"]:
            value, position = _xml_call(opener["name"], text, opener.end())
        else:
            value, position = _json_call(text, opener.end())
        if not (found := calls_of(value)):
            break
        calls += found
    return calls


def _json_call(text: str, start: int) -> tuple[Any, int]:
    try:
        return _read_json_prefix(text, start)
    except (ValueError, RecursionError):
        return None, start


def _xml_call(name: str, text: str, start: int) -> tuple[Any, int]:
    end = text.find("</function>", start)
    if end < 0:
        end = len(text)
    arguments = {}
    while parameter := _PARAMETER.search(text, start, end):
        start = text.find("</parameter>", parameter.end(), end)
        if start < 0:
            return None, end
        arguments[parameter[1]] = json_or_text(text[parameter.end() : start].removesuffix("\n"))
    return {"name": name, "arguments": arguments}, end
