"""An episode without its text: its rows and actions, its neighbours, and what it lacks."""

from msgspec import Struct

from webtraj.catalog.tables import Catalog, Episode
from webtraj.records.dialects import ENDINGS
from webtraj.records.model import Side, row_number

_GAP_NOTES = {
    "ambiguous": "Other rows of this task fit equally well before or after these, so they were not joined.",
    "incomplete": "Some rows of this episode are missing.",
}


class RowOutline(Struct):
    id: str
    side: Side
    start: int
    missing: int  # steps just before it that no row of the episode holds
    actions: list[str | None]
    losses: list[int]
    next: str | None  # the row whose history holds its last step's observation


class Outline(Struct):
    rows: list[RowOutline]
    may_go_on: bool  # it has no ending, and the rest may be on a broken line
    note: str | None
    number: int  # among the catalog's episodes, from 0
    total: int
    previous: str | None
    next: str | None


def outline_of(catalog: Catalog, row_id: str) -> Outline:
    """Of the episode that holds the row."""
    episodes = catalog.episodes
    at = int(catalog.row_episodes[catalog.row_index(row_id)])
    episode = episodes[at]
    rows = _rows(catalog, episode)
    has_ending = bool(rows[-1].actions) and rows[-1].actions[-1] in ENDINGS
    may_go_on = not has_ending and bool(catalog.scans[episode.config].broken)
    lacks_rows = may_go_on or episode.gap == "incomplete"
    notes = [_GAP_NOTES.get(episode.gap or ""), _broken_note(catalog, episode, lacks_rows)]
    return Outline(
        rows=rows,
        may_go_on=may_go_on,
        note=" ".join(filter(None, notes)) or None,
        number=at,
        total=len(episodes),
        previous=episodes[at - 1].id if at else None,
        next=episodes[at + 1].id if at + 1 < len(episodes) else None,
    )


def _rows(catalog: Catalog, episode: Episode) -> list[RowOutline]:
    rows, end = [], 0
    for index, start in zip(episode.rows, episode.starts, strict=True):
        row, steps = catalog.rows[index], slice(*catalog.row_offsets[index : index + 2])
        actions = [catalog.actions[action] for action in catalog.steps.action[steps]]
        losses = catalog.steps.loss[steps].tolist()
        rows.append(RowOutline(row.id, row.side, start, start - end, actions, losses, catalog.next_row(row.id)))
        end = start + row.num_steps
    return rows


def _broken_note(catalog: Catalog, episode: Episode, lacks_rows: bool) -> str | None:
    """Names the nearest broken line, if the episode lacks rows or lies next to it. Whose it was cannot be known."""
    if not (broken := catalog.scans[episode.config].broken):
        return None
    own = [row_number(catalog.rows[index].id) for index in episode.rows]
    distance, message = min((abs(row_number(line.row) - number), line.message) for line in broken for number in own)
    if distance > 1 and not lacks_rows:
        return None
    lead = "Part of this episode may be on a broken line." if lacks_rows else "A line next to this episode is broken."
    others = f" `webtraj check` lists all {len(broken):,} broken lines." if len(broken) > 1 else ""
    return f"{lead} {message}{others}"
