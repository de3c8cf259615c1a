"""Changes `loss` values in a row's own bytes, and nothing else."""

from collections.abc import Mapping

import msgspec
import numpy as np
from msgspec import Raw, Struct


class _Row(Struct):
    messages: list[Raw]


class _Message(Struct):
    loss: Raw = Raw()


_decode_row = msgspec.json.Decoder(_Row).decode
_decode_message = msgspec.json.Decoder(_Message).decode


def with_losses(line: bytes, losses: Mapping[int, int]) -> bytes:
    """`losses` maps indexes of messages to their new flags. A `loss` spelled as a boolean stays one."""
    messages = _decode_row(line).messages
    pieces, position = [], 0
    for index, loss in sorted(losses.items()):
        value = _decode_message(messages[index]).loss
        if old := bytes(value):
            start = _offset(value, line)
            new = msgspec.json.encode(bool(loss) if old in (b"true", b"false") else loss)
        else:
            start = _offset(messages[index], line) + len(bytes(messages[index]).removesuffix(b"}").rstrip())
            new = b', "loss": %d' % loss
        pieces += [line[position:start], new]
        position = start + len(old)
    return b"".join([*pieces, line[position:]])


def _offset(piece: Raw, line: bytes) -> int:
    """A decoded `Raw` is a view of the input, so its address tells where it lies, with no second JSON parser."""
    offset = np.frombuffer(memoryview(piece), np.uint8).ctypes.data - np.frombuffer(line, np.uint8).ctypes.data
    assert 0 <= offset < len(line)
    return offset
