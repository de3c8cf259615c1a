"""The counts of each config, the tables that show them, and their comparison with the dataset's card."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
from msgspec import Struct

from webtraj.catalog.filters import UNPARSED
from webtraj.catalog.scan import STEP_FIELDS, FileScan, step_matrix
from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.storage.source import Configs, Data
from webtraj.terminal import aligned

Table = list[list[str]]  # lines of cells, the header first

# A folder, a repository on the Hub, or its snapshot in the Hub's download cache.
_PUBLISHED_ROOT = re.compile(r"(?:[/\\]|--)hybrid-web-agent-train-v2(?:@\w+|[/\\]snapshots[/\\]\w+)?$")
_COLUMNS = ("rows", "steps", "masked", "switch_steps", "image_refs", "images", "coordinate_fields")
CARD = {
    "search": dict(zip(_COLUMNS, (10_012, 504_214, 36_694, 0, 0, 0, 0), strict=True)),
    "operation": dict(zip(_COLUMNS, (3_343, 55_374, 8_381, 0, 55_361, 55_361, 70_628), strict=True)),
    "hybrid": dict(zip(_COLUMNS, (4_145, 51_095, 3_288, 2_573, 51_794, 33_060, 34_922), strict=True)),
}


class Statistics(Struct):
    rows: int
    episodes: int
    steps: int
    masked: int
    switch_steps: int
    image_refs: int
    images: int  # distinct ones
    coordinate_fields: int
    coordinate_min: int | None
    coordinate_max: int | None
    bytes: int
    actions: dict[str, int]  # the commonest first


def stats(data: Data, config: Configs = None) -> dict[str, Statistics]:
    """Counts rows, episodes, steps, masks and actions, for each config.

    Args:
        data: The dataset.
        config: One config instead of all.
    """
    return statistics_of(open_catalog(data, config).require_whole())


def statistics_of(catalog: Catalog) -> dict[str, Statistics]:
    return {file.config: _statistics(catalog.scans[file.config], file.size) for file in catalog.source.files}


def totals_table(counts: dict[str, Statistics]) -> Table:
    """The card's table. Under several configs, the last line is their total."""
    header = ["Config", "Rows", "Episodes", "Steps", "Masked", "Switches", "Image refs", "Images", "Size"]
    lines = [_totals_line(config, [statistics]) for config, statistics in counts.items()]
    return [header, *lines, *([_totals_line("total", list(counts.values()))] if len(counts) > 1 else [])]


def statistics_text(counts: dict[str, Statistics]) -> str:
    return "\n\n".join(aligned(table(counts)) for table in (totals_table, _actions_table, _coordinates_table))


def _statistics(scan: FileScan, size: int) -> Statistics:
    matrix = step_matrix(scan.steps)
    num_points = matrix[:, STEP_FIELDS.index("num_points")]
    coordinates = matrix[num_points > 0, STEP_FIELDS.index("x") : STEP_FIELDS.index("to_y") + 1]
    actions: Counter[str] = Counter()
    for action, count in zip(scan.actions, np.bincount(matrix[:, 0]).tolist(), strict=True):
        actions[action or UNPARSED] += count
    return Statistics(
        rows=len(scan.rows),
        episodes=len(scan.chains),
        steps=len(matrix),
        masked=sum(row.num_masked for row in scan.rows),
        switch_steps=sum(row.num_switches for row in scan.rows),
        image_refs=sum(row.num_images for row in scan.rows),
        images=scan.num_distinct_images,
        coordinate_fields=2 * int(num_points.sum()),
        coordinate_min=int(coordinates.min()) if coordinates.size else None,
        coordinate_max=int(coordinates.max()) if coordinates.size else None,
        bytes=size,
        actions=dict(sorted(actions.items(), key=lambda item: (-item[1], item[0]))),
    )


def _totals_line(name: str, configs: list[Statistics]) -> list[str]:
    def total(count: str) -> int:
        return sum(getattr(config, count) for config in configs)

    size = total("bytes")
    return [
        name,
        *(f"{total(count):,}" for count in ("rows", "episodes", "steps")),
        *(f"{total(count):,} ({total(count) / max(total('steps'), 1):.1%})" for count in ("masked", "switch_steps")),
        *(f"{total(count):,}" for count in ("image_refs", "images")),
        f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB",
    ]


def _actions_table(counts: dict[str, Statistics]) -> Table:
    totals = sum((Counter(statistics.actions) for statistics in counts.values()), Counter[str]())
    lines = [
        [action, *(f"{statistics.actions.get(action, 0):,}" for statistics in counts.values())]
        for action, _ in totals.most_common()
    ]
    return [["Action", *counts], *lines]


def _coordinates_table(counts: dict[str, Statistics]) -> Table:
    def extent(of: Statistics) -> str:
        return f"{of.coordinate_min} to {of.coordinate_max}" if of.coordinate_fields else "-"

    lines = [[config, f"{of.coordinate_fields:,}", extent(of)] for config, of in counts.items()]
    return [["Config", "Coordinate fields", "Range"], *lines]


def card_report(root: str, counts: dict[str, Statistics]) -> str | None:
    """Compares with the card, so that a broken download is noticed. None for any dataset but the published one."""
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
