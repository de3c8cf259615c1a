"""Chooses steps. Browse, the commands and scripts all say what they want with one `Filter`."""

from collections.abc import Iterable
from urllib.parse import parse_qsl, urlencode

import msgspec
import numpy as np
from msgspec import Struct

from webtraj.catalog.tables import Catalog
from webtraj.errors import DataError
from webtraj.records.model import SWITCH, Side

UNPARSED = "unparsed"  # how an unreadable action is named in filters and counts
_LISTS = ("config", "action")


class Filter(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A step matches when it meets every condition. An episode or a row matches when one of its steps does."""

    config: tuple[str, ...] = ()
    side: Side | None = None
    action: tuple[str, ...] = ()
    masked: bool | None = None
    has_switch: bool | None = None  # of the step's episode
    min_steps: int | None = None  # the episode's length
    max_steps: int | None = None

    @classmethod
    def parse(cls, conditions: Iterable[str]) -> "Filter":
        """From `key=value` pairs, such as `["side=O", "action=click&masked=true"]`."""
        return cls.from_pairs(pair for text in conditions for pair in parse_qsl(text, keep_blank_values=True))

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> "Filter":
        values: dict[str, str] = {}
        lists: dict[str, list[str]] = {name: [] for name in _LISTS}
        for key, value in pairs:
            if key in lists:
                lists[key].append(value)
            else:
                values[key] = value.upper() if key == "side" else value
        try:
            return msgspec.convert({**values, **lists}, cls, strict=False)
        except msgspec.ValidationError as error:
            raise DataError(f"Bad filter: {error}. The keys are {', '.join(cls.__struct_fields__)}.") from None

    def to_query(self) -> str:
        """The text that `parse` reads, and that Browse keeps in its URL."""
        values = msgspec.to_builtins(self)
        return urlencode({key: str(it).lower() if isinstance(it, bool) else it for key, it in values.items()}, True)


def matching_steps(catalog: Catalog, wanted: Filter) -> np.ndarray:
    """Indexes into `catalog.steps`, ascending."""
    steps = catalog.steps
    keep = np.ones(len(steps), bool)
    if wanted.config:
        keep &= np.array([config in wanted.config for config in catalog.source.configs])[steps.config]
    if wanted.side:
        keep &= steps.is_operation == (wanted.side == "O")
    if wanted.action:
        keep &= _has_action(catalog, wanted.action)
    if wanted.masked is not None:
        keep &= (steps.loss == 0) == wanted.masked
    if wanted.has_switch is not None:
        switches = np.bincount(steps.episode[_has_action(catalog, [SWITCH])], minlength=len(catalog.episodes))
        keep &= ((switches > 0) == wanted.has_switch)[steps.episode]
    if wanted.min_steps is not None:
        keep &= (np.bincount(steps.episode) >= wanted.min_steps)[steps.episode]
    if wanted.max_steps is not None:
        keep &= (np.bincount(steps.episode) <= wanted.max_steps)[steps.episode]
    return np.flatnonzero(keep)


def _has_action(catalog: Catalog, names: Iterable[str]) -> np.ndarray:
    wanted = set(names)
    chosen: np.ndarray = np.array([(action or UNPARSED) in wanted for action in catalog.actions], bool)
    return chosen.take(catalog.steps.action)
