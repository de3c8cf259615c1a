"""Hands out the steps of a review queue, and takes verdicts."""

from contextlib import suppress

import numpy as np
from msgspec import Struct

from webtraj.catalog.filters import require_known_names
from webtraj.errors import DataError
from webtraj.records.keys import content_key
from webtraj.review.context import context_of
from webtraj.review.disputes import said_in
from webtraj.review.following import outline_of, renamed, verdict_log
from webtraj.review.opinions import people_opinions, row_and_step
from webtraj.review.queues import SAMPLE, SUSPECTS, Queue, already_judged, contents_of, kind_named
from webtraj.review.recording import Draw, Submission, dataset_name, draw_from, verdict_from
from webtraj.review.store import Verdict, VerdictStore, person_named

from ..cards import Card, card_of
from ..data import catalog_build, current_row, current_source, ranking_build, row_aliases, whole_catalog
from ..web import route
from .rows import RowQuery, row_version

_BATCH = 40  # more than a burst of key presses can use up before the next batch arrives
_UNDOABLE = 5


class BatchQuery(Queue, frozen=True, kw_only=True):
    reviewer: str
    dataset: str | None = None
    blind: bool = True
    start: int = 0


class Judged(Struct):
    id: str
    should_train: bool | None
    note: str
    card: Card


class QueueFacts(Struct):
    name: str
    blind: bool  # its verdicts are, on steps that the browser has not shown otherwise
    settles: bool
    notice: str | None


class Batch(Struct):
    cards: list[Card]
    next: int | None  # the `start` of the batch that follows
    total: int
    done: int
    judged: list[Judged]  # the reviewer's latest, oldest first, so that undo outlasts a reload
    draw: Draw | None
    queue: QueueFacts


class VerdictsQuery(RowQuery):
    version: str


class RowVerdicts(Struct):
    key: str
    dataset: str
    verdicts: list[Verdict]  # its part of the log, oldest first


def choices(queue: Queue) -> list[str]:
    """Also refuses a misspelled filter, before anyone is asked for a name."""
    catalog, listed = whole_catalog(), kind_named(queue.kind).choices
    require_known_names(catalog, queue.filter)
    return listed(catalog) if listed else []


def batch(query: BatchQuery) -> Batch:
    _require_dataset(query.dataset)
    catalog = whole_catalog()
    if query.kind == SUSPECTS:
        ranking_build(catalog).soon()
    contents, judged = contents_of(catalog, query), already_judged(catalog, query, query.reviewer)
    order = contents.steps
    is_done = np.isin(order, np.concatenate([[], *(item.indexes for item in judged)]))
    positions = np.flatnonzero(~is_done)
    positions = positions[positions >= query.start]
    in_queue = set(order[is_done].tolist())
    own = [it for it in judged if (it.verdict.queue, it.verdict.person) == (query.name, person_named(query.reviewer))]
    given = [(it.verdict, min(steps)) for it in own if (steps := in_queue.intersection(it.indexes.tolist()))]
    latest = [] if query.start else given[-_UNDOABLE:]
    opinions = {int(it.indexes[0]): it for it in people_opinions(catalog)} if query.settles else {}
    is_blind = query.blind and query.can_be_blind

    def card(index: int) -> Card:
        row, step = row_and_step(catalog, index)
        shown = card_of(context_of(catalog, row, step), catalog.source.locate(row)[0].screenshots, query.blind)
        shown.reason = None if is_blind and query.kind == SUSPECTS else contents.reason(index)
        shown.verdicts = said_in(opinions[index]) if index in opinions else []
        return shown

    return Batch(
        cards=[card(index) for index in order[positions[:_BATCH]].tolist()],
        next=int(positions[_BATCH]) if len(positions) > _BATCH else None,
        total=len(order),
        done=len(in_queue),
        judged=[Judged(it.id, it.should_train, it.note, card(index)) for it, index in latest],
        draw=draw_from(catalog, query.filter) if query.kind == SAMPLE else None,
        queue=QueueFacts(query.name, is_blind, query.settles, contents.notice),
    )


def row_verdicts(query: VerdictsQuery) -> RowVerdicts:
    """`version` is that of the script on show, so that the key is never another row's."""
    if row_version(query.row) != query.version:
        raise DataError("The dataset's files have changed. Reload the page.")
    row = current_row(query.row)
    # A verdict key must not wait for the catalog, which only those from before an edit need.
    catalog, key = catalog_build(row.source).wait(0.1), content_key(row)
    log = verdict_log(catalog) if catalog else renamed(VerdictStore().log(), row_aliases(row.id))
    return RowVerdicts(key, dataset_name(current_source()), [verdict for verdict in log if verdict.key == key])


def save(submissions: list[Submission]) -> int:
    """Answers only when they are on disk. Sending them again is harmless."""
    outlines = {}
    for sent in submissions:
        _require_dataset(sent.dataset)
        with suppress(DataError):  # its row may have gone meanwhile, and the verdict is kept all the same
            if sent.key not in outlines and content_key(row := current_row(sent.row)) == sent.key:
                outlines[sent.key] = outline_of(row, current_source().root)
    catalog = whole_catalog() if any(sent.draw for sent in submissions) else None
    return VerdictStore().add([verdict_from(sent, catalog) for sent in submissions], outlines)


def _require_dataset(name: str | None) -> None:
    if name not in (None, dataset_name(current_source())):
        raise DataError("The viewer now shows another dataset. Verdicts on this one wait until it is back.")


ROUTES = [
    route("/review/choices", Queue, choices),
    route("/review/batch", BatchQuery, batch),
    route("/review/row", VerdictsQuery, row_verdicts),
    route("/review/verdicts", list[Submission], save, "POST"),
]
