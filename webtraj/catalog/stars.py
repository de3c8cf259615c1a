"""Starred episodes. A star names its episode by task and steps, so it follows a move, a new mask or an edited step."""

from collections import Counter, defaultdict
from functools import lru_cache

import msgspec
import numpy as np

from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.records.keys import step_digests
from webtraj.storage.database import Database, home_folder
from webtraj.storage.source import Data

# `steps` is a JSON list of the steps' digests, in playing order.
_VERSIONS = (("CREATE TABLE stars (task_key TEXT NOT NULL, steps TEXT NOT NULL, PRIMARY KEY (task_key, steps))",),)

_Star = tuple[str, str]


def stars_database() -> Database:
    return Database(home_folder() / "stars.sqlite", _VERSIONS)


def star(data: Data, row: str, starred: bool = True) -> None:
    """Stars the episode that holds a row, for the filter `starred=true`.

    Args:
        data: The dataset.
        row: The id of any of the episode's rows.
        starred: False takes the star away.
    """
    set_star(open_catalog(data), row, starred)


def set_star(catalog: Catalog, row: str, starred: bool) -> None:
    number = int(catalog.row_episodes[catalog.row_index(row)])
    task = catalog.rows[catalog.episodes[number].rows[0]].task_key
    with stars_database().writing() as connection:
        if starred:
            steps = msgspec.json.encode(_digests(catalog, number)).decode()
            connection.execute("INSERT OR IGNORE INTO stars VALUES (?, ?)", (task, steps))
            return
        stars = connection.execute("SELECT task_key, steps FROM stars WHERE task_key = ?", (task,)).fetchall()
        own = [it for it in stars if number in _episodes_under(catalog, it)]
        connection.executemany("DELETE FROM stars WHERE task_key = ? AND steps = ?", own)


def starred_episodes(catalog: Catalog) -> np.ndarray:
    """One flag for each episode."""
    flags, found = np.zeros(len(catalog.episodes), bool), _located(catalog)
    with stars_database().reading() as connection:
        for it in connection.execute("SELECT task_key, steps FROM stars"):
            if it not in found:
                found[it] = _episodes_under(catalog, it)
            flags[found[it]] = True
    return flags


def _episodes_under(catalog: Catalog, it: _Star) -> list[int]:
    """Of the episodes with its task, those most like it, if they share more than half of their steps with it."""
    task, steps = it[0], Counter(msgspec.json.decode(it[1]))
    shares = {}
    for number in _episodes_by_task(catalog).get(task, ()):
        own = Counter(_digests(catalog, number))
        shares[number] = 1 if own == steps else (own & steps).total() / max(own.total(), steps.total())
    best = max(shares.values(), default=0)
    return [number for number, share in shares.items() if share == best > 0.5]


def _digests(catalog: Catalog, episode: int) -> list[str]:
    rows = (catalog.source.row(catalog.rows[at].id) for at in catalog.episodes[episode].rows)
    return [digest for row in rows for digest in step_digests(row)]


@lru_cache(maxsize=4)
def _located(catalog: Catalog) -> dict[_Star, list[int]]:
    """Filled as stars are met."""
    return {}


@lru_cache(maxsize=4)
def _episodes_by_task(catalog: Catalog) -> dict[str, list[int]]:
    numbers = defaultdict(list)
    for number, episode in enumerate(catalog.episodes):
        numbers[catalog.rows[episode.rows[0]].task_key].append(number)
    return numbers
