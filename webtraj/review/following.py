"""Finds the steps that stored verdicts are about, after their rows have been moved, read anew or edited.

A verdict names its row by its content. When that has changed, the row's outline shows which steps have not.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from webtraj.catalog.tables import Catalog
from webtraj.errors import DataError
from webtraj.records.former_keys import Alias, Aliases, present_key
from webtraj.records.keys import content_key, step_digests, task_key_in
from webtraj.records.model import Row, config_of
from webtraj.review.store import Outline, Verdict, VerdictStore

_GONE = -1
# Finding a key's rows means parsing them, and the viewer asks after every verdict.
_known_rows: WeakKeyDictionary[Catalog, dict[str, list[str]]] = WeakKeyDictionary()
_known_edits: WeakKeyDictionary[Catalog, dict[str, Alias | None]] = WeakKeyDictionary()


def outline_of(row: Row, folder: str) -> Outline:
    return Outline(" ".join(step_digests(row)), folder)


def verdict_log(catalog: Catalog) -> list[Verdict]:
    """Every entry of the store, oldest first, under the key and number that its step has now."""
    store = VerdictStore()
    log, outlines = store.log(), store.outlines()
    keys = {verdict.key for verdict in log}
    if missing := _outlines_of(catalog, keys - outlines.keys()):  # format 1 had none
        with suppress(DataError):  # a store that cannot be written can still be read
            store.add([], missing)
    return renamed(log, aliases_for(catalog, keys, outlines))


def renamed(verdicts: Iterable[Verdict], aliases: Aliases) -> list[Verdict]:
    def rename(verdict: Verdict) -> Verdict:
        key, step = present_place(aliases, verdict.key, verdict.step)
        return replace(verdict, key=key, step=step)

    return [rename(verdict) if verdict.key in aliases else verdict for verdict in verdicts]


def present_place(aliases: Aliases, key: str, step: int) -> tuple[str, int]:
    """A step that was edited or removed keeps its former place, which no row has."""
    place = present_key(aliases, key, step)
    return (key, step) if place[1] == _GONE else place


def aliases_for(catalog: Catalog, keys: set[str], outlines: Mapping[str, Outline]) -> Aliases:
    """The catalog's own, and one for each of these keys whose row has been edited."""
    known = _known_edits.setdefault(catalog, {})
    rows = rows_by_key(catalog, (keys & outlines.keys()).difference(catalog.aliases, known))
    if absent := [key for key, ids in rows.items() if not ids]:
        attempts = defaultdict(list)
        for entry in catalog.rows:
            attempts[entry.task_key].append(entry.id)
        for key in absent:
            known[key] = _successor(outlines[key].steps.split(), map(catalog.source.row, attempts[task_key_in(key)]))
    return catalog.aliases | {key: alias for key in keys if (alias := known.get(key))}


def rows_by_key(catalog: Catalog, keys: set[str]) -> dict[str, list[str]]:
    known = _known_rows.setdefault(catalog, {})
    if new := keys.difference(known):
        found = catalog.rows_with_keys(new)
        known.update({key: found.get(key, []) for key in new})
    return {key: known[key] for key in keys}


def lost_verdicts(catalog: Catalog, log: list[Verdict]) -> list[Verdict]:
    """Those that were given on this dataset, by their task or their folder, and whose steps are no longer in it."""
    rows, source = rows_by_key(catalog, {verdict.key for verdict in log}), catalog.source
    if not (unplaced := [verdict for verdict in log if not rows[verdict.key]]):
        return []
    tasks = {row.task_key for row in catalog.rows}
    given_here = {key for key, outline in VerdictStore().outlines().items() if outline.folder == source.root}
    return [
        verdict
        for verdict in unplaced
        if (verdict.key in given_here or task_key_in(verdict.key) in tasks)
        and (source.is_whole or config_of(verdict.row) in source.configs)
    ]


def lost_notice(count: int) -> str:
    return (
        f"Verdicts that no longer apply, because their steps were edited or removed: {count:,}. "
        '`webtraj review export` writes them with "lost": true.'
    )


def _outlines_of(catalog: Catalog, keys: set[str]) -> dict[str, Outline]:
    """Of the rows that are here. A former key's lists the steps by their former numbers."""
    present = {key: catalog.aliases[key].key if key in catalog.aliases else key for key in keys}
    rows, outlines = rows_by_key(catalog, set(present.values())), {}
    for key in (key for key in keys if rows[present[key]]):
        digests = step_digests(catalog.source.row(rows[present[key]][0]))
        numbers = catalog.aliases[key].steps if key in catalog.aliases else range(len(digests))
        outlines[key] = Outline(" ".join(digests[number] for number in numbers), catalog.source.root)
    return outlines


def _successor(former: list[str], rows: Iterable[Row]) -> Alias | None:
    """The one row that has kept the most of these steps. In a tie we do not guess."""
    by_count: defaultdict[int, dict[str, Alias]] = defaultdict(dict)
    for row in rows:
        numbers = _renumbered(former, step_digests(row))
        if count := len(numbers) - numbers.count(_GONE):
            key = content_key(row)
            by_count[count][key] = Alias(key, numbers)
    best = list(by_count[max(by_count, default=0)].values())
    return best[0] if len(best) == 1 else None


def _renumbered(former: list[str], present: list[str]) -> list[int]:
    """Steps that read alike are told apart by their order or, if one of them was edited, by their numbers."""
    places: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, digests in enumerate((former, present)):
        for number, digest in enumerate(digests):
            places[digest][side].append(number)
    numbers: dict[int, int] = {}
    for before, now in places.values():
        if len(before) == len(now):
            numbers.update(zip(before, now, strict=True))
        elif len(former) == len(present):
            numbers.update({number: number for number in set(before) & set(now)})
    return [numbers.get(number, _GONE) for number in range(len(former))]
