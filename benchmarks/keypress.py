"""Times a key press in a page, up to the frame that shows its result."""

import statistics

from playwright.sync_api import Page

from benchmarks.measure import Run

_PAUSE_MILLISECONDS = 300
# The watched element has changed when it is another one or has another `src`. An image must have loaded too.
_STOPWATCH = """(selector) => {
  const find = () => document.querySelector(selector);
  const [old, oldSource] = [find(), find().src];
  const isNew = (element) => element && (element !== old || element.src !== oldSource) && element.complete !== false;
  window.painted = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
    const stop = () => done(performance.now() - timeStamp);
    const look = () => (isNew(find()) ? setTimeout(stop) : requestAnimationFrame(look));
    requestAnimationFrame(look);
  }, { once: true, capture: true }));
}"""


def median_press(page: Page, key: str, watched: str, presses: int) -> Run:
    page.wait_for_selector(watched, timeout=300_000)
    times = []
    for _ in range(presses):
        page.wait_for_timeout(_PAUSE_MILLISECONDS)
        page.evaluate(_STOPWATCH, watched)
        page.keyboard.press(key)
        times.append(page.evaluate("window.painted") / 1000)
    return Run(statistics.median(times))
