"""The text of a step that a search looks at, and what it means to match it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import Struct

from webtraj.records.model import Row
from webtraj.records.observations import observations_of
from webtraj.records.replies import reply_of

_LAST_CASED_LETTER = 0x1E943


class StepText(Struct, gc=False):
    reasoning: str
    arguments: str  # the values of its calls, one on each line, or else its answer or its unreadable text
    observation: str


def texts_of(row: Row) -> list[StepText]:
    """One for each step. The last step's observation is not in this row: see `observation_in_history`."""
    texts = []
    for step, observation in zip(row.steps, observations_of(row), strict=True):
        message = row.messages[step.message]
        reply = reply_of(message)
        if reply.calls:
            arguments = "\n".join([value for call in reply.calls for value in _values(call.arguments)])
        else:
            arguments = message.text if reply.answer is None else reply.answer
        texts.append(StepText(reply.think, arguments, observation.text))
    return texts


def text_pattern(text: str) -> re.Pattern[str]:
    """Finds `text` in any letter case. No character is special."""
    return re.compile("".join(f"[{re.escape(cases_of(character))}]" for character in text))


def cases_of(character: str) -> str:
    """The character in each of its letter cases."""
    return _letters().get(_folded(character), character)


@cache
def _letters() -> dict[str, str]:
    letters: dict[str, str] = defaultdict(str)
    for character in map(chr, range(_LAST_CASED_LETTER + 1)):
        if character.lower() != character.upper():
            letters[_folded(character)] += character
    return dict(letters)


def _folded(character: str) -> str:
    """By way of the capital, which joins the two small sigmas, and the dotless i with i."""
    capital = character.upper()
    return (capital if len(capital) == 1 else character).lower()[0]


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif isinstance(value, str):
        yield value
    elif value is not None:
        yield str(value).lower()
