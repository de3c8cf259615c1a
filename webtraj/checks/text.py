"""Findings about text that should not be there."""

import re
from bisect import bisect_left
from collections.abc import Iterator

import stringzilla

from webtraj.checks.findings import Finding, finding, quoted
from webtraj.records.messages import IMAGE_TAG
from webtraj.records.model import Row
from webtraj.records.replies import reply_of
from webtraj.records.unread import unread_in

# "Marker" and "marked" alone are ordinary words on maps and in mailboxes.
_MARKER = re.compile(
    r"\bcross[- ]?hairs?\b|\bred (?:circle|cross|dot|marker|ring)\b|\b(?:click|drawn) marker\b"
    r"|\bmarked (?:click|coordinates?|location|point|position|spot)\b"
    r"|\b(?:under|beneath) the marker\b|\bthe marker (?:indicates|is (?:on|over)|lands|points|shows|sits)\b"
    r"|准星|十字准线|红色(?:标记|十字|圆圈|圆点)"
)
_MARKER_HINTS = ("mark", "hair", "red c", "red d", "red r", "准", "红色")  # far quicker to look for than the pattern
_IMAGE_TAG_SIGNS = (IMAGE_TAG.encode(), rb"\u003", rb"\u006")  # as it is, or with a character escaped
_CONTEXT = 40


def marker_findings(row: Row) -> Iterator[Finding]:
    if row.side != "O" or row.dialect != "harness":
        return
    for number, step in enumerate(row.steps):
        message = row.messages[step.message]
        text = message.text.lower()
        if not any(hint in text for hint in _MARKER_HINTS):
            continue
        think = reply_of(message).think.lower()
        # A task about crosshairs gives its reasoning a reason to name them.
        if found := next((it for it in _MARKER.finditer(think) if it[0] not in row.task.lower()), None):
            excerpt = quoted(think[max(found.start() - _CONTEXT, 0) : found.end() + _CONTEXT])
            sentence = f"Its reasoning seems to mention the drawn marker, which a policy never sees: {excerpt}."
            yield finding("mentions_marker", row.id, number, sentence)


def image_tag_findings(row: Row, line: bytes) -> Iterator[Finding]:
    """Tags that stand for a listed image are no longer text by now. The line is far quicker to search than the text."""
    if not any(stringzilla.contains(line, sign) for sign in _IMAGE_TAG_SIGNS):
        return
    for index, message in enumerate(row.messages):
        for part in message.content:
            if part.text and IMAGE_TAG in part.text:
                sentence = f"Message {index} holds a literal {IMAGE_TAG}, which trainers take for a picture."
                yield finding("literal_image_tag", row.id, step_at(row, index), sentence)
                break


def unread_findings(row: Row) -> Iterator[Finding]:
    for unread in unread_in(row):
        holder, step = (
            ("The row", None) if unread.message is None else (f"Message {unread.message}", step_at(row, unread.message))
        )
        effect = {
            "role": "It is taken for context, and never for a step.",
            "part": "It is kept in the message's extra, and is not trained on.",
            "key": "It is kept in extra, and neither masks nor shows anything.",
        }[unread.kind]
        yield finding(
            "not_understood", row.id, step, f"{holder} has the unknown {unread.kind} {quoted(unread.name)}. {effect}"
        )


def step_at(row: Row, message: int) -> int | None:
    """The step of an assistant message, or else the first step after the message."""
    number = bisect_left(row.steps, message, key=lambda step: step.message)
    return number if number < row.num_steps else None
