"""From launch to the first screenshot, with empty caches and the dataset out of the page cache."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser

import webtraj
from benchmarks.measure import Result, Run, evict, in_turns, scratch
from benchmarks.suites.browse import EMPTY_APP, empty_app, first_page
from tests.support.viewer import chromium, running_viewer


def run(data: Path) -> Iterator[Result]:
    rows = webtraj.open(data).file("hybrid").rows()
    row, step = next((row.id, at) for row in rows for at, step in enumerate(row.steps) if step.image is not None)
    with scratch() as folder, chromium() as browser:
        (folder / "empty.py").write_text(EMPTY_APP)
        ours, theirs = in_turns(
            partial(_cold_start, browser, data, f"?row={row}&step={step}"),
            partial(first_page, browser, partial(empty_app, folder / "empty.py"), "", '[data-testid="stText"]'),
        )
    yield Result("From launch to the first screenshot, all cold", "empty app", ours, theirs, 0.5)


def _cold_start(browser: Browser, data: Path, query: str) -> Run:
    for path in filter(Path.is_file, data.iterdir()):
        evict(path)
    with scratch():
        return first_page(browser, partial(running_viewer, data), query, '[data-testid="screenshot"]')
