"""Chooses steps. Browse, the commands and scripts all say what they want with one `Filter`."""

from collections.abc import Iterable
from typing import Annotated
from urllib.parse import parse_qsl, quote, urlencode

import msgspec
import numpy as np
from msgspec import Meta, Struct

from webtraj.catalog.search import steps_with_text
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
    tenth: Annotated[int, Meta(ge=0, le=9)] | None = None  # of its episode, in which the step falls
    has_point: bool | None = None
    text: str = ""  # in the step's task, reasoning, arguments or observation, in any letter case

    @classmethod
    def parse(cls, conditions: Iterable[str]) -> "Filter":
        """From `key=value` pairs, such as `["side=O", "action=click&masked=true"]`. A `+` is itself."""
        query = "&".join(conditions).replace("+", "%2B")
        return cls.from_pairs(parse_qsl(query, keep_blank_values=True))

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
        spelled = {key: str(value).lower() if isinstance(value, bool) else value for key, value in values.items()}
        return urlencode(spelled, doseq=True, quote_via=quote)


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
    if wanted.tenth is not None:
        keep &= catalog.step_tenths == wanted.tenth
    if wanted.has_point is not None:
        keep &= (steps.num_points > 0) == wanted.has_point
    if wanted.text:
        keep &= steps_with_text(catalog, wanted.text)
    return np.flatnonzero(keep)


def _has_action(catalog: Catalog, names: Iterable[str]) -> np.ndarray:
    wanted = set(names)
    chosen: np.ndarray = np.array([(action or UNPARSED) in wanted for action in catalog.actions], bool)
    return chosen.take(catalog.steps.action)
