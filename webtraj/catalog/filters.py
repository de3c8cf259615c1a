"""The one `Filter` that selects steps in Browse, on the command line and in Python."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any, get_type_hints
from urllib.parse import quote, unquote

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import force_setattr, replace

from webtraj.catalog.extras import comparable
from webtraj.catalog.stars import starred_episodes
from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.errors import DataError
from webtraj.limits import MAX_TEXT_LENGTH
from webtraj.records.model import ANSWER, SWITCH, Side
from webtraj.records.prompts import tool_schemas

UNPARSED = "unparsed"  # how an unreadable action is named in filters and counts
_LISTS = ("config", "action", "ends_with")
_EXTRA = "extra."
_EXPECTED = {
    "side": "S or O",
    "min_steps": "a whole number",
    "max_steps": "a whole number",
    "tenth": "a whole number from 0 to 9",
    "max_masked_share": "a number from 0 to 1",
}
# The published dataset's tools are valid names in any of its configs, even when only one file is at hand.
_PUBLISHED_ACTIONS = frozenset(
    {ANSWER, SWITCH, UNPARSED, "search", "scholar", "visit", "code_sandbox", "click", "double_click", "hover", "drag"}
    | {"select_option", "type", "scroll", "press_key", "wait", "go_back", "goto", "new_tab", "switch_tab", "close_tab"}
)

Pairs = tuple[tuple[str, str], ...]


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
    area: str = ""  # "left,top,right,bottom" from 0 to 1000, in which the step's first point lies
    text: str = ""  # in the step's task, reasoning, arguments or observation, in any letter case

    max_masked_share: float | None = None  # of the episode's steps
    ends_with: tuple[str, ...] = ()  # the episode's last action
    starred: bool | None = None
    # These two also take a dictionary, such as {"reward": 1} or {"action": ["wait", "hover"]}.
    extra: Pairs = ()  # the row's own keys
    exclude: Pairs = ()  # conditions that the step must not meet, written `key!=value`

    def __post_init__(self) -> None:
        for name in _LISTS:
            names = getattr(self, name)
            force_setattr(self, name, (names,) if isinstance(names, str) else tuple(names))
        for name in ("extra", "exclude"):
            force_setattr(self, name, _as_pairs(getattr(self, name)))
        self.excluded()  # refuses a bad one now
        if self.area:
            _edges(self.area)
        if self.max_masked_share is not None and not 0 <= self.max_masked_share <= 1:
            raise DataError(f"max_masked_share is from 0 to 1, such as 0.2 for 20%, not {self.max_masked_share}")
        if self.side not in (None, "S", "O"):
            raise DataError(f'the side is "S" or "O", not "{self.side}"')
        if len(self.text) > MAX_TEXT_LENGTH:
            raise DataError(f"the text is longer than the limit of {MAX_TEXT_LENGTH:,} characters")

    @classmethod
    def parse(cls, conditions: Iterable[str]) -> "Filter":
        """From `key=value` pairs, such as `["side=O", "action=click&masked=true"]`. A space at either end is `%20`."""
        pairs = (it.partition("=") for it in "&".join(conditions).encode(errors="replace").decode().split("&"))
        stripped = ((key.strip().replace(" !", "!"), value.strip()) for key, _, value in pairs)
        return cls.from_pairs((unquote(key), unquote(value)) for key, value in stripped if key or value)

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> "Filter":
        values: dict[str, str] = {}
        lists: dict[str, Any] = {name: [] for name in (*_LISTS, "extra", "exclude")}
        for key, value in pairs:
            spelled = value.upper() if key == "side" else value
            if not is_filter_key(key):
                keys = f"{', '.join(FILTER_KEYS)} and extra.KEY, each with = or !="
                raise DataError(f'Bad filter: there is no key "{key.removesuffix("!")}". The keys are {keys}.')
            if key.endswith("!"):
                lists["exclude"].append((key[:-1], value))
            elif key.startswith(_EXTRA):
                lists["extra"].append((key.removeprefix(_EXTRA), value))
            elif key in _LISTS:
                lists[key].append(value)
            elif values.setdefault(key, spelled) != spelled:
                several = ", ".join(_LISTS)
                raise DataError(f'Bad filter: "{key}" has two values. Only {several} and extra.KEY may have several.')
        try:
            return cls(**{key: _converted(key, value) for key, value in values.items()}, **lists)
        except DataError as error:
            raise DataError(f"Bad filter: {str(error).removeprefix('Bad filter: ').rstrip('.')}.") from None

    def to_query(self) -> str:
        """The text that `parse` reads, and that Browse keeps in its URL."""
        values = msgspec.to_builtins(self)
        pairs = _as_pairs({key: value for key, value in values.items() if key in FILTER_KEYS})
        pairs += tuple((_EXTRA + key, value) for key, value in self.extra)
        pairs += tuple((f"{key}!", value) for key, value in self.exclude)
        return "&".join(f"{quote(key, '!')}={quote(value, '')}" for key, value in pairs)

    def with_points(self) -> "Filter":
        """Those of its steps that a contact sheet can show."""
        return replace(self, exclude=(*self.exclude, ("has_point", "false")))

    def excluded(self) -> list["Filter"]:
        """One for each condition in `exclude`."""
        return [Filter.from_pairs([pair]) for pair in self.exclude]


FILTER_KEYS = [name for name in Filter.__struct_fields__ if name not in ("extra", "exclude")]

Where = Filter | str | None


def is_filter_key(key: str) -> bool:
    """Tells a filter's part of a URL's query from the rest."""
    return key.removesuffix("!") in FILTER_KEYS or key.startswith(_EXTRA)


def as_filter(where: Where) -> Filter:
    """What a public function takes as `where`: a Filter, or its text, such as "action=click&masked=true"."""
    if not isinstance(where, Filter | str | None):
        raise DataError(f'`where` is a Filter or its text, such as "action=click", not {type(where).__name__}.')
    return Filter.parse([where]) if isinstance(where, str) else where or Filter()


def matching_steps(catalog: Catalog, wanted: Filter) -> np.ndarray:
    """Indexes into `catalog.steps`, ascending. A misspelled config or action is an error."""
    require_known_names(catalog, wanted)
    return np.flatnonzero(step_flags(catalog, wanted, len(catalog.steps)))


def whole_episodes(catalog: Catalog, steps: np.ndarray) -> np.ndarray:
    """Every step of the episodes that hold these steps, as indexes into `catalog.steps`."""
    episodes = catalog.steps.episode
    return np.flatnonzero(np.isin(episodes, episodes[steps], kind="table"))


def step_flags(catalog: Catalog, wanted: Filter, count: int) -> np.ndarray:
    """Whether each of the catalog's first `count` steps matches. A name that the dataset lacks matches nothing."""
    steps = catalog.steps
    keep = np.ones(len(steps), bool)
    if wanted.config:
        keep &= _is_among(steps.config, [config in wanted.config for config in catalog.source.configs])
    if wanted.side:
        keep &= steps.is_operation == (wanted.side == "O")
    if wanted.action:
        keep &= _is_among(steps.action, _action_flags(catalog, wanted.action))
    if wanted.masked is not None:
        keep &= (steps.loss == 0) == wanted.masked
    if wanted.tenth is not None:
        keep &= catalog.step_tenths == wanted.tenth
    if wanted.has_point is not None:
        keep &= (steps.num_points > 0) == wanted.has_point
    if wanted.area:
        left, top, right, bottom = _edges(wanted.area)
        x, y = steps.x.clip(max=999), steps.y.clip(max=999)  # so that the far edges belong to an area
        keep &= (steps.num_points > 0) & (left <= x) & (x < right) & (top <= y) & (y < bottom)
    if not (rows := _row_flags(catalog, wanted)).all():
        keep &= np.repeat(rows, np.diff(catalog.row_offsets))
    keep = keep[:count]
    for excluded in wanted.excluded():
        keep &= ~step_flags(catalog, excluded, count)
    if wanted.text:
        # Imported only now, because its libraries take longer to load than a filter takes to run.
        from webtraj.catalog.search import steps_with_text

        keep &= steps_with_text(catalog, wanted.text, count)
    return keep


