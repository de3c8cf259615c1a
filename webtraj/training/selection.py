"""Which rows and steps are wanted, and the split of each task."""

import hashlib
from collections.abc import Iterable
from typing import Literal

import numpy as np
from msgspec import Struct

from webtraj.catalog.filters import Filter, as_filter, matching_steps
from webtraj.catalog.scan import RowEntry
from webtraj.catalog.tables import Catalog
from webtraj.catalog.tasks import duplicate_episodes, matching_tasks
from webtraj.errors import DataError, NotFoundError
from webtraj.records.dialects import CHAT
from webtraj.records.model import SWITCH, config_of
from webtraj.storage.source import Source
from webtraj.storage.splits import held_out
from webtraj.training.shape import Shape

Split = Literal["train", "validation"]

NOT_CHOSEN = "not chosen"
EXCLUDED = "an excluded task"
DUPLICATE = "nearly the task of an earlier episode"


class SelectedRow(Struct, gc=False):
    entry: RowEntry
    reason: str | None  # why it is left out
    split: Split
    trained: list[int]  # the steps that were selected and are not masked
    switches: list[int]

    @property
    def is_selected(self) -> bool:
        return self.reason is None

    @property
    def config(self) -> str:
        return config_of(self.entry.id)

    @property
    def final_switch(self) -> int | None:
        return self.entry.num_steps - 1 if self.entry.num_steps - 1 in self.switches else None


class ExcludedTask(Struct):
    episode: str
    task: str
    question: str
    similarity: float  # from 0 to 1


class Selection(Struct):
    rows: list[SelectedRow]  # one for every row that is read
    excluded: list[ExcludedTask] | None  # None when no question was given
    partial_episodes: int  # of which only some rows are chosen


def split_of(task_key: str, shape: Shape) -> Split:
    """Never change this hash: a model trained on one release's split may be validated on a later release's."""
    digest = hashlib.sha256(ascii(("split", shape.seed, task_key)).encode()).digest()
    return "validation" if int.from_bytes(digest[:6]) / 2**48 < shape.validation else "train"


def select_rows(catalog: Catalog, shape: Shape, whole: Source) -> Selection:
    """`whole` has all configs, so that one list of ids to drop serves whichever is exported."""
    for config in (*as_filter(shape.where).config, *(shape.mix or ())):
        whole.file(config)
    steps, episodes = catalog.steps, catalog.row_episodes
    is_chosen, trained = _chosen(catalog, shape, whole)
    excluded = matching_tasks(catalog, shape.questions()) if shape.exclude_tasks else []
    reasons = dict.fromkeys([match.episode for match in excluded], EXCLUDED)  # by episode
    if shape.one_per_task:
        teaching = set(steps.episode[trained].tolist()) - reasons.keys()
        reasons |= dict.fromkeys(duplicate_episodes(catalog, teaching), DUPLICATE)

    is_switch = np.array([action == SWITCH for action in catalog.actions], bool)[steps.action]
    if (validation := held_out(catalog.source.configs)) and shape.validation:
        raise DataError(f"This data has a validation split already ({', '.join(validation)}). Leave out --validation.")
    rows = []
    for entry, start, episode, chosen in zip(catalog.rows, catalog.row_offsets, episodes, is_chosen, strict=False):
        own, reason = slice(start, start + entry.num_steps), reasons.get(episode) if chosen else NOT_CHOSEN
        numbers = [] if reason else np.flatnonzero(trained[own]).tolist()
        split = "validation" if config_of(entry.id) in validation else split_of(entry.task_key, shape)
        rows.append(SelectedRow(entry, reason, split, numbers, np.flatnonzero(is_switch[own]).tolist()))
    partial = set(episodes[is_chosen].tolist()).intersection(episodes[~is_chosen].tolist()) - reasons.keys()
    matches = [ExcludedTask(it.id, it.task, it.question, it.similarity) for it in excluded]
    return Selection(rows, matches if shape.exclude_tasks else None, len(partial))


def _chosen(catalog: Catalog, shape: Shape, whole: Source) -> tuple[np.ndarray, np.ndarray]:
    """Whether the ids and the filter choose each row, and whether they train each step."""
    where, steps, configs = as_filter(shape.where), catalog.steps, catalog.source.configs

    def widened(is_row: np.ndarray) -> np.ndarray:
        return np.isin(catalog.row_episodes, catalog.row_episodes[is_row]) if shape.whole_episodes else is_row

    def listed(ids: set[str]) -> np.ndarray:
        return widened(np.array([entry.id in ids for entry in catalog.rows], bool))

    is_chosen = ~listed(_existing(shape.drop, whole))
    if shape.keep is not None:
        kept = _existing(shape.keep, whole)
        if stray := min((row for row in kept if config_of(row) not in configs), default=None):
            only = ", ".join(configs)
            raise DataError(f"Cannot keep {stray}, as only {only} is read. Add --config {config_of(stray)}.")
        is_chosen &= listed(kept)
    matches = np.zeros(len(steps), bool)
    matches[matching_steps(catalog, where)] = True
    if where != Filter():
        is_chosen &= widened(np.bincount(steps.row[matches], minlength=len(catalog.rows)) > 0)
    return is_chosen, (steps.loss == 1) & is_chosen[steps.row] & (matches | shape.whole_rows | shape.whole_episodes)


def require_one_action_space(rows: Iterable[RowEntry]) -> None:
    """A model cannot learn where to click from rows that mean different things by the same numbers and names."""
    on_screen = [row for row in rows if row.coordinates or (row.side == "O" and row.dialect != CHAT.name)]
    # Nothing says that two files share a scale that neither shows.
    scales = {
        f"an unknown scale in {config_of(row.id)}" if row.coordinates == "unknown" else row.coordinates: row.id
        for row in reversed(on_screen)
        if row.coordinates
    }
    dialects = {row.dialect: row.id for row in reversed(on_screen)}
    for kind, examples in (("scales of coordinates", scales), ("action vocabularies", dialects)):
        if len(examples) > 1:
            listed = ", ".join(f"{name} (row {row})" for name, row in sorted(examples.items())[:10])
            raise DataError(
                f"These rows mix {kind}: {listed}. Choose rows of one kind with --config, or go on with --allow-mixed."
            )


def _existing(ids: Iterable[str], source: Source) -> set[str]:
    """A mistyped id is an error, or a row that was to be left out would be trained on."""
    spelled = {config.lower(): config for config in source.configs} | {config: config for config in source.configs}
    found = set()
    for row_id in ids:
        config, slash, digits = row_id.rpartition("/")
        try:
            file, number = source.locate(f"{spelled.get(config) or spelled.get(config.lower(), config)}{slash}{digits}")
            file.span(number)
        except NotFoundError as error:
            raise NotFoundError(f"Cannot keep or drop {row_id[:200]!r}, which is no row id or file. {error}") from None
        found.add(f"{file.config}/{number}")
    return found
