"""What the Review page shows of one step. A blind card holds nothing from which its flag could be read."""

from typing import Any

import msgspec
from msgspec import Struct

from webtraj.catalog.script import fields_of, row_script
from webtraj.checks.evidence import Evidence
from webtraj.records.keys import content_key
from webtraj.records.model import Row, Side
from webtraj.records.points import written_points
from webtraj.review.context import StepContext
from webtraj.review.disputes import Said
from webtraj.storage.screenshots import Screenshots

_PRECEDING = 30
_SUMMARY_CHARACTERS = 300


class Preceding(Struct):
    row: str
    step: int
    action: str | None
    arguments: str


class Picture(Struct):
    row: str
    image: int | None


class Card(Struct):
    row: str
    step: int
    key: str
    task: str
    side: Side
    script: dict[str, Any]  # the player's StepScript
    after: Picture
    preceding: list[Preceding]  # latest first
    evidence: Evidence
    reason: str | None = None  # why it is in its queue
    verdicts: list[Said] = []  # so far, in a queue that settles


def card_of(context: StepContext, screenshots: Screenshots, blind: bool) -> Card:
    row, step = context.row, context.step
    script = msgspec.structs.asdict(row_script(row, screenshots).steps[step]) | {"observation": context.outcome}
    if blind:
        del script["loss"]
    earlier = [(other, number) for other in context.earlier_rows for number in range(other.num_steps)]
    earlier += [(row, number) for number in range(step)]
    return Card(
        row=row.id,
        step=step,
        key=content_key(row),
        task=row.task,
        side=row.side,
        script=script,
        after=Picture(context.outcome_row.id, context.outcome.image),
        preceding=[_preceding(*place) for place in reversed(earlier[-_PRECEDING:])],
        evidence=context.evidence(blind),
    )


def _preceding(row: Row, number: int) -> Preceding:
    step = row.steps[number]
    written = msgspec.json.decode(step.arguments)
    fields = fields_of(written, written_points(written))
    arguments = " · ".join(value for field in fields for value in field.values)
    return Preceding(row.id, number, step.action, arguments[:_SUMMARY_CHARACTERS])
