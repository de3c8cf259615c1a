"""The catalog of a dataset: its rows, its episodes and its steps, without their text."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from msgspec import Struct

from webtraj.catalog.boilerplate import Boilerplate
from webtraj.catalog.scan import STEP_FIELDS, FileScan, RowEntry, scan_file, step_matrix
from webtraj.errors import DataError, NotFoundError
from webtraj.parallel import progress_bar
from webtraj.records.episodes import Gap
from webtraj.records.keys import content_key, task_key_in
from webtraj.records.model import Row
from webtraj.records.observations import Observation, observations_of
from webtraj.storage.source import Configs, Data, Source, open_source


class Episode(Struct, gc=False):
    id: str  # its first row's
    config: str
    rows: list[int]  # indexes into the catalog's rows, in playing order
    starts: list[int]  # the episode step at which each of those rows starts
    gap: Gap | None


class Steps(Struct):
    """One array for each column, in the files' order. Indexes point into the catalog's lists."""

    row: np.ndarray
    step: np.ndarray  # within the row
    episode: np.ndarray
    episode_step: np.ndarray
    config: np.ndarray
    is_operation: np.ndarray  # side O
    action: np.ndarray
    loss: np.ndarray
    image: np.ndarray  # -1 when it acts on none
    num_points: np.ndarray
    x: np.ndarray
    y: np.ndarray
    to_x: np.ndarray  # the last point, which is the first again unless the step drags
    to_y: np.ndarray

    def __len__(self) -> int:
        return len(self.row)


class EpisodeTotals(Struct):
    """One array for each count, with an entry for each episode."""

    steps: np.ndarray
    masked: np.ndarray
    switches: np.ndarray


class Catalog:
    def __init__(self, source: Source, scans: list[FileScan]) -> None:
        self.source = source
        self.scans = dict(zip(source.configs, scans, strict=True))
        self.rows: list[RowEntry] = [row for scan in scans for row in scan.rows]
        self.actions: list[str | None] = list(dict.fromkeys(action for scan in scans for action in scan.actions))
        self.aliases = {key: alias for scan in scans for key, alias in scan.aliases.items()}
        self.broken = [line for scan in scans for line in scan.broken]

    @cached_property
    def episodes(self) -> list[Episode]:
        episodes, offset = [], 0
        for config, scan in self.scans.items():
            for chain in scan.chains:
                starts, played = [], 0
                for index in chain.rows:
                    starts.append(max(played, scan.rows[index].first_step))
                    played = starts[-1] + scan.rows[index].num_steps
                rows = [offset + index for index in chain.rows]
                episodes.append(Episode(self.rows[rows[0]].id, config, rows, starts, chain.gap))
            offset += len(scan.rows)
        return episodes

    @cached_property
    def steps(self) -> Steps:
        counts = np.diff(self.row_offsets)
        row = np.repeat(np.arange(len(self.rows), dtype=np.int32), counts)
        step = (np.arange(len(row)) - self.row_offsets[row]).astype(np.int32)
        starts = np.zeros(len(self.rows), np.int32)
        starts[[index for episode in self.episodes for index in episode.rows]] = [
            start for episode in self.episodes for start in episode.starts
        ]
        numbers = {action: number for number, action in enumerate(self.actions)}
        matrices = [step_matrix(scan.steps) for scan in self.scans.values()]
        stored = {name: np.concatenate([matrix[:, at] for matrix in matrices]) for at, name in enumerate(STEP_FIELDS)}
        stored["action"] = np.concatenate(
            [
                np.array([numbers[action] for action in scan.actions], np.int32)[matrix[:, 0]]
                for scan, matrix in zip(self.scans.values(), matrices, strict=True)
            ]
        )
        return Steps(
            row=row,
            step=step,
            episode=self.row_episodes[row],
            episode_step=starts[row] + step,
            config=np.repeat(np.arange(len(matrices), dtype=np.int32), [len(matrix) for matrix in matrices]),
            is_operation=np.array([entry.side == "O" for entry in self.rows], bool)[row],
            **stored,
        )

    @cached_property
    def row_offsets(self) -> np.ndarray:
        """Row `i` has the steps from `row_offsets[i]` up to `row_offsets[i + 1]`."""
        return np.cumsum([0, *(row.num_steps for row in self.rows)])

    @cached_property
    def row_episodes(self) -> np.ndarray:
        numbers = {index: number for number, episode in enumerate(self.episodes) for index in episode.rows}
        return np.array([numbers[index] for index in range(len(self.rows))], np.int32)

    @cached_property
    def episode_totals(self) -> EpisodeTotals:
        counts = np.array([(row.num_steps, row.num_masked, row.num_switches) for row in self.rows]).reshape(-1, 3)
        return EpisodeTotals(*(np.bincount(self.row_episodes, column).astype(int) for column in counts.T))

    @cached_property
    def tasks(self) -> list[str]:
        """Of each episode."""
        return [self.rows[episode.rows[0]].task for episode in self.episodes]

    @cached_property
    def boilerplate(self) -> Boilerplate:
        return Boilerplate(self.tasks)

    @cached_property
    def endings(self) -> np.ndarray:
        """The number of each episode's last action, or -1 if its last row has no steps."""
        last = np.array([episode.rows[-1] for episode in self.episodes], int)
        ends = self.row_offsets[last + 1]
        return np.where(ends > self.row_offsets[last], np.concatenate([[-1], self.steps.action])[ends], -1)

    @cached_property
    def extra_keys(self) -> list[str]:
        return sorted({key for row in self.rows for key in row.extra})

    @cached_property
    def next_rows(self) -> dict[int, int]:
        """For each row that another continues, that other. Its history holds the last step's observation."""
        return {
            earlier: later
            for episode in self.episodes
            for earlier, later, start in zip(episode.rows, episode.rows[1:], episode.starts, strict=False)
            if self.rows[earlier].num_steps and start + self.rows[earlier].num_steps == self.rows[later].first_step
        }

    def next_row(self, row_id: str) -> str | None:
        later = self.next_rows.get(self.row_index(row_id))
        return None if later is None else self.rows[later].id

    def observations(self, row: Row, read: Callable[[str], Row] | None = None) -> list[Observation]:
        """One for each of a row's steps. `read` replaces `source.row`, for callers that keep rows."""
        following = self.next_row(row.id)
        return observations_of(row, (read or self.source.row)(following) if following else None)

    @cached_property
    def step_tenths(self) -> np.ndarray:
        """In which tenth of its episode each step falls, from 0 to 9."""
        ends = np.array([episode.starts[-1] + self.rows[episode.rows[-1]].num_steps for episode in self.episodes], int)
        tenths: np.ndarray = self.steps.episode_step.astype(int) * 10 // ends[self.steps.episode]
        return tenths.astype(np.int8)

    @cached_property
    def _row_indexes(self) -> dict[str, int]:
        return {row.id: index for index, row in enumerate(self.rows)}

    def row_index(self, row_id: str) -> int:
        if row_id not in self._row_indexes:
            self.source.row(row_id)  # says why, when the row is broken or past the end
            raise NotFoundError(f"There is no row {row_id} in {self.source.root}.")
        return self._row_indexes[row_id]

    def step_index(self, row_id: str, step: int) -> int:
        """Where a row's step is in `steps`."""
        row = self.row_index(row_id)
        count = self.rows[row].num_steps
        if not 0 <= step < count:
            raise NotFoundError(f"There is no step {step} in {row_id}: it has {count:,} steps, counted from 0.")
        return int(self.row_offsets[row]) + step

    def episode_of(self, row_id: str) -> Episode:
        return self.episodes[int(self.row_episodes[self.row_index(row_id)])]

    def rows_with_keys(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """The ids of the rows that have each content key. A key that no row has is left out."""
        wanted = set(keys)
        tasks = {task_key_in(key) for key in wanted}
        found = defaultdict(list)
        for entry in self.rows:
            if entry.task_key in tasks and (key := content_key(self.source.row(entry.id))) in wanted:
                found[key].append(entry.id)
        return dict(found)

    @property
    def broken_notice(self) -> str | None:
        """For results that are shown without the rows on broken lines."""
        if not self.broken:
            return None
        count = "1 broken line is" if len(self.broken) == 1 else f"{len(self.broken):,} broken lines are"
        return f"{count} left out. {self.broken[0].message}"

    def require_whole(self) -> "Catalog":
        """For results that would be wrong without the rows on broken lines."""
        if len(self.broken) > 1:
            raise DataError(f"{self.broken[0].message} `webtraj check` lists all {len(self.broken):,} broken lines.")
        if self.broken:
            raise DataError(self.broken[0].message)
        return self


def open_catalog(data: Data, config: Configs = None, advance: Callable[[int], object] | None = None) -> Catalog:
    """Built on first use and when a file has changed. `advance` replaces the progress bar: it is told of bytes read."""
    source = open_source(data, config)
    with progress_bar("Reading rows", sum(file.size for file in source.files)) as bar:
        return Catalog(source, [scan_file(file, advance or bar.update) for file in source.files])
