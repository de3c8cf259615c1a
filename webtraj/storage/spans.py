"""Finds where each row of a JSONL file, or of a JSON array, starts and ends."""

import codecs
import io
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from webtraj.errors import DataError
from webtraj.limits import MAX_LINE_BYTES
from webtraj.records.jsontext import TOO_DEEP
from webtraj.storage.lfs import refuse_lfs_pointer

_WINDOW_BYTES = 32 << 20
_NOT_SEPARATOR = re.compile(rb"[^\s,]")
_DOCUMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?=\[|\{\s*\n)")  # an array, or an indented object
_ROW_ON_A_LINE = re.compile(rb'(?:\xef\xbb\xbf)?\s*+\{[ \t]*"')


class Span(Struct, array_like=True, frozen=True, gc=False):
    number: int  # the row's, from 0
    line: int  # the file's, from 1
    start: int
    end: int


def scan_spans(path: Path) -> Iterator[Span]:
    """Lazy, so that the first span of a JSONL file costs one line."""
    with open_lines(path) as file:
        refuse_lfs_pointer(head := file.peek(), path)
        if document := _DOCUMENT.match(head):
            yield from _document_spans(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), document.end(), path)
        else:
            yield from _line_spans(path, len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)


def open_lines(path: Path) -> io.BufferedReader:
    return io.BufferedReader(io.FileIO(path), 1 << 20)


def is_lines(head: bytes) -> bool:
    """Whether a file that starts like this is sure to have one row on each line."""
    return bool(_ROW_ON_A_LINE.match(head))


def read_lines(file: io.BufferedReader, after: Span | None) -> Iterator[tuple[Span, bytes]]:
    """Each line's span and bytes, from a stream that stands at its start or at `after.end`.

    A line past the size limit is cut just beyond it, for its reader to refuse.
    """
    number, line, start = (after.number + 1, after.line, after.end) if after else (0, 1, 0)
    if not after and file.peek().startswith(codecs.BOM_UTF8):
        start = len(file.read(len(codecs.BOM_UTF8)))
    while text := file.readline(MAX_LINE_BYTES + 1):
        if not text.isspace() or len(text) > MAX_LINE_BYTES:
            row = text.removesuffix(b"\n")
            yield Span(number, line, start, start + len(row)), row
            number += 1
        start, line = start + len(text), line + 1
        while not text.endswith(b"\n") and (text := file.readline(1 << 20)):  # the rest of a line that was cut
            start += len(text)


def _line_spans(path: Path, start: int) -> Iterator[Span]:
    """The spans of `read_lines`, in half the time, as no line is copied. Every parallel pass waits for them."""
    number = 0
    with io.FileIO(path) as file:
        for line, end in enumerate(_line_ends(file), 1):
            file.seek(start)
            head = file.read(min(end - start, 1))
            if head.strip() or end - start > MAX_LINE_BYTES or (head and file.read(end - start - 1).strip()):
                yield Span(number, line, start, end)
                number += 1
            start = end + 1


def _line_ends(file: io.FileIO) -> Iterator[int]:
    """Maps a window at a time, since a cluster's limit on memory may count a whole mapping."""
    size, last = os.fstat(file.fileno()).st_size, -1
    for offset in range(0, size, _WINDOW_BYTES):
        length = min(_WINDOW_BYTES, size - offset)
        with mmap.mmap(file.fileno(), length, offset=offset, access=mmap.ACCESS_READ) as window:
            at = -1
            while (at := window.find(b"\n", at + 1)) >= 0:
                yield (last := offset + at)
    if last < size - 1:
        yield size


def _document_spans(data: mmap.mmap, start: int, path: Path) -> Iterator[Span]:
    """The items of one JSON array, or one object spread over several lines."""
    is_array = data[start : start + 1] == b"["
    document = memoryview(data)[start:]
    try:
        if is_array:
            items = msgspec.json.decode(document, type=list[msgspec.Raw])
        else:
            items = [msgspec.json.decode(document, type=msgspec.Raw)]
    except RecursionError:
        raise DataError(f"{path}: {TOO_DEEP}. Flatten it.") from None
    except msgspec.DecodeError as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        line = 1 + _count_lines(data, 0, start + int(offset[1]) if offset else len(data))
        raise DataError(
            f"{path}, line {line}: it is not valid JSON ({error}). Save one JSON array, or one row on each line."
        ) from None
    position, counted, line = start + is_array, 0, 1
    for number, item in enumerate(items):
        found = _NOT_SEPARATOR.search(data, position)
        assert found is not None
        line += _count_lines(data, counted, found.start())
        counted, position = found.start(), found.start() + len(item)
        yield Span(number, line, counted, position)


def _count_lines(data: mmap.mmap, start: int, end: int) -> int:
    block = 1 << 20
    return sum(data[at : min(at + block, end)].count(b"\n") for at in range(start, end, block))
