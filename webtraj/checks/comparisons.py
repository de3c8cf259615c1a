"""Checks that compare rows: system prompts that differ from their side's usual one, and duplicates."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import xxhash
from msgspec import Struct

from webtraj.checks.findings import Finding, as_json, finding
from webtraj.records.keys import content_key
from webtraj.records.model import Row, Side
from webtraj.records.prompts import system_prompt
from webtraj.storage.source import Source

# The harness writes the date with a line break on each side, and none of the three when it has no date.
_DATE_LINE = re.compile(r"(?:\r?\n)?Today is:[^\r\n]*(?:\r?\n)?")
_EXCERPT = 40


class PromptUse(Struct, array_like=True, gc=False):
    row: str
    side: Side
    digest: str  # of the undated prompt


def undated_prompt(row: Row) -> str:
    prompt = system_prompt(row) or ""
    return prompt[: date.start()] + prompt[date.end() :] if (date := _date_line(prompt)) else prompt


def _date_line(prompt: str) -> re.Match[str] | None:
    start = prompt.find("Today is:")  # many times as fast as the pattern, which has no fixed start
    return None if start < 0 else _DATE_LINE.search(prompt, max(start - 2, 0))


def prompt_findings(source: Source, uses: Iterable[PromptUse]) -> Iterator[Finding]:
    sides: defaultdict[Side, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for use in uses:
        sides[use.side][use.digest].append(use.row)
    for side, variants in sides.items():
        usual, *others = sorted(variants.values(), key=len, reverse=True)
        expected = undated_prompt(source.row(usual[0]))
        for rows in others:
            difference = _difference(source.row(rows[0]), expected)
            message = f"Its system prompt is not the usual one of side {side}, as in {usual[0]}: {difference}."
            yield from (finding("system_prompt_differs", row, None, message) for row in rows)


def _difference(row: Row, expected: str) -> str:
    prompt = undated_prompt(row)
    differing = (at for at, (one, other) in enumerate(zip(prompt, expected, strict=False)) if one != other)
    start = next(differing, min(len(prompt), len(expected)))
    found, wanted = (as_json(text[start : start + _EXCERPT]) for text in (prompt, expected))
    line = prompt.count("\n", 0, start) + 1
    if (date := _date_line(system_prompt(row) or "")) and date.start() <= start:
        line += date[0].count("\n")
    return f"line {line} has {found} in place of {wanted}"


def quick_digest(row: Row) -> int:
    """A cheap hash that duplicates share, so that only colliding rows need their content keys compared."""
    return xxhash.xxh3_64_intdigest("".join([row.task_key, *[step.arguments for step in row.steps]]).encode())


def duplicate_findings(source: Source, digests: Mapping[str, int]) -> Iterator[Finding]:
    alike = defaultdict(list)
    for row, digest in digests.items():
        alike[digest].append(row)
    for rows in alike.values():
        firsts: dict[str, str] = {}
        for row in rows if len(rows) > 1 else []:
            if (first := firsts.setdefault(content_key(source.row(row)), row)) != row:
                yield finding("duplicate_row", row, None, f"It has the same messages and images as {first}.")
