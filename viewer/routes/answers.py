"""What served models said about a step."""

from msgspec import Struct

from webtraj.records.model import Step
from webtraj.records.points import to_pixels
from webtraj.review.answers import Answer, RunKey, Stored
from webtraj.review.disagreements import answers_on

from ..data import current_row, row_aliases
from ..web import route
from .rows import StepQuery, step_named


class ShownAnswer(Struct):
    asker: RunKey
    answer: Answer
    agrees: bool | None = None  # a verdict with the flag, or a prediction with the recording
    should_train: bool | None = None
    points: list[tuple[float, float]] = []  # as shares of the screenshot's width and height


def answers(query: StepQuery) -> list[ShownAnswer]:
    row, step = current_row(query.row), step_named(query)
    return [_shown(stored, step) for stored in answers_on(row, query.step, row_aliases(row.id))]


def _shown(stored: Stored, step: Step) -> ShownAnswer:
    shown = ShownAnswer(stored.run, stored.answer)
    if judgement := stored.answer.judgement:
        shown.should_train, shown.agrees = judgement.should_train, judgement.should_train == bool(step.loss)
    if prediction := stored.answer.prediction:
        shown.agrees = prediction.agrees(bool(step.points))
        shown.points = [to_pixels(point, (1, 1)) for point in prediction.points]
    return shown


ROUTES = [route("/answers", StepQuery, answers)]