def require_known_names(catalog: Catalog, wanted: Filter) -> None:
    """Refuses a config, an action or a row's key that the dataset does not have, in the chosen configs or any other."""
    for it in (wanted, *wanted.excluded()):
        _require_known("config", it.config, _configs(catalog), catalog.source.configs)
        _require_known("action", it.action + it.ends_with, _actions(catalog), action_names(catalog))
        if it.extra:
            keys = (other.extra_keys for other in _catalogs(catalog))
            _require_known("row with the key", [key for key, _ in it.extra], keys, catalog.extra_keys)


def action_names(catalog: Catalog) -> list[str]:
    return sorted({action or UNPARSED for action in catalog.actions})


def _require_known(kind: str, names: Iterable[str], known: Iterator[Iterable[str]], offered: list[str]) -> None:
    seen: list[str] = []
    for name in names:
        while name not in seen:
            if (more := next(known, None)) is None:
                close = get_close_matches(name.lower(), seen, 1)
                remedy = f"Choose from: {', '.join(offered[:100])}." if offered else "Leave that condition out."
                remedy = f'Did you mean "{close[0]}"?' if close else remedy
                raise DataError(f'Bad filter: the dataset has no {kind} "{name}". {remedy}')
            seen += more


def _configs(catalog: Catalog) -> Iterator[Iterable[str]]:
    yield catalog.source.configs
    with suppress(DataError):  # a file that was named alone may lie in a folder that is no dataset
        yield catalog.source.whole().configs


