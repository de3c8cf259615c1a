"""The rows that wait for their screenshots during a pass over the tars."""

from collections import Counter, defaultdict

from msgspec import Struct

from webtraj.storage.datafile import DataFile
from webtraj.storage.spans import Span


class WaitingRow(Struct):
    file: DataFile
    span: Span
    names: dict[str, str]  # the member for each reference
    missing: int = 0


class WaitingRoom:
    """Keeps a screenshot for as long as a row that has not left needs it."""

    def __init__(self) -> None:
        self.rows: dict[int, WaitingRow] = {}  # by position
        self.awaited: dict[str, list[int]] = defaultdict(list)
        self.held_bytes = 0
        self._held: dict[str, bytes] = {}
        self._users: Counter[str] = Counter()

    def add(self, position: int, row: WaitingRow) -> None:
        distinct = set(row.names.values())
        self.rows[position], row.missing = row, len(distinct)
        self._users.update(distinct)
        for name in distinct:
            self.awaited[name].append(position)

    def receive(self, name: str, data: bytes) -> list[int]:
        """Returns the rows that are now complete."""
        self._held[name] = data
        self.held_bytes += len(data)
        positions = self.awaited.pop(name)
        for position in positions:
            self.rows[position].missing -= 1
        return [position for position in positions if not self.rows[position].missing]

    def release(self, position: int) -> dict[str, bytes]:
        """The bytes that have arrived for each of the row's references."""
        names = self.rows.pop(position).names
        arrived = {reference: self._held[name] for reference, name in names.items() if name in self._held}
        for name in set(names.values()):
            self._users[name] -= 1
            if not self._users[name]:
                self.held_bytes -= len(self._held.pop(name, b""))
        return arrived
