"""Load, replay, check and train on web-agent trajectories without unpacking them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from webtraj.catalog.filters import Filter as Filter
    from webtraj.catalog.frame import steps_table as steps_table
    from webtraj.errors import DataError as DataError
    from webtraj.notebook import step_of as step_of
    from webtraj.storage.cells import read_bytes as read_bytes

# Each name is imported on first use, so that a command pays only for the libraries it needs.
_HOMES = {
    "DataError": "webtraj.errors",
    "Filter": "webtraj.catalog.filters",
    "read_bytes": "webtraj.storage.cells",
    "step_of": "webtraj.notebook",
    "steps_table": "webtraj.catalog.frame",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'webtraj' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