def _actions(catalog: Catalog) -> Iterator[Iterable[str]]:
    """The valid names, those that are cheapest to find first."""
    source = catalog.source
    yield [*filter(None, catalog.actions), *sorted(_PUBLISHED_ACTIONS)]
    yield from (tool_schemas(source.row(scan.rows[0].id)) for scan in catalog.scans.values() if scan.rows)
    yield from (filter(None, other.actions) for other in _catalogs(catalog))


def _catalogs(catalog: Catalog) -> Iterator[Catalog]:
    yield catalog
    if not catalog.source.folder.is_remote:  # a typo must not download the other configs
        with suppress(DataError):
            yield open_catalog(catalog.source.whole())


def _row_flags(catalog: Catalog, wanted: Filter) -> np.ndarray:
    keep: np.ndarray = _episode_flags(catalog, wanted)[catalog.row_episodes]
    for key in dict(wanted.extra):
        allowed = {comparable(value) for name, value in wanted.extra if name == key}
        keep &= np.array([value in allowed for value in _extra_values(catalog, key)], bool)
    return keep


@lru_cache(maxsize=8)
def _extra_values(catalog: Catalog, key: str) -> list[str]:
    """For each row. One without the key has its episode's last value, so a final reward counts for all its rows."""
    values = [comparable(None)] * len(catalog.rows)
    for episode in catalog.episodes:
        if own := {row: catalog.rows[row].extra[key] for row in episode.rows if key in catalog.rows[row].extra}:
            for row in episode.rows:
                values[row] = own.get(row, next(reversed(own.values())))
    return values


def _episode_flags(catalog: Catalog, wanted: Filter) -> np.ndarray:
    totals = catalog.episode_totals
    keep = np.ones(len(totals.steps), bool)
    if wanted.has_switch is not None:
        keep &= (totals.switches > 0) == wanted.has_switch
    if wanted.min_steps is not None:
        keep &= totals.steps >= wanted.min_steps
    if wanted.max_steps is not None:
        keep &= totals.steps <= wanted.max_steps
    if wanted.max_masked_share is not None:
        keep &= totals.masked / np.maximum(totals.steps, 1) <= wanted.max_masked_share
    if wanted.ends_with:
        keep &= _is_among(catalog.endings, [*_action_flags(catalog, wanted.ends_with), False])
    if wanted.starred is not None:
        keep &= starred_episodes(catalog) == wanted.starred
    return keep


def _action_flags(catalog: Catalog, names: tuple[str, ...]) -> list[bool]:
    return [(action or UNPARSED) in names for action in catalog.actions]


def _edges(area: str) -> list[float]:
    with suppress(ValueError):
        left, top, right, bottom = map(float, area.split(","))
        return [left, top, right, bottom]
    raise DataError(f'an area is left,top,right,bottom, such as 0,0,500,100, not "{area}"')


def _is_among(numbers: np.ndarray, is_chosen: list[bool]) -> np.ndarray:
    flags: np.ndarray = np.array(is_chosen, bool).take(numbers)
    return flags


def _converted(key: str, text: str) -> Any:
    try:
        return msgspec.convert(text, get_type_hints(Filter, include_extras=True)[key], strict=False)
    except msgspec.ValidationError:
        raise DataError(f'{key} is {_EXPECTED.get(key, "true or false")}, not "{text[:100]}"') from None


def _as_pairs(given: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> Pairs:
    """A list stands for one pair with each of its values."""
    return tuple(
        (key, value if isinstance(value, str) else msgspec.json.encode(value).decode())
        for key, values in (given.items() if isinstance(given, Mapping) else given)
        for value in (values if isinstance(values, list | tuple) else [values])
    )
