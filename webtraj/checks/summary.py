"""The findings as a short text: each check's count, with a few examples."""

from collections import Counter

from webtraj.checks.findings import CHECKS, Finding, by_check
from webtraj.terminal import printable

_EXAMPLES = 3


def totals_line(findings: list[Finding]) -> str:
    counts = Counter[str](found.level for found in findings)
    totals = (f"{counts[level]:,} {level}{'s' * (counts[level] != 1)}" for level in ("error", "warning", "note"))
    return f"{len(CHECKS)} checks: {', '.join(totals)}."


def summary_text(findings: list[Finding]) -> str:
    lines = []
    for name, group in by_check(findings).items():
        lines.append(f"{CHECKS[name].level}: {name} ({len(group):,}). {CHECKS[name].meaning}")
        lines += [printable(f"  {place_of(found)}: {found.message}") for found in group[:_EXAMPLES]]
        lines += [f"  and {len(group) - _EXAMPLES:,} more", ""] if len(group) > _EXAMPLES else [""]
    lines.append(totals_line(findings))
    if findings:
        lines.append("--json lists them all, and the viewer's Findings page opens each at its step.")
    return "\n".join(lines)


def place_of(found: Finding) -> str:
    return (found.row or "dataset") + ("" if found.step is None else f" step {found.step}")
