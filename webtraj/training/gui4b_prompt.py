"""An O-side step in GUI_4B's prompt format, as its model card gives it. The export and `predict` both use this.

A prompt states only what the row does. A URL that no observation names is "unknown",
and steps from earlier rows are left out, because the format has no place for them.
"""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from webtraj.errors import DataError
from webtraj.records.calls import Reply
from webtraj.records.model import ANSWER, NO_KEYS, Message, Part, Row
from webtraj.records.observations import observations_of
from webtraj.records.points import Size
from webtraj.records.replies import reply_of
from webtraj.training.gui4b_actions import Translation, as_xml, translate

FilePath = str | os.PathLike[str]

_UNKNOWN = "unknown"
_MAX_URL = 300
_FLAGS = re.IGNORECASE | re.MULTILINE
_START_URL = re.compile(r"^- start_url: *(\w+:\S+)", _FLAGS)
_END_URL = re.compile(r"^(?:- )?(?:current[ _]|end_)?url: *(\w+:\S+)", _FLAGS)
_STATUS = re.compile(r"^- status: *(\w+)", _FLAGS)
_TAB_LIST = re.compile(r"^- open_tabs:((?:\n +\[\d{1,6}\].*)+)", _FLAGS)
_TAB = re.compile(r"\n +\[(\d+)\]( \(active\))? *(\S*)")


class Gui4bFiles(Struct, frozen=True):
    """What comes with the model."""

    system_prompt: str
    tools: list[dict[str, Any]]


class Gui4bSample(Struct):
    prompt: list[Message]  # its one image part is in the last message
    screenshot: str  # that image, as the row names it
    reply: str  # the step itself: its reasoning and one XML call


class _Browser(Struct):
    url: str | None = None
    tab: int | None = 0  # the active one
    tabs: dict[int, str] = {}  # each one's URL, where the observation lists them


class _Turn(Struct):
    reply: Reply
    browser: _Browser  # as the step found it
    failed: bool


def read_gui4b_files(system_prompt: FilePath, tools: FilePath) -> Gui4bFiles:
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
        self._passes_through = row.dialect == "gui4b"
        self._turns = _turns_of(row) if row.side == "O" else []

    def no_equivalent(self, index: int) -> str | None:
        """Why the step must not be trained or compared in this format. Reasons are few, so they can be counted."""
        if self.row.side != "O":
            return "on the S side"
        if self.row.dialect not in ("harness", "gui4b", "chat") or self.row.coordinates not in (None, "1000"):
            return "its actions are not this dataset's, with points from 0 to 1000"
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

    def lead_in(self, index: int) -> list[str]:
        """The tools that GUI_4B calls before the step's own to have the same effect: `clear` before `type`."""
        if self._passes_through:
            return []
        translation = _translation(self._turns[index], (0, 0))
        return [call.name for call in translation.calls[: translation.action]]

    def sample(self, index: int, system_prompt: str, size: Size, lead_in: bool = True) -> Gui4bSample:
        """`size` is that of the screenshot which the step acts on. With `lead_in`, the prompt ends with those calls."""
        step, turn = self.row.steps[index], self._turns[index]
        if self.no_equivalent(index) or step.image is None:
            raise ValueError(f"Step {index} of {self.row.id} has no equivalent: {self.no_equivalent(index)}.")
        if self._passes_through:
            messages, reply = self._own_messages(step.message), _own_text(self.row.messages[step.message])
        else:
            translation = _translation(turn, size)
            messages = self._history(index, size, translation.action if lead_in else 0)
            reply = as_xml(turn.reply.think, translation.calls[translation.action])
        latest = max(number for number, message in enumerate(messages) if message.num_images)
        prompt = [_with_screenshot(message, number == latest) for number, message in enumerate(messages)]
        return Gui4bSample([_message("system", system_prompt), *prompt], self.row.images[step.image], reply)

    def _own_messages(self, end: int) -> list[Message]:
        return [
            message if message.loss is None else _message("assistant", _own_text(message))
            for message in self.row.messages[:end]
            if message.role.lower() != "system"
        ]

    def _history(self, index: int, size: Size, own_calls: int) -> list[Message]:
        """An earlier step without an equivalent appears as the calls that stand for it, or not at all."""
        messages = []
        role, lead = "user", f"<user_request>\n{self.row.task}\n</user_request>"
        for at, turn in enumerate(self._turns[: index + 1]):
            translation, failed = _translation(turn, size), turn.failed and at < index
            for number, call in enumerate(translation.calls[: own_calls if at == index else None]):
                messages.append(_observation(role, lead, turn.browser, size))
                think = turn.reply.think if number == translation.action else ""
                messages.append(_message("assistant", as_xml(think, call)))
                role, lead = "tool", f"Failed: `{call.name}`." if failed else f"Succeed: `{call.name}` executed."
        return [*messages, _observation(role, lead, self._turns[index].browser, size)]


def _turns_of(row: Row) -> list[_Turn]:
    turns, browser = [], _Browser()
    for step, observation in zip(row.steps, observations_of(row), strict=True):
        reply = reply_of(row.messages[step.message]) if step.action else Reply("", [])
        # The harness reports where a step began only after it.
        if start := _START_URL.search(observation.text):
            browser.url = start[1]
        status = _STATUS.search(observation.text)
        turns.append(_Turn(reply, browser, bool(status and status[1].lower().startswith(("error", "fail")))))
        browser = _browser_after(turns[-1], observation.text)
    return turns


def _browser_after(turn: _Turn, observation: str) -> _Browser:
    end, listed = _END_URL.search(observation), _TAB_LIST.search(observation)
    url, tab, tabs = end[1] if end else None, turn.browser.tab, {}
    if listed:
        for number, is_active, address in _TAB.findall(listed[1]):
            tabs[int(number)] = address
            if is_active:
                url, tab = url or address, int(number)
    elif _START_URL.search(observation):  # the harness lists the tabs whenever there are several
        tab = 0
    elif turn.reply.action in ("switch_tab", "new_tab", "close_tab") and not turn.failed:
        index = turn.reply.calls[0].arguments.get("index")
        tab = index if turn.reply.action == "switch_tab" and type(index) is int else None
    else:
        tabs = turn.browser.tabs
    return _Browser(url, tab, tabs)


def _translation(turn: _Turn, size: Size) -> Translation:
    return translate(turn.reply, size, turn.browser.tab)


def _spelled_url(url: str | None) -> str:
    url = quote(url, safe="%/:?#[]@!$&'()*+,;=|") if url else _UNKNOWN
    return url if len(url) <= _MAX_URL else f"{url[:_MAX_URL]}…"


def _observation(role: str, lead: str, browser: _Browser, size: Size) -> Message:
    active = _UNKNOWN if browser.tab is None else browser.tab
    urls: dict[object, str | None] = dict([*browser.tabs.items(), (active, browser.url)])
    tabs = "".join(f"- Tab {tab}{' (active)' * (tab == active)}: {_spelled_url(url)}\n" for tab, url in urls.items())
    text = (
        f"{lead}\n<observation>\nscreen size: {size[0]} x {size[1]}\nCurrent tab: {active}\nAvailable tabs:\n"
        f"{tabs}\nurl: {_spelled_url(browser.url)}\nscreenshot:\n"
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


def _read_text(path: FilePath) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{path} cannot be read as UTF-8 text ({error}). It comes with the GUI_4B model.") from None
