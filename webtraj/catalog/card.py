"""Compares the published dataset's counts with its card's, so that a broken download is noticed."""

import re
from pathlib import Path

from webtraj.catalog.statistics import Statistics

# A folder, a repository on the Hub, or its snapshot in the Hub's download cache.
_PUBLISHED_ROOT = re.compile(r"(?:[/\\]|--)hybrid-web-agent-train-v2(?:@\w+|[/\\]snapshots[/\\]\w+)?$")
_COLUMNS = ("rows", "steps", "masked", "switch_steps", "image_refs", "images", "coordinate_fields")
CARD = {
    "search": dict(zip(_COLUMNS, (10_012, 504_214, 36_694, 0, 0, 0, 0), strict=True)),
    "operation": dict(zip(_COLUMNS, (3_343, 55_374, 8_381, 0, 55_361, 55_361, 70_628), strict=True)),
    "hybrid": dict(zip(_COLUMNS, (4_145, 51_095, 3_288, 2_573, 51_794, 33_060, 34_922), strict=True)),
}


def card_report(root: str, counts: dict[str, Statistics]) -> str | None:
    """None for any dataset but the published one."""
    if not _is_published(root, counts):
        return None
    lines = [f"  {config}.jsonl is missing" for config in CARD if _is_missing(root, config, counts)]
    lines += [
        f"  {config} {column}: {found:,} here, {expected:,} on the card ({found - expected:+,})"
        for config, statistics in counts.items()
        for column, expected in CARD.get(config, {}).items()
        if (found := getattr(statistics, column)) != expected
    ]
    if not lines:
        return "These counts match the dataset's card."
    return "\n".join(["These differ from the dataset's card. Unless you changed them, download them again.", *lines])


def _is_published(root: str, counts: dict[str, Statistics]) -> bool:
    """The folder has its name, or was renamed and has a file with just the card's number of steps."""
    known = [config for config in counts if config in CARD]
    is_named = bool(_PUBLISHED_ROOT.search(root))
    return any(is_named or counts[config].steps == CARD[config]["steps"] for config in known)


def _is_missing(root: str, config: str, counts: dict[str, Statistics]) -> bool:
    """A config that was not counted may only not have been asked for."""
    return config not in counts and Path(root).is_dir() and not Path(root, f"{config}.jsonl").exists()
