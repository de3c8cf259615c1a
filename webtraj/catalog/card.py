"""Compares the published dataset's counts with its card's, so that a broken download is noticed."""

from pathlib import Path

from webtraj.catalog.statistics import Statistics

PUBLISHED_NAME = "hybrid-web-agent-train-v2"
_COLUMNS = ("rows", "steps", "masked", "switch_steps", "image_refs", "images", "coordinate_fields")
CARD = {
    "search": dict(zip(_COLUMNS, (10_012, 504_214, 36_694, 0, 0, 0, 0), strict=True)),
    "operation": dict(zip(_COLUMNS, (3_343, 55_374, 8_381, 0, 55_361, 55_361, 70_628), strict=True)),
    "hybrid": dict(zip(_COLUMNS, (4_145, 51_095, 3_288, 2_573, 51_794, 33_060, 34_922), strict=True)),
}


def card_report(root: Path, counts: dict[str, Statistics]) -> str | None:
    """None for any dataset but the published one."""
    if not _is_published(root, counts):
        return None
    lines = [f"  {config}.jsonl is missing" for config in CARD if not _is_there(root, config, counts)]
    lines += [
        f"  {config} {column}: {found:,} here, {expected:,} on the card ({found - expected:+,})"
        for config, statistics in counts.items()
        for column, expected in CARD.get(config, {}).items()
        if (found := getattr(statistics, column)) != expected
    ]
    if not lines:
        return "These counts match the dataset's card."
    return "\n".join(["These differ from the dataset's card. Unless you changed them, download them again.", *lines])


def _is_published(root: Path, counts: dict[str, Statistics]) -> bool:
    """The folder has its name, or was renamed and has a file with just the card's number of steps."""
    known = [config for config in counts if config in CARD]
    folder = root.parent.parent if root.parent.name == "snapshots" else root  # as in the Hub's download cache
    is_named = folder.name.rpartition("--")[2] == PUBLISHED_NAME
    return any(is_named or counts[config].steps == CARD[config]["steps"] for config in known)


def _is_there(root: Path, config: str, counts: dict[str, Statistics]) -> bool:
    return config in counts or (root / f"{config}.jsonl").exists()
