"""Models' answers and their store, kept apart from people's verdicts. Add fields to a record only with a default."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webtraj.records.model import Point, Row
from webtraj.storage.database import Database, home_folder

Kind = Literal["judge", "predict"]
# Why an exchange gave neither a verdict nor a prediction.
Fault = Literal["unreadable", "empty", "cut_off", "too_long"]

DEFAULT_RADIUS = 20.0  # pixels
# Raise a prompt's number with any change to what it sends.
TASK_PROMPT, REASONING_PROMPT = "judge-1", "judge-reasoning-1"
_HYBRID_KEYS = {"segment", "segment_of", "seg_steps", "ends_with"}
# The harness's own names, and the hashes that the later release in 16 shards has for the same files.
_HYBRID_IMAGE = re.compile(r"post_\d+_full_screenshot\.png$|^images/[0-9a-f]{2}/[0-9a-f]{8,}\.png$")


def judge_prompt(row: Row) -> str:
    """The question that the data's own judge asked of this row."""
    if row.source.lower() in ("operation", "hybrid"):
        is_hybrid = row.source.lower() == "hybrid"
    else:
        has_keys = not _HYBRID_KEYS.isdisjoint(msgspec.json.decode(row.extra))
        is_hybrid = has_keys or any(_HYBRID_IMAGE.search(image[:500]) for image in row.images)
    return REASONING_PROMPT if is_hybrid else TASK_PROMPT


class RunKey(Struct, frozen=True):
    """Which model was asked, and how. An answer is reused only under the same key."""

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


_VERSIONS = (
    (
        """CREATE TABLE answers (
            number INTEGER PRIMARY KEY, kind TEXT NOT NULL, model TEXT NOT NULL, prompt TEXT NOT NULL,
            setup TEXT NOT NULL, key TEXT NOT NULL, step INTEGER NOT NULL, time TEXT NOT NULL, answer TEXT NOT NULL
        )""",
        "CREATE INDEX by_step ON answers (key, step)",
    ),
)
_COLUMNS = "kind, model, prompt, setup, key, step, answer"


class Stored(Struct, frozen=True):
    run: RunKey
    key: str  # the row's content key
    step: int
    answer: Answer


class AnswerStore:
    """Everything is read oldest first, so a later answer replaces an earlier one."""

    def __init__(self) -> None:
        self.database = Database(home_folder() / "answers.sqlite", _VERSIONS)

    def add(self, entries: Iterable[Stored]) -> None:
        now = datetime.now(UTC).isoformat()
        values = [
            (*msgspec.structs.astuple(it.run), it.key, it.step, msgspec.json.encode(it.answer).decode(), now)
            for it in entries
        ]
        with self.database.writing() as connection:
            connection.executemany(f"INSERT INTO answers ({_COLUMNS}, time) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)

    def of_model(self, kind: Kind, model: str) -> Iterator[Stored]:
        return self._where(kind=kind, model=model)

    def of_step(self, key: str, step: int) -> Iterator[Stored]:
        return self._where(key=key, step=step)

    def keys_by_model(self, kind: Kind) -> dict[str, set[str]]:
        """The rows that each model has answered on."""
        keys: dict[str, set[str]] = {}
        with self.database.reading() as connection:
            for model, key in connection.execute("SELECT DISTINCT model, key FROM answers WHERE kind = ?", [kind]):
                keys.setdefault(model, set()).add(key)
        return keys

    def _where(self, **wanted: object) -> Iterator[Stored]:
        conditions = " AND ".join(f"{column} = :{column}" for column in wanted)
        with self.database.reading() as connection:
            found = connection.execute(f"SELECT {_COLUMNS} FROM answers WHERE {conditions} ORDER BY number", wanted)
            for kind, model, prompt, setup, key, step, answer in found:
                yield Stored(RunKey(kind, model, prompt, setup), key, step, msgspec.json.decode(answer, type=Answer))
