"""What came back after each step: its observation and its "after" screenshot."""

import re

from msgspec import Struct

from webtraj.records.dialects.harness import SIDE_HEADING
from webtraj.records.messages import opening_message
from webtraj.records.model import Row

# Two patterns, since one with a fixed start is found many times as fast.
_ENTRY = re.compile(r"\n\[step (\d{1,9})\b[^\]\n]{0,40}\]")
_SCREENSHOT = re.compile(r"screenshot after earlier step (\d{1,9}):")


class Observation(Struct, gc=False):
    row: str  # in which it lies
    text: str = ""
    image: int | None = None  # index into that row's images


def observations_of(row: Row, following: Row | None = None) -> list[Observation]:
    """One for each step. The last step's lies in the history of `following`, the row that continues this one."""
    observations: list[Observation] = []
    texts: list[list[str]] = []
    seen = 0
    for message in row.messages:
        count = message.num_images
        if message.loss is not None:
            observations.append(Observation(row.id))
            texts.append([])
        elif observations:
            texts[-1].append(_bare(message.text))
            if count and observations[-1].image is None:
                observations[-1].image = seen
        seen += count
    for observation, pieces in zip(observations, texts, strict=True):
        observation.text = "\n".join(pieces)
    if following and observations and not texts[-1]:
        observations[-1] = observation_in_history(following)
    return observations


def observation_in_history(row: Row) -> Observation:
    """What followed the step just before `row`, as its history quotes it.

    The history writes identical calls once, so that step may have no entry. It then has no text: the entry that
    stands for it holds another step's. Its screenshot always keeps its place.
    """
    found, index = Observation(row.id), opening_message(row.messages)
    if index is None or not row.first_step:
        return found
    text = row.messages[index].text
    end = text.rfind(SIDE_HEADING) % (len(text) + 1)
    entries, screenshots = (
        [mark.end() for mark in pattern.finditer(text, 0, end) if int(mark[1]) == row.first_step]
        for pattern in (_ENTRY, _SCREENSHOT)
    )
    if not entries and not screenshots:
        return found
    if entries:
        _, tag, response = text[entries[-1] : end].partition("<tool_response>")
        found.text = response.rpartition("</tool_response>")[0].strip() if tag else ""
    position, image = 0, sum(earlier.num_images for earlier in row.messages[:index])
    for part in row.messages[index].content:
        position += len(part.text or "")
        if part.type == "image" and found.image is None and max(entries + screenshots) <= position <= end:
            found.image = image
        image += part.type == "image"
    return found


def _bare(text: str) -> str:
    return text.strip().removeprefix("<tool_response>").removesuffix("</tool_response>").strip()
