"""JSON as Python's `json.dumps` writes it, and JSON text for what has no column of its own."""

import json
from typing import Any

import msgspec

from webtraj.errors import DataError
from webtraj.limits import MAX_JSON_VALUES, MAX_NESTING

Json = dict[str, Any]

TOO_DEEP = f"its JSON is nested more than {MAX_NESTING} levels deep"

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def from_json(text: bytes | str) -> Any:
    """Also reads `NaN` and half of a surrogate pair, which are not standard. Raises ValueError or RecursionError."""
    if len(text) > 2 * MAX_JSON_VALUES:  # millions of tiny lists would take gigabytes
        data = text.encode() if isinstance(text, str) else text
        if sum(map(data.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
            raise DataError(f"it has more than the limit of {MAX_JSON_VALUES:,} JSON values")
    try:
        return _decode(text)
    except msgspec.DecodeError:
        return whole_characters(json.loads(text if isinstance(text, str) else text.decode("utf-8-sig")))


def read_json(data: bytes) -> Any:
    """Raises DataError with the cause alone: the caller knows the file and the line."""
    try:
        return from_json(data)
    except RecursionError:
        raise DataError(TOO_DEEP) from None
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"it is not valid JSON in UTF-8 ({error})") from None


def json_or_text(text: str) -> Any:
    try:
        return from_json(text)
    except (ValueError, RecursionError):
        return text


def whole_characters(value: Any) -> Any:
    """With U+FFFD in place of each half of a surrogate pair, which neither UTF-8 nor Arrow can hold."""
    return json.loads(
        json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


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
