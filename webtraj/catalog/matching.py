"""Tests many JSON strings for a text at once, where they lie, without decoding them.

Polars lends its regular expressions: they use SIMD, release the GIL and leave a string at its first match.
"""

from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa
from msgspec import Struct

from webtraj.catalog.textindex import SPELLINGS, Copies
from webtraj.catalog.texts import cases_of

_COMMON = 0.9  # of all strings
_INSIDE_ESCAPES = '"\\/bfnrtu0123456789acde'
_START_OF_ESCAPE = r"\\(?:u[0-9a-f]{0,3})?"
_WHOLE_CHARACTERS = r"^(?:[^\\]|\\[^u]|\\u....)*?"


class _Pattern(Struct, frozen=True):
    source: str
    may_split_escape: bool  # as "new" does in the spelling of a line break followed by "ew"


def copies_holding(text: str, copies: Copies) -> list[int]:
    """The owners of the copies that hold the text."""
    strings = _strings(memoryview(copies.data), np.array([0, *copies.ends], np.int64))
    return [copies.owners[index] for index in _holding(strings, _pattern(text, frozenset({0}))).tolist()]


def spans_holding(text: str, data: memoryview, bounds: np.ndarray, spellings: set[int]) -> np.ndarray:
    """The numbers of the spans of `data` that hold the text. `bounds` has a start and an end for each."""
    return _holding(_strings(data, bounds).gather_every(2), _pattern(text, frozenset(spellings)))


def _strings(data: memoryview, offsets: np.ndarray) -> pl.Series:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pl.Series(pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers))


def _holding(strings: pl.Series, pattern: _Pattern) -> np.ndarray:
    found = strings.str.contains(pattern.source).to_numpy(writable=True)
    if pattern.may_split_escape and found.any():
        # Reading from a string's start is exact but slow, unless the text is so common that a match comes early.
        doubtful = np.flatnonzero(found)
        if found.mean() < _COMMON:
            doubtful = doubtful[strings.gather(doubtful).str.contains(_START_OF_ESCAPE + pattern.source).to_numpy()]
        found[doubtful] = strings.gather(doubtful).str.contains(_WHOLE_CHARACTERS + pattern.source).to_numpy()
    return np.flatnonzero(found)


@lru_cache(maxsize=64)
def _pattern(text: str, spellings: frozenset[int]) -> _Pattern:
    forms = [
        sorted({SPELLINGS[spelling](case).decode() for case in cases_of(character) for spelling in spellings})
        for character in text
    ]
    return _Pattern(
        source="".join(f"(?:{'|'.join(map(_literal, choices))})" for choices in forms),
        may_split_escape=any(form[0] in _INSIDE_ESCAPES for form in forms[0]),
    )


def _literal(form: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in form)
