"""Runs one function over many pieces of work, on several cores, behind one progress bar."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from tqdm import tqdm

if sys.platform == "linux":
    from multiprocessing.context import ForkContext as Context
    from multiprocessing.context import ForkProcess as Process
else:
    from multiprocessing.context import SpawnContext as Context
    from multiprocessing.context import SpawnProcess as Process

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_DEFAULT_WORKERS = 8
_work: Callable[[Any], Any]  # of this process, if it is a worker
_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def progress_bar(label: str, total: float | None, unit: str = "B") -> "tqdm[Any]":
    """A bar on standard error that appears only if the work takes a noticeable time."""
    return tqdm(desc=label, total=total, unit=unit, unit_scale=unit == "B", delay=0.5, leave=False)


def batch_by_size(items: Iterable[Item], limit: int, size: Callable[[Item], int] = lambda _: 1) -> list[list[Item]]:
    """In order. A batch ends with the item that brings its size to `limit`."""
    batches: list[list[Item]] = []
    filled = limit
    for item in items:
        if filled >= limit:
            batches.append([])
            filled = 0
        batches[-1].append(item)
        filled += size(item)
    return batches


def default_workers() -> int:
    """Several only where processes can be forked: spawned ones would run the user's script again."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 1
    return min(len(os.sched_getaffinity(0)), MAX_DEFAULT_WORKERS)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int | None = None
) -> Iterator[Result]:
    """Yields the results in order, keeping only a few ahead of the caller.

    Forked workers inherit `function`, so with the default `workers` it may be a closure, and hold what is slow to load.
    """
    workers = min(workers or default_workers(), len(items))
    if workers <= 1:
        yield from map(function, items)
        return
    pool = ProcessPoolExecutor(workers, _WorkerContext(), initializer=_start_worker, initargs=(function,))
    pending: deque[Future[Result]] = deque()
    try:
        with _interrupts_deferred():
            pending.append(pool.submit(_work_on, items[0]))  # which starts the workers
        for item in items[1:]:
            pending.append(pool.submit(_work_on, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class _Worker(Process):
    def terminate(self) -> None:
        """A broken pool ends its other workers with this, and ours ignore SIGTERM."""
        self.kill()


class _WorkerContext(Context):
    Process = _Worker


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Python swallows a Ctrl-C that lands in a fork's handlers, and the work would then run on."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    arrived: list[int] = []
    handlers = {number: handler for number in _STOP_SIGNALS if callable(handler := signal.getsignal(number))}
    for number in handlers:
        signal.signal(number, lambda number, _: arrived.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for arrival in arrived:
        signal.raise_signal(arrival)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _work
    _work = function
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # as in a DataLoader's worker: the parent's thread pool would hang here
    _follow_parent()


def _work_on(item: Any) -> Any:
    return _work(item)


def _follow_parent() -> None:
    """Leaves signals to the parent, and dies with it: an orphan would hold its locks and ports for ever.

    A scheduler signals every process of a job, and a worker that died amid a reply would hang its pool.
    """
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
