"""Finds the steps that hold a text."""

import numpy as np

from webtraj.catalog.tables import Catalog
from webtraj.catalog.texts import text_pattern, texts_of


def steps_with_text(catalog: Catalog, text: str) -> np.ndarray:
    """One flag for each of the catalog's steps."""
    find = text_pattern(text).search
    rows = (catalog.source.row(entry.id) for entry in catalog.rows)
    return np.array(
        [
            any(map(find, (row.task, step.reasoning, step.arguments, step.observation)))
            for row in rows
            for step in texts_of(row)
        ],
        bool,
    )
