"""Where on its screenshot an action points."""

from collections.abc import Mapping, Sequence
from typing import Any

from webtraj.records.model import Point

SCALE = 1000
# Points are found by argument name, so that an unknown tool gets them too. A start precedes its end.
POINT_ARGUMENTS = (("x", "y"), ("from_x", "from_y"), ("to_x", "to_y"), ("x2", "y2"))
_X_NAMES = frozenset(x_name for x_name, _ in POINT_ARGUMENTS)
_LARGEST = 2**31 - 1


def points_of(arguments: Mapping[str, Any]) -> list[Point]:
    """Never clamped. Fractions are rounded; a pair that is not two numbers is no point."""
    points: list[Point] = []
    if _X_NAMES.isdisjoint(arguments):
        return points
    for x_name, y_name in POINT_ARGUMENTS:
        if x_name in arguments:
            x, y = _coordinate(arguments[x_name]), _coordinate(arguments.get(y_name))
            if x is not None and y is not None:
                points.append([x, y])
    return points


def to_pixels(point: Sequence[float], size: tuple[int, int]) -> tuple[float, float]:
    return point[0] * size[0] / SCALE, point[1] * size[1] / SCALE


def _coordinate(value: Any) -> int | None:
    if type(value) not in (int, float) or not abs(value) <= _LARGEST:
        return None
    rounded: int = round(value)
    return rounded
