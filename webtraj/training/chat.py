"""The one place that spells our messages as OpenAI-style chat messages, for templates, trainers and servers."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

import msgspec

from webtraj.records.jsontext import Json
from webtraj.records.model import NO_KEYS, Message
from webtraj.records.replies import reply_of

_ROLES = {"tool_response": "tool", "tool_call": "assistant"}
_ZERO_WIDTH_SPACE = "\u200b"


class SpecialTokenEscaper:
    """Keeps text from passing for a trainer's special tokens, such as the `<image>` that a page about SVG quotes."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.pattern = re.compile("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))))

    def __call__(self, text: str) -> str:
        return self.pattern.sub(lambda found: found[0][0] + _ZERO_WIDTH_SPACE + found[0][1:], text)


def chat_message(
    message: Message, escape: Callable[[str], str] = str, images: Iterator[Json | None] | None = None
) -> Json:
    """Has a role and a list of parts, and the reasoning and the calls if the source keeps those apart.

    `images` gives the part for each image, or None to leave it out. By default an image is a placeholder.
    """
    role, images = message.role.lower(), images or repeat({"type": "image"})
    parts = [next(images) if it.text is None else {"type": "text", "text": escape(it.text)} for it in message.content]
    chat: Json = {"role": _ROLES.get(role, role), "content": list(filter(None, parts))}
    extra = _decoded(message.extra)
    if isinstance(reasoning := extra.get("reasoning_content") or extra.get("reasoning"), str):
        chat["reasoning_content"] = escape(reasoning)
    if (role == "tool_call" or extra.get("tool_calls")) and (calls := reply_of(message).calls):
        functions = [{"name": call.name, "arguments": _decoded(escape(call.arguments_json))} for call in calls]
        chat["tool_calls"] = [{"type": "function", "function": function} for function in functions]
        if role == "tool_call":
            chat["content"] = []
    return chat


def request_messages(messages: Iterable[Message], images: Iterable[Json | None]) -> list[Json]:
    """For a server, which wants arguments as JSON text, and an id that ties each call to its result."""
    remaining = iter(images)
    chats: list[Json] = []
    open_calls: list[str] = []
    for number, message in enumerate(messages):
        chat, extra = chat_message(message, images=remaining), _decoded(message.extra)
        if all("text" in part for part in chat["content"]):
            chat["content"] = joined(chat["content"])
        calls, recorded = chat.get("tool_calls", []), extra.get("tool_calls")
        recorded = recorded if isinstance(recorded, list) and len(recorded) == len(calls) else [None] * len(calls)
        for at, (call, original) in enumerate(zip(calls, recorded, strict=True)):
            call["id"] = (isinstance(original, dict) and original.get("id")) or f"call_{number}_{at}"
            call["function"]["arguments"] = msgspec.json.encode(call["function"]["arguments"]).decode()
        # In ms-swift's spelling, a reply's text and each of its calls are messages of their own.
        if calls and message.role.lower() == "tool_call" and chats and chats[-1]["role"] == "assistant":
            chats[-1].setdefault("tool_calls", []).extend(calls)
        else:
            chats.append(chat)
        if chat["role"] != "tool":
            open_calls = [call["id"] for call in chats[-1].get("tool_calls", [])]
        elif call_id := extra.get("tool_call_id") or (open_calls and open_calls.pop(0)):
            chat["tool_call_id"] = call_id
    return chats


def joined(parts: list[dict[str, str]], image_tag: str = "") -> str:
    return "".join([part.get("text", image_tag) for part in parts])


def with_reasoning(chat: Json, text: str) -> str:
    """For a trainer that would drop reasoning that is kept apart from the text."""
    return f"<think>\n{reasoning}\n</think>\n\n{text}" if (reasoning := chat.get("reasoning_content")) else text


def _decoded(text: str) -> Any:
    return {} if text == NO_KEYS else msgspec.json.decode(text)
