"""Episodes of the same task: which they are, how each ended, and where their actions first differ."""

import math
from collections import defaultdict
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from webtraj.catalog.filters import UNPARSED
from webtraj.catalog.tables import Catalog, Episode
from webtraj.records.calls import without_action
from webtraj.records.dialects import ENDINGS, MARKS
from webtraj.records.meaning import step_reply
from webtraj.records.model import Row, Step
from webtraj.records.points import POINT_ARGUMENTS

SAME_POINT = 20  # the greatest distance, from 0 to 1000, between two points that mean the same target
_MAX_VALUE_LENGTH = 200
_NOT_OUTCOMES = ("side", "segment")

Played = list[tuple[Row, Step]]


class Outcome(Struct):
    id: str
    task: str
    steps: int
    masked: int
    ending: str | None  # the action that ended it, if one did
    answer: str | None
    recorded: dict[str, str]  # its last row's own short values, such as a run's score


class Difference(Struct):
    index: int  # of the step in each episode, from 0
    what: str  # action, point, arguments, answer or length


class Comparison(Struct):
    outcomes: tuple[Outcome, Outcome]
    is_same_task: bool
    difference: Difference | None


@lru_cache(maxsize=4)
def repeated_tasks(catalog: Catalog) -> dict[str, list[Episode]]:
    """By task key, the episodes of each task that has several. Rows without a task have nothing in common."""
    episodes = defaultdict(list)
    for episode in catalog.episodes:
        if (first := catalog.rows[episode.rows[0]]).task.strip():
            episodes[first.task_key].append(episode)
    return {key: group for key, group in episodes.items() if len(group) > 1}


def same_task(catalog: Catalog, row: str) -> list[Episode]:
    """The other episodes with this row's task."""
    own = catalog.episode_of(row)
    return [it for it in repeated_tasks(catalog).get(catalog.rows[own.rows[0]].task_key, []) if it is not own]


def compare(catalog: Catalog, first: str, second: str) -> Comparison:
    """The episodes that hold these two rows."""
    ours, theirs = (
        [catalog.source.row(catalog.rows[at].id) for at in catalog.episode_of(it).rows] for it in (first, second)
    )
    difference = _first_difference(_played(ours), _played(theirs))
    return Comparison((_outcome(ours), _outcome(theirs)), ours[0].task_key == theirs[0].task_key, difference)


def _played(rows: list[Row]) -> Played:
    return [(row, step) for row in rows for step in row.steps]


def _outcome(rows: list[Row]) -> Outcome:
    played, extra = _played(rows), msgspec.json.decode(rows[-1].extra)
    has_ending = bool(played) and played[-1][1].action in ENDINGS
    texts = {
        key: it if isinstance(it, str) else msgspec.json.encode(it).decode()
        for key, it in extra.items()
        if it is not None
    }
    return Outcome(
        id=rows[0].id,
        task=rows[0].task,
        steps=len(played),
        masked=sum(row.num_masked for row in rows),
        ending=played[-1][1].action if has_ending else None,
        answer=(step_reply(*played[-1]).answer or played[-1][1].arguments) if has_ending else None,
        recorded={
            key: text for key, text in texts.items() if len(text) <= _MAX_VALUE_LENGTH and key not in _NOT_OUTCOMES
        },
    )


def _first_difference(first: Played, second: Played) -> Difference | None:
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if what := _what_differs(one, other):
            return Difference(index, what)
    return None if len(first) == len(second) else Difference(min(len(first), len(second)), "length")


def _what_differs(one: tuple[Row, Step], other: tuple[Row, Step]) -> str | None:
    """Reasoning may differ freely. Dialects' names for one gesture, such as click and left_click, count as the same."""
    ours, theirs = _facts(*one), _facts(*other)
    points = one[1].points, other[1].points
    is_near = len(points[0]) == len(points[1]) and all(math.dist(*it) <= SAME_POINT for it in zip(*points, strict=True))
    if ours["action"] == theirs["action"] and not is_near:
        return "point"
    return next((what for what in ours if ours[what] != theirs[what]), None)


def _facts(row: Row, step: Step) -> dict[str, Any]:
    """Only the first call's points are placed, so any others are compared as they are written."""
    reply = step_reply(row, step)
    arguments = [without_action(call.arguments, call.action) for call in reply.calls]
    if step.points and arguments:
        arguments[0] = {name: value for name, value in arguments[0].items() if name not in POINT_ARGUMENTS}
    return {
        "action": [MARKS.get(call.action, call.action) for call in reply.calls] or step.action or UNPARSED,
        "arguments": arguments if step.action else row.messages[step.message].text,
        "answer": (reply.answer or "").split(),
    }
