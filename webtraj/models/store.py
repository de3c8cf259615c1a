"""Models' answers, kept apart from people's verdicts. One file in the user's data folder serves every dataset."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from webtraj.models.answers import Answer, Asker, Kind
from webtraj.storage.database import Database
from webtraj.storage.home import home_folder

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
    asker: Asker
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
            (*msgspec.structs.astuple(it.asker), it.key, it.step, msgspec.json.encode(it.answer).decode(), now)
            for it in entries
        ]
        with self.database.writing() as connection:
            connection.executemany(f"INSERT INTO answers ({_COLUMNS}, time) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)

    def of_asker(self, asker: Asker) -> Iterator[Stored]:
        return self._where(**msgspec.structs.asdict(asker))

    def of_model(self, kind: Kind, model: str) -> Iterator[Stored]:
        return self._where(kind=kind, model=model)

    def of_step(self, key: str, step: int) -> Iterator[Stored]:
        return self._where(key=key, step=step)

    def models(self, kind: Kind) -> list[str]:
        with self.database.reading() as connection:
            found = connection.execute("SELECT DISTINCT model FROM answers WHERE kind = ? ORDER BY model", [kind])
            return [model for (model,) in found]

    def _where(self, **wanted: object) -> Iterator[Stored]:
        conditions = " AND ".join(f"{column} = :{column}" for column in wanted)
        with self.database.reading() as connection:
            found = connection.execute(f"SELECT {_COLUMNS} FROM answers WHERE {conditions} ORDER BY number", wanted)
            for kind, model, prompt, setup, key, step, answer in found:
                yield Stored(Asker(kind, model, prompt, setup), key, step, msgspec.json.decode(answer, type=Answer))
