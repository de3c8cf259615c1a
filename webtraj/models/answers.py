"""What a model answered about one step. These records are stored: add fields only with a default."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from webtraj.records.model import Point

Kind = Literal["judge", "predict"]
# Why an exchange gave neither a verdict nor a prediction.
Fault = Literal["unreadable", "empty", "cut_off", "too_long"]

DEFAULT_RADIUS = 20.0  # pixels


class Asker(Struct, frozen=True):
    """Who was asked, and how. An answer is reused only for the same asker."""

    kind: Kind
    model: str
    prompt: str  # its name and version
    setup: str  # a digest of the settings and files that shape the answers


class Judgement(Struct, frozen=True):
    """Model-labelled: it never counts as a person's verdict."""

    on_target: bool | None  # None when the action has no point
    idle: bool
    reason: str

    @property
    def should_train(self) -> bool:
        return self.on_target is not False and not self.idle


class Prediction(Struct, frozen=True):
    think: str
    action: str
    arguments: str  # JSON
    points: list[Point]
    same_action: bool  # as the recorded one
    distance: float | None  # in pixels, to the recorded point; for a drag, at its worse end

    def agrees(self, has_point: bool, radius: float = DEFAULT_RADIUS) -> bool:
        """`has_point` says whether the recorded action has one."""
        return self.same_action and (not has_point or self.is_within(radius))

    def is_within(self, radius: float) -> bool:
        return self.distance is not None and self.distance <= radius


class Answer(Struct, frozen=True, omit_defaults=True):
    """Has exactly one of a judgement, a prediction and a fault."""

    judgement: Judgement | None = None
    prediction: Prediction | None = None
    fault: Fault | None = None
    text: str = ""  # with a fault: what the server sent

    def without_text(self) -> "Answer":
        """For counting many answers, whose text would fill the memory."""
        judgement = self.judgement and replace(self.judgement, reason="")
        return Answer(judgement, self.prediction and replace(self.prediction, think="", arguments=""), self.fault)
