"""Finds rows with the same content, whatever their flags and their other keys."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import xxhash

from webtraj.checks.findings import Finding, finding
from webtraj.records.keys import content_key
from webtraj.records.model import Row
from webtraj.storage.source import Source


def outline_of(row: Row) -> int:
    """Equal for duplicates and seldom for others, at a fraction of the content key's cost."""
    return xxhash.xxh3_64_intdigest("".join([row.task_key, *[step.arguments for step in row.steps]]).encode())


def duplicate_findings(source: Source, outlines: Mapping[str, int]) -> Iterator[Finding]:
    alike = defaultdict(list)
    for row, outline in outlines.items():
        alike[outline].append(row)
    for rows in alike.values():
        firsts: dict[str, str] = {}
        for row in rows if len(rows) > 1 else []:
            if (first := firsts.setdefault(content_key(source.row(row)), row)) != row:
                yield finding("duplicate_row", row, None, f"It has the same messages and images as {first}.")
