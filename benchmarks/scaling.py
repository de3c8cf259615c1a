"""Times every feature on datasets of several sizes: `python -m benchmarks.scaling DATA ... [--only pages]`.

The steps run once each, in order and from empty caches, as a new user would meet them.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil
from playwright.sync_api import Page

from benchmarks.measure import Run, peak_memory, scratch, scratch_folder, timed, timeout_seconds
from tests.support.viewer import chromium, running_viewer, watched_page

# OUT is a new path each time.
COMMANDS = [
    "stats DATA",
    "stats DATA --json",
    "check DATA",
    "prepare DATA --out OUT",
    "export DATA OUT --format ms-swift --config search",
    "export DATA OUT --format parquet --config hybrid",
    "export DATA OUT --format webdataset --config hybrid",
    "export DATA OUT --format jsonl --config hybrid --where max_masked_share=0.1",
    "export DATA OUT --format llama-factory --config hybrid",
    "export DATA OUT --format ms-swift --one-per-task --keep-images 3 --mix hybrid=0.4 --dry-run",
    "share DATA hybrid/3 OUT.html",
    "share DATA hybrid/3 OUT.gif",
    "review suspects DATA --config hybrid",
    "review import DATA VERDICTS",
    "review report DATA",
    "review disputes DATA",
    "review apply DATA OUT --mask repeat_trained",
    "predict DATA --model m --limit 100 --dry-run",
    "index DATA --out OUT",
]
SCRIPTS = {
    "`load_dataset`": "load_dataset(DATA)",
    "`load_dataset` again, and `filter`": "load_dataset(DATA).filter(lambda row: row['num_masked'])",
    "Stream every row, shuffled": "for _ in load_dataset(DATA, streaming=True, order='shuffled')['train']: pass",
    "Stream hybrid in tar order": "for _ in load_dataset(DATA, 'hybrid', streaming=True, order='tar')['train']: pass",
    "`filter_episodes`": "webtraj.filter_episodes(load_dataset(DATA, split='train'), 'ends_with=answer')",
    "`steps_table`": "webtraj.steps_table(DATA)",
    "`contact_sheet`": "webtraj.contact_sheet(DATA, where='masked=true', sort='shuffled')",
    "`star`, and its filter": "webtraj.star(DATA, 'hybrid/0'); webtraj.episodes_table(DATA, where='starred=true')",
    "An episode in a notebook": "webtraj.episode(DATA, 'hybrid/3')._repr_html_()",
}
ENTRY, STEP = "[data-testid=entry]", "[data-testid=action]"
# What to wait for once each is opened. Its pictures are waited for too.
PAGES = {
    "Replay": ("?row=operation/0", STEP),
    "Overview": ("overview", ".mark-rect"),
    "Browse": ("browse", ENTRY),
    "Contact sheet": ("browse?view=sheet", ENTRY),
    "First search": ("browse?text=e", "[aria-busy=false]"),
    "Another search": ("browse?text=nowhere+in+it", "[aria-busy=false]"),
    "Transcript": ("transcript?row=search/0", STEP),
    "Transcript, trained or context": ("transcript?row=search/0&view=training", "[data-testid=trained]"),
    "Repeated tasks": ("compare", ".wt-tasks > *"),
    "Compare": ("compare?a=hybrid/0&b=operation/0", STEP),
    "Findings": ("findings", ".stMain h3"),
    "Review": ("review", STEP),
    "Suspects queue": ("review?queue=suspects", STEP),
    "Browse, suspects first": ("browse?view=steps&sort=suspects", ENTRY),
    "Disputes": ("review?view=Disputes", "[data-testid=disputes] a"),
    "Report": ("review?view=Report", "[data-testid=report]"),
}
# Checked at every frame. `wait_for_selector` pauses for up to half a second.
_IS_SHOWN = "(it) => document.querySelector(it) && [...document.images].every((i) => i.complete || i.loading == 'lazy')"


def main() -> None:
    parts = {"commands": _commands, "scripts": _scripts, "pages": _pages}
    parser = argparse.ArgumentParser(description="Times every feature on datasets of several sizes.")
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    cells = defaultdict(list)
    for data in options.data:
        with scratch():
            for work, run in (step for name in options.only for step in parts[name](data.resolve())):
                cells[work].append(f"{run.seconds:.1f} s, {run.peak_mb:.0f} MB")
                print(work, cells[work][-1], file=sys.stderr)
    sizes = [f"{sum(path.stat().st_size for path in data.iterdir()) / 1e9:.2g} GB" for data in options.data]
    for line in (["Work", *sizes], ["---", *["--:"] * len(sizes)], *([work, *runs] for work, runs in cells.items())):
        print(f"| {' | '.join(line)} |")


def _commands(data: Path) -> Iterator[tuple[str, Run]]:
    out = scratch_folder() / "out"
    names = {"DATA": data, "VERDICTS": _verdicts("a", False)}
    names |= {f"OUT{ending}": out / f"new{ending}" for ending in ("", ".html", ".gif")}
    for command in COMMANDS:
        out.mkdir()
        yield f"`webtraj {command}`", _process("-m", "webtraj", *(names.get(word, word) for word in command.split()))
        shutil.rmtree(out)


def _verdicts(reviewer: str, should_train: bool) -> Path:
    path, said = scratch_folder() / f"{reviewer}.jsonl", {"step": 0, "reviewer": reviewer, "should_train": should_train}
    path.write_text("\n".join(json.dumps({"row": f"search/{row}", **said}) for row in range(50)))
    return path


def _scripts(data: Path) -> Iterator[tuple[str, Run]]:
    for work, code in SCRIPTS.items():
        yield work, _process("-c", f"import webtraj\nfrom hf_loader import load_dataset\nDATA = {str(data)!r}\n{code}")


def _pages(data: Path) -> Iterator[tuple[str, Run]]:
    with running_viewer(data) as viewer, chromium() as browser, watched_page(browser) as page:

        def measured(work: Callable[[], object]) -> Run:
            with peak_memory(psutil.Process(viewer.process.pid)) as peak:
                return Run(timed(work).seconds, peak())

        def visit(path: str, selector: str) -> None:
            page.goto(f"{viewer.url}/{path}")
            page.wait_for_function(_IS_SHOWN, arg=selector)

        page.set_default_timeout(timeout_seconds * 1000)
        page.add_init_script("localStorage.setItem('webtraj-reviewer', 'benchmark')")
        for work, target in PAGES.items():
            if work == "Disputes":
                for verdicts in (_verdicts("b", False), _verdicts("c", True)):
                    _process("-m", "webtraj", "review", "import", data, verdicts)
            yield f"Page: {work}", measured(partial(visit, *target))
        visit("?row=hybrid/3", "[data-testid=evidence]")
        for kind in ("html", "gif", "png"):
            yield f"Page: Share as .{kind}", measured(partial(_share, page, kind))
        visit("?row=search/0", "[data-testid=evidence]")
        yield "Page: Star an episode", measured(partial(_star, page))
        yield "Page: Browse, starred", measured(partial(visit, "browse?starred=true", ENTRY))


def _share(page: Page, kind: str) -> None:
    page.get_by_role("button", name="Share").click()
    with page.expect_download():
        page.get_by_role("button", name=f"(.{kind})").click()


def _star(page: Page) -> None:
    page.keyboard.press("*")
    page.wait_for_function(_IS_SHOWN, arg=".wt-star[aria-pressed=true]")


def _process(*arguments: object) -> Run:
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    with peak_memory(process) as peak:
        run = timed(process.wait)
    if process.returncode:
        sys.exit(f"{arguments} failed")
    return Run(run.seconds, peak())


if __name__ == "__main__":
    main()
