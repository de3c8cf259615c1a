"""An O-side step in GUI_4B's prompt format, as its model card gives it. The export and `predict` both use this.

A prompt states only what the row does. A URL that no observation names is "unknown", only the active tab is
listed, and steps from earlier rows are left out, because the format has no place for them.
"""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from webtraj.errors import DataError
from webtraj.records.model import ANSWER, NO_KEYS, Message, Part, Row
from webtraj.records.observations import observations_of
from webtraj.records.opening import opening_of
from webtraj.records.replies import Reply, reply_of
from webtraj.training.gui4b_actions import Translation, as_xml, translate

Size = tuple[int, int]

_UNKNOWN = "unknown"
_MAX_URL = 300
_URL_LINE = re.compile(r"^(?:- )?(?:current[ _])?url: *(\w+:\S+)", re.IGNORECASE | re.MULTILINE)
_FAILURE_LINE = re.compile(r"^- status: *(?:error|fail)", re.IGNORECASE | re.MULTILINE)


class Gui4bFiles(Struct, frozen=True):
    """What comes with the model."""

    system_prompt: str
    tools: list[dict[str, Any]]


class Gui4bSample(Struct):
    prompt: list[Message]  # its one image part is in the last message
    screenshot: str  # that image, as the row names it
    reply: str  # the step itself: its reasoning and one XML call


class _Turn(Struct):
    """A step, and the browser as the step found it."""

    reply: Reply
    url: str | None
    tab: int | None
    failed: bool


def read_gui4b_files(system_prompt: Path, tools: Path) -> Gui4bFiles:
    try:
        listed = msgspec.json.decode(_read_text(tools), type=list[dict[str, Any]])
    except (msgspec.DecodeError, RecursionError) as error:
        raise DataError(f"{tools} is not a JSON list of tools ({error}). Use the model's own tools.json.") from None
    prompt = _read_text(system_prompt)
    if not prompt.strip():
        raise DataError(f"{system_prompt} is empty. Download it again with the GUI_4B model.")
    return Gui4bFiles(prompt, listed)


class Gui4bRow:
    """One row's steps in GUI_4B's format. Ask `no_equivalent` first: it needs no screenshot."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self._passes_through = opening_of(row.messages).dialect == "gui4b"
        self._turns = _turns_of(row) if row.side == "O" else []

    def no_equivalent(self, index: int) -> str | None:
        """Why the step must not be trained or compared in this format. Reasons are few, so they can be counted."""
        if self.row.side != "O":
            return "on the S side"
        step, turn = self.row.steps[index], self._turns[index]
        if self._passes_through:
            reason = None if len(turn.reply.calls) == 1 else "not exactly one readable call"
        elif step.action == ANSWER and self.row.first_step:
            reason = "an answer that rests on earlier rows"
        elif "<function=" in turn.reply.think:
            reason = "the reasoning quotes a call, which the model's parser would take for the action"
        else:
            reason = _translation(turn, (0, 0)).no_equivalent
        return reason or ("no screenshot" if step.image is None else None)

    def sample(self, index: int, system_prompt: str, size: Size) -> Gui4bSample:
        """`size` is that of the screenshot which the step acts on."""
        step, turn = self.row.steps[index], self._turns[index]
        if self.no_equivalent(index) or step.image is None:
            raise ValueError(f"Step {index} of {self.row.id} has no equivalent: {self.no_equivalent(index)}.")
        if self._passes_through:
            messages, reply = self._own_messages(step.message), _own_text(self.row.messages[step.message])
        else:
            messages, reply = self._history(index, size), as_xml(turn.reply.think, _translation(turn, size).calls[0])
        latest = max(number for number, message in enumerate(messages) if message.num_images)
        prompt = [_with_screenshot(message, number == latest) for number, message in enumerate(messages)]
        return Gui4bSample([_message("system", system_prompt), *prompt], self.row.images[step.image], reply)

    def _own_messages(self, end: int) -> list[Message]:
        return [
            message if message.loss is None else _message("assistant", _own_text(message))
            for message in self.row.messages[:end]
            if message.role.lower() != "system"
        ]

    def _history(self, index: int, size: Size) -> list[Message]:
        """An earlier step without an equivalent appears as the calls that stand for it, or not at all."""
        messages = []
        role, lead = "user", f"<user_request>\n{self.row.task}\n</user_request>"
        for turn in self._turns[:index]:
            for number, call in enumerate(_translation(turn, size).calls):
                messages.append(_observation(role, lead, turn, size))
                messages.append(_message("assistant", as_xml("" if number else turn.reply.think, call)))
                role, lead = "tool", f"Failed: `{call.name}`." if turn.failed else f"Succeed: `{call.name}` executed."
        return [*messages, _observation(role, lead, self._turns[index], size)]


def _turns_of(row: Row) -> list[_Turn]:
    turns: list[_Turn] = []
    url: str | None = None
    tab: int | None = 0
    for step, observation in zip(row.steps, observations_of(row), strict=True):
        reply = reply_of(row.messages[step.message]) if step.action else Reply("", [])
        turn = _Turn(reply, url, tab, bool(_FAILURE_LINE.search(observation.text)))
        turns.append(turn)
        stated = _URL_LINE.search(observation.text)
        url = stated[1] if stated else None
        if step.action in ("switch_tab", "new_tab", "close_tab") and not turn.failed:
            index = reply.calls[0].arguments.get("index")
            tab = index if step.action == "switch_tab" and type(index) is int else None
    return turns


def _translation(turn: _Turn, size: Size) -> Translation:
    return translate(turn.reply, size, turn.tab)


def _observation(role: str, lead: str, turn: _Turn, size: Size) -> Message:
    url = quote(turn.url, safe="%/:?#[]@!$&'()*+,;=|") if turn.url else _UNKNOWN
    url = url if len(url) <= _MAX_URL else f"{url[:_MAX_URL]}…"
    tab = _UNKNOWN if turn.tab is None else turn.tab
    text = (
        f"{lead}\n<observation>\nscreen size: {size[0]} x {size[1]}\nCurrent tab: {tab}\nAvailable tabs:\n"
        f"- Tab {tab} (active): {url}\n\nurl: {url}\nscreenshot:\n"
    )
    return Message(role, [Part("text", text), Part("image"), Part("text", "\n</observation>")])


def _with_screenshot(message: Message, is_latest: bool) -> Message:
    if not is_latest:
        return _message(message.role, message.text)
    last = max(number for number, part in enumerate(message.content) if part.type == "image")
    return Message(message.role, [part for n, part in enumerate(message.content) if part.type == "text" or n == last])


def _own_text(message: Message) -> str:
    """A call or reasoning that the row keeps in separate fields is written back into the text."""
    if message.extra != NO_KEYS or message.role.lower() != "assistant":
        reply = reply_of(message)
        if reply.calls:
            return as_xml(reply.think, reply.calls[0])
    return message.text


def _message(role: str, text: str) -> Message:
    return Message(role, [Part("text", text)])


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{path} cannot be read as UTF-8 text ({error}). It comes with the GUI_4B model.") from None
