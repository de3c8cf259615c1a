"""How the commands write to standard output and standard error."""

import io
import json
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TextIO, TypeVar

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

Result = TypeVar("Result")


def print_result(result: Result, as_json: bool, text: Callable[[Result], str] = str) -> None:
    print(_json(result, 2) if as_json else text(result))


def print_json_lines(values: Iterable[object]) -> None:
    for value in values:
        print(_json(value, None))


def steady_streams() -> None:
    """After this, printing stops a command only when its output is lost against the user's wish."""
    sys.stdout, sys.stderr = _steady(sys.stdout), _steady(sys.stderr)


def _json(value: object, indent: int | None) -> str:
    """In ASCII, which every terminal can show and none takes for a control code."""
    import msgspec

    return json.dumps(msgspec.to_builtins(value), indent=indent)


def _steady(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if not stream.isatty():
        stream = io.TextIOWrapper(io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False)), stream.encoding)
    stream.reconfigure(errors="backslashreplace", line_buffering=True)  # not every terminal can show every script
    return stream


class _Pipe(io.FileIO):
    """When its reader has seen enough, as `head` does, the command still finishes and gives its own exit code."""

    is_lost = False

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            if not self.is_lost:
                return super().write(data)
        except OSError as error:
            self.is_lost = True  # or the flush at exit would fail again
            if not isinstance(error, BrokenPipeError):
                raise
        return memoryview(data).nbytes
