"""What came back after each step: its observation and its "after" screenshot."""

import re

from msgspec import Struct

from webtraj.records.model import Row
from webtraj.records.opening import HEADING_AFTER_HISTORY, opening_message

_HISTORY_STEP = re.compile(r"\n\[steps? \d[^\]\n]{0,40}\]")


class Observation(Struct, gc=False):
    text: str = ""
    image: int | None = None  # index into the images of the row it was found in


def observations_of(row: Row) -> list[Observation]:
    """One for each step. The last step's is empty: see `observation_in_history`."""
    observations: list[Observation] = []
    texts: list[list[str]] = []
    seen = 0
    for message in row.messages:
        count = message.num_images
        seen += count
        if message.loss is not None:
            observations.append(Observation())
            texts.append([])
        elif observations:
            texts[-1].append(_bare(message.text))
            if count:
                observations[-1].image = seen - 1
    for observation, pieces in zip(observations, texts, strict=True):
        observation.text = "\n".join(pieces)
    return observations


def observation_in_history(following: Row) -> Observation:
    """What followed the step just before `following`, as that row's history quotes it."""
    index = opening_message(following.messages)
    if index is None or not following.first_step:
        return Observation()
    message = following.messages[index]
    text = message.text
    entries = list(_HISTORY_STEP.finditer(text))
    if not entries:
        return Observation()
    start, end = entries[-1].end(), text.rfind(HEADING_AFTER_HISTORY)
    end = end if end > start else len(text)
    _, tag, response = text[start:end].partition("<tool_response>")
    found = Observation(response.rpartition("</tool_response>")[0].strip() if tag else "")
    position, image = 0, sum(earlier.num_images for earlier in following.messages[:index])
    for part in message.content:
        position += len(part.text or "")
        if part.type == "image":
            found.image = image if start <= position <= end else found.image
            image += 1
    return found


def _bare(text: str) -> str:
    return text.strip().removeprefix("<tool_response>").removesuffix("</tool_response>").strip()
