"""Splits what a model wrote into its reasoning and its action, however the tags came out."""

import re

import msgspec

from webtraj.records.calls import CALL_OPENER, Call, Reply, call_in, call_of, calls_of, read_calls
from webtraj.records.dialects import DIALECTS
from webtraj.records.jsontext import json_or_text
from webtraj.records.model import NO_KEYS, Message

_ACTION_OPENER = re.compile(r"<tool_call>|<function=|<answer>")
# Other ways to write an action, which no dialect reads.
_LOOKS_LIKE_ACTION = re.compile(
    r"<(?:invoke |function_calls>|tool_use>|point>|\|(?:tool|box_start|action_start|python_tag))|\[TOOL_CALLS?\]"
    r"|<search>[^<]*</search>\Z|```(?:click|type|hover) \[|^(?:CLICK|TYPE|SCROLL) ?[\[(<]|^do\(action=",
    re.MULTILINE,
)
_MAX_THINK_CLOSERS = 16  # how many are tried as the reasoning's end, which keeps the time linear


def reply_of(message: Message) -> Reply:
    """Reads a step's message in any spelling: tags, a `tool_call` role, or OpenAI's separate fields."""
    text = message.text
    if message.role != "assistant" and message.role.lower() == "tool_call":
        reply = Reply("", bare) if (bare := calls_of(json_or_text(text))) else read_reply(text)
        return Reply(reply.think, reply.calls)
    reply = read_reply(text)
    if message.extra == NO_KEYS:
        return reply
    extra = msgspec.json.decode(message.extra)
    reasoning = extra.get("reasoning_content") or extra.get("reasoning")
    if isinstance(reasoning, str):
        reply.think = _paragraphs(reasoning, reply.think)
    listed = extra.get("tool_calls")
    if isinstance(listed, list) and listed:
        calls = [call_of(value) for value in listed]
        return Reply(_paragraphs(reply.think, reply.answer or ""), [call for call in calls if calls[0] and call])
    return reply


def read_reply(text: str) -> Reply:
    """Tags inside the reasoning, or inside a call's strings, are not taken for the action."""
    action_start, closer = -1, len(text)
    for _ in range(_MAX_THINK_CLOSERS):  # each `</think>`, last first
        closer = text.rfind("</think>", 0, closer)
        if closer < 0:
            break
        end = closer + len("</think>")
        if call := _only_call(text[end:].strip()):
            return Reply(text[:closer].lstrip().removeprefix("<think>").strip(), [call])
        if action_start < 0 and _ACTION_OPENER.search(text, end):
            action_start = end
    if action_start < 0 and "</think>" in text:
        action_start = text.rindex("</think>") + len("</think>")
    if action_start >= 0:
        return _read_action(text[:action_start], text[action_start:])
    if text.lstrip().startswith("<think>"):
        return _read_unclosed_think(text)
    return _read_action("", text)


def _only_call(body: str) -> Call | None:
    if body.startswith("<tool_call>") and body.endswith("</tool_call>"):
        return call_in(body[len("<tool_call>") : -len("</tool_call>")])
    return None


def _read_unclosed_think(text: str) -> Reply:
    """Only a finished action at the very end counts: anything else may be reasoning that was cut off."""
    for opener, closer in (("<tool_call>", "</tool_call>"), ("<answer>", "</answer>")):
        if text.rstrip().endswith(closer) and (start := text.rfind(opener)) >= 0:
            return _read_action(text[:start], text[start:])
    return Reply(_bare(text), [])


def _read_action(think: str, body: str) -> Reply:
    think = _bare(think)
    first = _ACTION_OPENER.search(body)
    if first is None:
        return _read_untagged(think, body.strip())
    call = CALL_OPENER.search(body)
    answer_start = body.find("<answer>")
    answers_first = answer_start >= 0 and (call is None or answer_start < call.start())
    if not answers_first or body.rstrip().endswith("</tool_call>"):
        return Reply(_paragraphs(think, body[: call.start() if call else first.start()]), read_calls(body))
    answer = body[answer_start:].rsplit("</answer>", 1)[0].replace("<answer>", "")
    return Reply(_paragraphs(think, body[:answer_start]), [], answer.strip())


def _read_untagged(think: str, body: str) -> Reply:
    for dialect in DIALECTS.values():
        if dialect.read_reply and (reply := dialect.read_reply(body)):
            reply.think = _paragraphs(think, reply.think)
            return reply
    return Reply(think, [], None if _LOOKS_LIKE_ACTION.search(body) else body)


def _bare(think: str) -> str:
    return think.strip().removeprefix("<think>").removesuffix("</think>").strip()


def _paragraphs(first: str, second: str) -> str:
    """Prose outside the tags is shown with the reasoning."""
    return f"{first.strip()}\n\n{second.strip().removesuffix('<tool_call>')}".strip()
