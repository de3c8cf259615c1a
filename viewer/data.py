"""The dataset being viewed. Everything here is derived from its files, so all sessions can share it."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import lru_cache, partial
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, Generic, TypeVar
from weakref import WeakKeyDictionary

from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.records.former_keys import Aliases
from webtraj.records.model import Row
from webtraj.review.suspects import Ranking, ranking_of
from webtraj.storage.cache import Rechecked
from webtraj.storage.datafile import DataFile
from webtraj.storage.source import Source

from .settings import settings
from .web import NotReadyError

if TYPE_CHECKING:
    from webtraj.survey import Survey

_PATIENCE_SECONDS = 0.5

Value = TypeVar("Value")
Advance = Callable[[int], object]  # is told of bytes read


class Build(Generic[Value]):
    """Work on a dataset's rows that runs in the background."""

    def __init__(self, source: Source, work: Callable[[Advance], Value]) -> None:
        self._total, self._read = sum(file.size for file in source.files), 0
        self._future: Future[Value] = Future()
        Thread(target=self._run, args=[work], daemon=True).start()

    @property
    def progress(self) -> float:
        return min(self._read / max(self._total, 1), 1)

    @property
    def failed(self) -> bool:
        return self._future.done() and self._future.exception() is not None

    def result(self) -> Value:
        return self._future.result()

    def wait(self, seconds: float) -> Value | None:
        """None if it is not ready by then."""
        return self.result() if wait([self._future], seconds).done else None

    def soon(self) -> Value:
        """For a route that can be asked again."""
        if (value := self.wait(_PATIENCE_SECONDS)) is None:
            raise NotReadyError(self.progress)
        return value

    def _run(self, work: Callable[[Advance], Value]) -> None:
        try:
            self._future.set_result(work(self._advance))
        except Exception as error:
            self._future.set_exception(error)

    def _advance(self, size: int) -> None:
        self._read += size


_builds: dict[Source, Build[Catalog]] = {}
_rankings: WeakKeyDictionary[Catalog, Build[Ranking]] = WeakKeyDictionary()
_builds_lock = Lock()


# Opened anew each time, which is how a changed file is noticed.
current_source = Rechecked(lambda: settings().open())


def catalog_build(config: str | None = None, is_awaited: bool = True) -> Build[Catalog]:
    """Of one config, or of them all. The first to ask starts it. `is_awaited` says that a reader waits for it."""
    whole = current_source()
    source = whole.only(config)
    if is_awaited and source is whole:
        _awaited(source).set()
    with _builds_lock:
        for known in [known for known in _builds if not set(known.files) <= set(whole.files)]:
            del _builds[known]
        if source not in _builds or _builds[source].failed:
            _builds[source] = Build(
                source, partial(_scan_all, source) if source is whole else partial(open_catalog, source, None)
            )
        return _builds[source]


def is_local(source: Source) -> bool:
    return not any(file.screenshots.folder.is_remote for file in source.files)


@lru_cache(maxsize=1)
def survey_of(source: Source) -> "Survey":
    from webtraj.survey import Survey  # the viewer starts sooner without its libraries

    return Survey(source)


@lru_cache(maxsize=1)
def _awaited(source: Source) -> Event:
    return Event()


def _scan_all(source: Source, advance: Advance) -> Catalog:
    """The one scan of every file. It also leaves in the cache what the first search and the Findings page need."""
    survey = survey_of(source)
    catalog = survey.catalog(advance, _awaited(source))
    if is_local(source):
        Build(source, survey.findings)  # if it fails, so will the Findings page, which says why
    return catalog


def whole_catalog() -> Catalog:
    """Waits until it is built."""
    return catalog_build().result()


def row_catalog(row_id: str) -> Build[Catalog]:
    """Of the row's config alone, which is ready sooner."""
    return catalog_build(file_of(row_id).config)


def ranking_build(catalog: Catalog) -> Build[Ranking]:
    """The first to ask starts the pass over the screenshots."""

    def rank(advance: Advance) -> Ranking:
        size, steps = sum(file.size for file in catalog.source.files), int(catalog.steps.is_operation.sum())
        return ranking_of(catalog, lambda count: advance(size * count // steps))

    with _builds_lock:
        if catalog not in _rankings or _rankings[catalog].failed:
            _rankings[catalog] = Build(catalog.source, rank)
        return _rankings[catalog]


def file_of(row_id: str) -> DataFile:
    return current_source().locate(row_id)[0]


def current_row(row_id: str) -> Row:
    """Shared between requests: never change it."""
    return _row(*current_source().locate(row_id))


def row_aliases(row_id: str) -> Aliases:
    return _aliases(*current_source().locate(row_id))


_row = lru_cache(maxsize=32)(DataFile.row)
_aliases = lru_cache(maxsize=32)(DataFile.aliases)
