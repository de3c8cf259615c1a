"""How the data is to be shaped. Python and every export take the same options."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from webtraj.catalog.filters import Filter
from webtraj.errors import DataError

Overlong = Literal["error", "drop", "window", "window-or-drop"]


class Shape(Struct, frozen=True, kw_only=True):
    """docs/training.md describes each option."""

    where: Filter = Filter()
    whole_rows: bool = False
    keep: Sequence[str] | None = None
    drop: Sequence[str] = ()
    validation: float = 0.0
    seed: int = 0
    keep_images: int | None = None
    max_length: int | None = None
    overlong: Overlong = "error"
    mix: Mapping[str, float] | None = None
    mix_steps: int | None = None
    switch_share: float = 0.0
    shuffle: bool = False

    def __post_init__(self) -> None:
        shares = list((self.mix or {}).values())
        faults = {
            "keep and drop are lists of row ids": isinstance(self.keep, str) or isinstance(self.drop, str),
            "validation is a share of the tasks, from 0 to below 1": not 0 <= self.validation < 1,
            "switch-share is a share of the trained steps, from 0 to below 1": not 0 <= self.switch_share < 1,
            "keep-images must be 0 or more": self.keep_images is not None and self.keep_images < 0,
            "max-length must be 1 or more": self.max_length is not None and self.max_length < 1,
            f"overlong is one of {', '.join(get_args(Overlong))}": self.overlong not in get_args(Overlong),
            "overlong needs max-length": self.overlong != "error" and self.max_length is None,
            "a share in mix must be 0 or more": not all(0 <= share < math.inf for share in shares),
            "mix-steps needs mix, and must be 1 or more": self.mix_steps is not None
            and (not shares or self.mix_steps < 1),
        }
        for rule, is_broken in faults.items():
            if is_broken:
                raise DataError(f"Bad option: {rule}.")


def read_ids(values: Iterable[str]) -> list[str]:
    """Each value is a row id, several with commas between them, or a file with one on each line."""
    ids: list[str] = []
    for value in values:
        try:
            is_file = os.path.exists(value)  # a pipe will do
            listed = Path(value).read_text("utf-8-sig").splitlines() if is_file else value.split(",")
        except UnicodeDecodeError:
            raise DataError(f"{value} is not UTF-8 text. Save it as that, with one row id on each line.") from None
        ids += filter(None, map(str.strip, listed))
    return ids


def read_mix(values: Iterable[str]) -> dict[str, float]:
    """From `["search=0.2", "operation=0.4,hybrid=0.4"]`."""
    shares = {}
    for pair in (pair for value in values for pair in value.split(",")):
        config, _, share = pair.rpartition("=")
        try:
            shares[config.strip()] = float(share)
        except ValueError:
            raise DataError(f'Bad option: "{pair}" is not a config and its share, such as hybrid=0.4.') from None
    return shares
