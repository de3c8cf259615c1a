"""JSON text for the parts of a row that have no column of their own."""

from typing import Any

import msgspec

from webtraj.errors import DataError
from webtraj.limits import MAX_NESTING

TOO_DEEP = f"its JSON is nested more than {MAX_NESTING} levels deep"

_encode = msgspec.json.Encoder().encode


def to_json(value: Any) -> str:
    """Refuses deep nesting here, so that whoever reads the text back need not."""
    try:
        encoded = _encode(value)
    except RecursionError:
        raise DataError(TOO_DEEP) from None
    if len(encoded) > 2 * MAX_NESTING and encoded.count(b"[") + encoded.count(b"{") > MAX_NESTING:
        _refuse_deep(value)
    return encoded.decode()


def _refuse_deep(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
        if not level:
            return
    raise DataError(TOO_DEEP)
