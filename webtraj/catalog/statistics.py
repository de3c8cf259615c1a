"""The counts of each config, as records and as the tables that show them."""

from collections import Counter

import numpy as np
from msgspec import Struct

from webtraj.catalog.filters import UNPARSED
from webtraj.catalog.scan import STEP_FIELDS, FileScan, step_matrix
from webtraj.catalog.tables import Catalog
from webtraj.terminal import aligned

Table = list[list[str]]  # lines of cells, the header first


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
    coordinates = matrix[num_points > 0, STEP_FIELDS.index("x") :]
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


def _totals_line(name: str, parts: list[Statistics]) -> list[str]:
    def total(count: str) -> int:
        return sum(getattr(part, count) for part in parts)

    size = total("bytes")
    return [
        name,
        *(f"{total(count):,}" for count in ("rows", "episodes", "steps")),
        *(f"{total(count):,} ({total(count) / max(total('steps'), 1):.1%})" for count in ("masked", "switch_steps")),
        *(f"{total(count):,}" for count in ("image_refs", "images")),
        f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB",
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
