"""What every benchmark shares: fresh caches, timing in turns, peak memory, and one line of result."""

import multiprocessing
import os
import re
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

repeats = 3  # of each contestant; the command line sets it
timeout_seconds = 3600.0  # for any one call in another process; the command line sets it


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float | None = None


@dataclass(frozen=True)
class Result:
    """`target` is the least that the peer's time divided by ours should be."""

    work: str
    peer: str
    ours: Run
    theirs: Run
    target: float

    def __str__(self) -> str:
        ratio = self.theirs.seconds / self.ours.seconds
        memory = "" if self.ours.peak_mb is None else f"{self.ours.peak_mb:.0f} MB"
        verdict = "met" if ratio >= self.target else "MISSED"
        return (
            f"| {self.work} | {self.peer} | {self.ours.seconds:.3g} s | {self.theirs.seconds:.3g} s "
            f"| {ratio:.2f}x | {self.target:.2g}x {verdict} | {memory} |"
        )


HEADER = "| Work | Peer | Ours | Peer's | Ratio | Target | Our peak memory |\n|---|---|---|---|---|---|---|"


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder that is also every cache, for this process's children."""
    folder = Path(tempfile.mkdtemp(prefix="webtraj-benchmark-"))
    before = dict(os.environ)
    os.environ.update(
        WEBTRAJ_CACHE=str(folder / "cache"),
        WEBTRAJ_HOME=str(folder / "home"),
        HF_DATASETS_CACHE=str(folder / "datasets"),
        HF_DATASETS_DISABLE_PROGRESS_BARS="1",
        HF_UPDATE_DOWNLOAD_COUNTS="0",
        TQDM_DISABLE="1",
    )
    try:
        yield folder
    finally:
        os.environ.clear()
        os.environ.update(before)
        shutil.rmtree(folder)


def scratch_folder() -> Path:
    """Of the `scratch` block that this process was started in."""
    return Path(os.environ["WEBTRAJ_CACHE"]).parent


def has_room(size: float, work: str) -> bool:
    """Says so when a benchmark is left out for lack of disk."""
    fits = shutil.disk_usage(tempfile.gettempdir()).free > 1.1 * size
    if not fits:
        print(f"Left out, as it needs {size / 1e9:.0f} GB of disk: {work}", file=sys.stderr)
    return fits


def evict(path: Path) -> None:
    """Drops a file from the page cache. Linux only."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def in_new_process(prepare: Callable[..., Callable[[], object]], *arguments: Any) -> Run:
    """Calls `prepare(*arguments)` in a new process with empty caches, and times the function that it returns.

    Imports and any setting up belong in `prepare`, which must be a module's own function.
    """
    with scratch(), new_process() as (process, call), peak_memory(process) as peak:
        seconds = call(_time, prepare, arguments)
    return Run(seconds, peak())


@contextmanager
def new_process() -> Iterator[tuple[psutil.Process, Callable[..., Any]]]:
    """A process, and `call(function, *arguments)` to run in it. A time-out kills it, with all that it started."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process = psutil.Process(pool.submit(os.getpid).result())

        def call(function: Callable[..., Any], *arguments: Any) -> Any:
            future = pool.submit(function, *arguments)
            if wait([future], timeout_seconds).done:
                return future.result()
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            raise TimeoutError(f"no result after {timeout_seconds:g} s")

        yield process, call


def run_suite(name: str, data: Path, temporary: str, suite_repeats: int, timeout: float) -> None:
    """Prints its results. Its temporary files go to `temporary`, which the caller removes even after a kill."""
    global repeats, timeout_seconds
    repeats, timeout_seconds, tempfile.tempdir = suite_repeats, timeout, temporary
    for path in data.glob("*.jsonl"):  # or whoever goes first would warm the page cache for the other
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
    for result in import_module(f"benchmarks.suites.{name}").run(data):
        print(result, flush=True)


def in_turns(*contestants: Callable[[], Run]) -> list[Run]:
    """Each one's median time and highest memory. They take turns, so that drift hits all alike."""
    rounds = [[contestant() for contestant in contestants] for _ in range(repeats)]
    return [
        Run(statistics.median(run.seconds for run in runs), max(run.peak_mb or 0 for run in runs) or None)
        for runs in zip(*rounds, strict=True)
    ]


def timed(work: Callable[[], object]) -> Run:
    start = time.perf_counter()
    work()
    return Run(time.perf_counter() - start)


@contextmanager
def peak_memory(process: psutil.Process) -> Iterator[Callable[[], float]]:
    """Megabytes held by a process and its children, not counting mapped files."""
    done, samples = threading.Event(), [0]

    def sample() -> None:
        while not done.is_set():
            with suppress(psutil.Error):
                samples.append(sum(map(_own_bytes, [process, *process.children(recursive=True)])))
            done.wait(0.1)

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield lambda: max(samples) / 1e6
    finally:
        done.set()
        thread.join()


def _own_bytes(process: psutil.Process) -> int:
    """Linux can count the pages that forked processes share once between them. Elsewhere this is too high."""
    if sys.platform != "linux":
        return process.memory_info().rss
    with suppress(OSError):  # it has just ended
        if found := re.search(r"Pss_Anon:\s+(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text()):
            return int(found[1]) * 1024
    return 0


def _time(prepare: Callable[..., Callable[[], object]], arguments: tuple[Any, ...]) -> float:
    return timed(prepare(*arguments)).seconds
