"""Deals items into runs, the units of parallel work and of output files."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")


def runs_of(items: Iterable[Item], limit: int, size: Callable[[Item], int] = lambda _: 1) -> list[list[Item]]:
    """In order. A run ends with the item that brings its size to `limit`."""
    runs: list[list[Item]] = []
    filled = limit
    for item in items:
        if filled >= limit:
            runs.append([])
            filled = 0
        runs[-1].append(item)
        filled += size(item)
    return runs
