"""Reads a row's first user message: the task, the side, and how much of the episode came before."""

import re
from typing import Literal

from msgspec import Struct

from webtraj.records.model import Message, Side

Dialect = Literal["harness", "gui4b", "chat"]

_TASK = re.compile(r"\s*## Task[ \t]*\r?\n")
_HISTORY = re.compile(r"\n## Earlier history\D{0,40}(\d{1,9})")
_SIDE_HEADING = "## You are now on the "
HEADING_AFTER_HISTORY = f"\n{_SIDE_HEADING}"
_SIDE = re.compile(r"(SEARCH|OPERATION)\b", re.IGNORECASE)
_PAGE_HEADING = re.compile(r"\n## (?:The browser page as you took over|(?P<blank>No page is open))")


class Opening(Struct, gc=False):
    dialect: Dialect
    task: str
    side: Side | None = None
    first_step: int = 0
    blank_browser: bool = False  # any screenshots in the message are history


def opening_message(messages: list[Message]) -> int | None:
    return next((index for index, message in enumerate(messages) if message.role.lower() == "user"), None)


def opening_of(messages: list[Message]) -> Opening:
    index = opening_message(messages)
    text = "" if index is None else messages[index].text
    if heading := _TASK.match(text):
        return _harness_opening(text, heading.end())
    if text.lstrip().startswith("<user_request>"):
        return Opening("gui4b", text.partition("<user_request>")[2].partition("</user_request>")[0].strip(), "O")
    return Opening("chat", text.strip())


def _harness_opening(text: str, task_start: int) -> Opening:
    # The history quotes web pages, so only the last side heading is the harness's own.
    end = text.rfind(_SIDE_HEADING)
    named = _SIDE.match(text, end + len(_SIDE_HEADING)) if end >= 0 else None
    page = _PAGE_HEADING.search(text, max(end, 0))
    if named is None:
        end = page.start() if page else len(text)
    history = _HISTORY.search(text, task_start - 1, end)
    return Opening(
        dialect="harness",
        task=text[task_start : history.start() if history else end].strip(),
        side=None if named is None else "S" if named[1].upper() == "SEARCH" else "O",
        first_step=int(history[1]) if history else 0,
        blank_browser=bool(page and page["blank"]),
    )
