"""Key press to painted step, beside a Streamlit page that reruns for each step."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.measure import Result, Run
from tests.support.viewer import chromium, free_port, running_server, running_viewer, watched_page
from webtraj.catalog.tables import open_catalog

PRESSES = 20
PEER = Path(__file__).parents[1] / "rerun_replay.py"

# From the key event to the end of the first frame in which `shown()` is new and its screenshot has loaded.
STOPWATCH = """([selector, attribute]) => {
  const shown = () => document.querySelector(selector)?.getAttribute(attribute);
  const before = shown();
  window.painted = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
    const check = () => shown() && shown() !== before && document.querySelector(selector).complete
      ? setTimeout(() => done(performance.now() - timeStamp))
      : requestAnimationFrame(check);
    requestAnimationFrame(check);
  }, { once: true, capture: true }));
}"""


def run(data: Path) -> Iterator[Result]:
    if not (data / "operation.jsonl").exists():
        return
    row = max(open_catalog(data, "operation").rows, key=lambda row: row.num_steps)
    presses, port = min(PRESSES, row.num_steps - 1), free_port()
    settings = ["--server.port", port, "--server.address=127.0.0.1", "--server.headless=true"]
    settings += ["--browser.gatherUsageStats=false", "--server.fileWatcherType=none"]
    peer = [sys.executable, "-m", "streamlit", "run", PEER, *settings, "--", data, row.id]
    with chromium() as browser:
        with running_viewer(data) as viewer, watched_page(browser) as page:
            ours = _median_press(page, f"{viewer.url}/?row={row.id}", "[data-testid=screenshot]", presses)
        with running_server(peer, port) as viewer, watched_page(browser) as page:
            theirs = _median_press(page, viewer.url, "[data-testid=stImage] img", presses)
    yield Result("Key press to painted step", "A Streamlit rerun for each step", ours, theirs, 8)


def _median_press(page: Page, url: str, screenshot: str, presses: int) -> Run:
    page.goto(url)
    page.wait_for_selector(screenshot)
    page.wait_for_timeout(2000)
    times = []
    for _ in range(presses):
        page.evaluate(STOPWATCH, [screenshot, "src"])
        page.keyboard.press("ArrowRight")
        times.append(page.evaluate("window.painted") / 1000)
        page.wait_for_timeout(400)
    return Run(statistics.median(times))
