"""A result as a list of row ids, or as CSV that is safe to open in a spreadsheet."""

import codecs
import csv
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from webtraj.catalog.frame import steps_frame
from webtraj.catalog.results import Result

_BATCH = 20_000
# What a spreadsheet would take for a formula, a number or a date.
_NOT_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]|[\d\s.,:/%eE+-]*\d%?\Z")


def row_ids(result: Result) -> list[str]:
    """Of the rows that hold the steps, or of all the episodes' rows, each once."""
    catalog, chosen = result.catalog, result.steps()
    if result.unit == "episodes":
        rows = [row for episode in catalog.steps.episode[chosen].tolist() for row in catalog.episodes[episode].rows]
    else:
        rows = pd.unique(catalog.steps.row[chosen]).tolist()
    return [catalog.rows[row].id for row in rows]


def csv_pieces(result: Result) -> Iterator[bytes]:
    """One line for each entry. Without the leading mark, Excel would garble Chinese and Korean."""
    yield codecs.BOM_UTF8
    tasks = np.array([row.task for row in result.catalog.rows], object)
    for start in range(0, max(len(result), 1), _BATCH):
        frame = _frame(result, start, start + _BATCH)
        frame["task"] = tasks[result.catalog.steps.row[result.steps(start, start + _BATCH)]]
        for name in frame.select_dtypes(["object", "string"]):
            frame[name] = frame[name].map({text: spreadsheet_text(text) for text in frame[name].dropna().unique()})
        yield frame.to_csv(index=False, header=not start, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\r\n").encode()


def spreadsheet_text(text: str) -> str:
    return f"'{text}" if _NOT_TEXT.match(text) else text


def _frame(result: Result, start: int, stop: int) -> pd.DataFrame:
    catalog, chosen = result.catalog, result.steps(start, stop)
    frame = steps_frame(catalog, chosen).drop(columns="task_key")
    if result.unit == "steps":
        return frame
    numbers, totals = catalog.steps.episode[chosen], catalog.episode_totals
    rows = [" ".join(catalog.rows[row].id for row in catalog.episodes[number].rows) for number in numbers]
    return frame[["episode", "source"]].assign(
        rows=np.array(rows, object),
        steps=totals.steps[numbers],
        masked=totals.masked[numbers],
        switches=totals.switches[numbers],
        matching_steps=result.counts[start:stop],
        first_match_row=frame["row"],
        first_match_step=frame["step"],
    )
