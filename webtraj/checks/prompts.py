"""Finds system prompts that differ from their side's usual one. Inference would never send those."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from webtraj.checks.findings import Finding, finding, spelled
from webtraj.records.model import Row, Side
from webtraj.records.tools import system_prompt
from webtraj.storage.source import Source

_DATE_LINE = re.compile(r"Today is:[^\r\n]*")
_EXCERPT = 40


class PromptUse(Struct, array_like=True, gc=False):
    row: str
    side: Side
    digest: str  # of the undated prompt


def undated_prompt(row: Row) -> str:
    return _DATE_LINE.sub("Today is:", system_prompt(row) or "", count=1)


def prompt_findings(source: Source, uses: Iterable[PromptUse]) -> Iterator[Finding]:
    sides: defaultdict[Side, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for use in uses:
        sides[use.side][use.digest].append(use.row)
    for side, variants in sides.items():
        usual, *others = sorted(variants.values(), key=len, reverse=True)
        expected = undated_prompt(source.row(usual[0]))
        for rows in others:
            difference = _difference(undated_prompt(source.row(rows[0])), expected)
            message = f"Its system prompt is not the usual one of side {side}, as in {usual[0]}: {difference}."
            yield from (finding("system_prompt_differs", row, None, message) for row in rows)


def _difference(prompt: str, expected: str) -> str:
    differing = (at for at, (one, other) in enumerate(zip(prompt, expected, strict=False)) if one != other)
    start = next(differing, min(len(prompt), len(expected)))
    found, wanted = (spelled(text[start : start + _EXCERPT]) for text in (prompt, expected))
    line = prompt.count("\n", 0, start) + 1
    return f"line {line} has {found} in place of {wanted}"
