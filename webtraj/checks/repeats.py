"""The repeat rule that masked the S side, recomputed exactly."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from webtraj.records.model import Row

THRESHOLD = 0.85
SEARCH, VISIT = "search", "visit"

_ARGUMENTS = {SEARCH: "query", VISIT: "url"}
_find_words = re.compile(r"\w+").findall
_decode = msgspec.json.Decoder().decode


class Request(Struct, array_like=True, gc=False):
    """A step that the rule looks at."""

    row: str
    step: int
    loss: int
    action: str
    texts: list[str]  # its queries or its URLs


class Repeat(Struct, gc=False):
    text: str
    earlier_text: str
    earlier: Request
    score: float


def requests_of(row: Row) -> list[Request]:
    requests = []
    for number, step in enumerate(row.steps):
        if step.action in _ARGUMENTS:
            value = _decode(step.arguments).get(_ARGUMENTS[step.action])
            texts = [text for text in (value if type(value) is list else [value]) if type(text) is str]
            requests.append(Request(row.id, number, step.loss, step.action, texts))
    return requests


def words_of(text: str) -> frozenset[str]:
    return frozenset(_find_words(text.lower()))


def jaccard(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0


def bare_url(url: str) -> str:
    return url.strip().strip('"').partition("#")[0].strip().rstrip("/")


class History:
    """The queries and URLs of the steps so far, masked or not."""

    def __init__(self, earlier: Iterable[Request] = ()) -> None:
        self._queries: dict[frozenset[str], tuple[str, Request]] = {}
        self._vocabulary: set[str] = set()
        self._urls: dict[str, tuple[str, Request]] = {}
        for request in earlier:
            self.add(request)

    def add(self, request: Request) -> Repeat | None:
        """Records the next step, and returns what it repeats if the rule fires on it."""
        return self._search(request) if request.action == SEARCH else self._visit(request)

    def _search(self, request: Request) -> Repeat | None:
        """A repeat if any query is close to an earlier one."""
        queries = [(text, words_of(text)) for text in request.texts]
        repeat = None
        for text, words in queries:
            # No single query can share more of its words than all of them together do.
            if repeat is None and words and len(words & self._vocabulary) / len(words) >= THRESHOLD:
                repeat = self._close_query(text, words)
        for text, words in queries:
            self._queries.setdefault(words, (text, request))
            self._vocabulary |= words
        return repeat

    def _close_query(self, text: str, words: frozenset[str]) -> Repeat | None:
        if words in self._queries:
            return Repeat(text, *self._queries[words], 1.0)
        for earlier in self._queries:
            if (score := jaccard(words, earlier)) >= THRESHOLD:
                return Repeat(text, *self._queries[earlier], score)
        return None

    def _visit(self, request: Request) -> Repeat | None:
        """A repeat if every URL was visited."""
        repeat, urls = None, {url: text for text in request.texts if (url := bare_url(text))}
        if urls and urls.keys() <= self._urls.keys():
            url, text = next(iter(urls.items()))
            repeat = Repeat(text, *self._urls[url], 1.0)
        for url, text in urls.items():
            self._urls.setdefault(url, (text, request))
        return repeat
