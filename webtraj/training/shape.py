"""How the data is to be shaped. Python and every export take the same options."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import asdict, force_setattr

from webtraj.catalog.filters import Filter, Where, as_filter
from webtraj.catalog.questions import read_questions
from webtraj.errors import DataError

Overlong = Literal["error", "drop", "window", "window-or-drop"]
MixBy = Literal["steps", "tokens"]
Verdicts = Literal["apply", "ignore"]


class Shape(Struct, frozen=True, kw_only=True):
    """Which steps to train, and how to cut, split and mix the rows. A masked step is never trained.

    Attributes:
        verdicts: "apply" or "ignore". Needed when stored verdicts would change flags.
        where: A `Filter` or its text. Only matching steps are trained; the others in their rows are context.
        whole_rows: Also train those other steps.
        whole_episodes: `where`, `keep` and `drop` take every step of each episode that they touch.
        keep: Only the rows with these ids.
        drop: Not the rows with these ids.
        exclude_tasks: Not the episodes whose task is, or nearly is, one of these questions: a text or JSONL file,
            or a list of questions and of such files.
        one_per_task: Of the episodes whose tasks are nearly the same, only the first.
        validation: The share of tasks to hold out.
        seed: Decides the split, the mix and the shuffle.
        keep_images: At most this many screenshots in a sample, the latest. A row with more becomes several samples.
        max_length: A sample's limit in tokens, images included. Needs a processor.
        overlong: What happens to a row past that limit: "error", "drop", "window" or "window-or-drop".
        mix: Each config's share of the trained steps, reached by repeating or thinning whole rows.
        mix_by: "tokens" makes those shares of the trained tokens. Needs a processor.
        mix_steps: How many trained steps the mix has. By default, as many as before mixing.
        switch_share: Repeat the switches that end rows until they are this share of the trained steps.
        shuffle: Put the train split in a random order.
        allow_mixed: Go on when the rows' actions differ in their names or in the scale of their points.
    """

    verdicts: Verdicts | None = None
    where: Where = Filter()
    whole_rows: bool = False
    whole_episodes: bool = False
    keep: Sequence[str] | None = None
    drop: Sequence[str] = ()
    exclude_tasks: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = ()
    one_per_task: bool = False
    validation: float = 0.0
    seed: int = 0
    keep_images: int | None = None
    max_length: int | None = None
    overlong: Overlong = "error"
    mix: Mapping[str, float] | None = None
    mix_by: MixBy = "steps"
    mix_steps: int | None = None
    switch_share: float = 0.0
    shuffle: bool = False
    allow_mixed: bool = False

    def __post_init__(self) -> None:
        force_setattr(self, "where", as_filter(self.where))
        for name in ("keep", "drop"):  # which may be a column of a table
            if (ids := getattr(self, name)) is not None and not isinstance(ids, str):
                force_setattr(self, name, tuple(ids))
        tasks = [Path(self.exclude_tasks)] if isinstance(self.exclude_tasks, str | os.PathLike) else self.exclude_tasks
        force_setattr(self, "exclude_tasks", tuple(Path(it) if _is_file(it) else it for it in tasks))
        shares = list((self.mix or {}).values())
        faults = {
            "verdicts is apply or ignore": self.verdicts not in (None, *get_args(Verdicts)),
            "keep and drop are lists of row ids": isinstance(self.keep, str) or isinstance(self.drop, str),
            "validation is a share of the tasks, from 0 to below 1": not 0 <= self.validation < 1,
            "switch-share is a share of the trained steps, from 0 to below 1": not 0 <= self.switch_share < 1,
            "keep-images must be 0 or more": self.keep_images is not None and self.keep_images < 0,
            "max-length must be 1 or more": self.max_length is not None and self.max_length < 1,
            f"overlong is one of {', '.join(get_args(Overlong))}": self.overlong not in get_args(Overlong),
            "overlong needs max-length": self.overlong != "error" and self.max_length is None,
            "a share in mix must be 0 or more": not all(0 <= share < math.inf for share in shares),
            "mix-by is steps or tokens": self.mix_by not in get_args(MixBy),
            "mix-by needs mix, and mix-steps is for steps": self.mix_by != "steps" and (not shares or self.mix_steps),
            "mix-steps needs mix, and must be 1 or more": self.mix_steps is not None
            and (not shares or self.mix_steps < 1),
        }
        for rule, is_broken in faults.items():
            if is_broken:
                raise DataError(f"Bad option: {rule}.")

    def questions(self) -> list[str]:
        """Those of `exclude_tasks`."""
        listed: Any = self.exclude_tasks
        return [text for item in listed for text in ([item] if isinstance(item, str) else read_questions(item))]

    def options(self) -> dict[str, Any]:
        """For an export's own record, which must not pass a benchmark's questions on."""
        listed: Any = self.exclude_tasks
        names = [Path(item).name for item in listed if not isinstance(item, str)]
        names += [f"{len(listed) - len(names):,} questions"] if len(names) < len(listed) else []
        return asdict(self) | {"exclude_tasks": names}


def _is_file(item: str | os.PathLike[str]) -> bool:
    """A mistyped file name must fail, and not pass for a question that matches nothing."""
    return not isinstance(item, str) or bool(re.fullmatch(r"\S+\.(txt|jsonl?)", item)) or os.path.isfile(item)
