"""Repeats and thins the train split, until configs and switches have the wanted shares of what it trains."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from webtraj.errors import DataError
from webtraj.records.model import config_of
from webtraj.seeded import number_of, seeded_order
from webtraj.training.samples import Cut
from webtraj.training.selection import SelectedRow
from webtraj.training.shape import Shape

MAX_REPEATS = 1000
_ROUNDS = 3


def count_trained(cuts: list[Cut]) -> int:
    return sum(len(cut.trained) for cut in cuts)


def mixed(cuts: list[Cut], selected: Mapping[str, SelectedRow], shape: Shape) -> list[Cut]:
    copies: list[Cut] = []
    # Copies of switches use up some of their config's share, which changes how many are needed.
    for _ in range(_ROUNDS if shape.mix and shape.switch_share else 1):
        others = _mix_configs(cuts, shape, copies) if shape.mix else cuts
        copies = _switch_copies(others, selected, shape) if shape.switch_share else []
    if not others:
        raise DataError("The mix is too small for a single row. Raise --mix-steps.")
    return others + copies


def _mix_configs(cuts: list[Cut], shape: Shape, added: list[Cut]) -> list[Cut]:
    """A row's samples are repeated or left out together. `added` count towards the shares too."""

    def size_of(cuts: list[Cut]) -> int:
        return sum(cut.trained_tokens for cut in cuts) if shape.mix_by == "tokens" else count_trained(cuts)

    rows: dict[str, list[Cut]] = defaultdict(list)
    for cut in cuts:
        rows[cut.row].append(cut)
    sizes: dict[str, dict[str, int]] = defaultdict(dict)
    for row, own in rows.items():
        if count := size_of(own):
            sizes[config_of(row)][row] = count
    available = {config: sum(own.values()) for config, own in sizes.items()}
    total = shape.mix_steps or size_of(cuts)
    copies: dict[str, int] = {}
    for config, share in _shares(shape.mix or {}, available).items():
        wanted = max(share * total - size_of([cut for cut in added if config_of(cut.row) == config]), 0)
        copies |= _copies(sizes[config], wanted, "mix", shape.seed)
    return [cut for epoch in range(max(copies.values())) for cut in cuts if epoch < copies.get(cut.row, 0)]


def _switch_copies(cuts: list[Cut], selected: Mapping[str, SelectedRow], shape: Shape) -> list[Cut]:
    """The samples to add. Each trains a switch alone, so that the steps before it gain no weight."""
    present = sum(step in selected[cut.row].switches for cut in cuts for step in cut.trained)
    missing = (shape.switch_share * count_trained(cuts) - present) / (1 - shape.switch_share)
    if missing <= 0:
        return []
    # A switch in the middle of a row was refused, and is not worth more weight.
    ending = {cut.row: cut for cut in cuts if selected[cut.row].final_switch in cut.trained}
    if not ending:
        raise DataError(
            "No sample trains a switch, so --switch-share cannot be met. Include more of the hybrid config."
        )
    copies = _copies(dict.fromkeys(ending, 1), missing, "switch", shape.seed)
    alone = [replace(cut, trained=cut.trained[-1:], step_tokens=cut.step_tokens[-1:]) for cut in ending.values()]
    return [cut for epoch in range(max(copies.values())) for cut in alone if epoch < copies[cut.row]]


def _shares(wanted: Mapping[str, float], available: dict[str, int]) -> dict[str, float]:
    """What the named configs leave over goes to the others, by their sizes."""
    for config, share in wanted.items():
        if share and config not in available:
            raise DataError(f'--mix names "{config}", but the train split has steps of {", ".join(available)} only.')
    shares = {config: share for config, share in wanted.items() if share}
    others = {config: count for config, count in available.items() if config not in wanted}
    if (rest := 1 - sum(shares.values())) > 0:
        shares |= {config: rest * count / sum(others.values()) for config, count in others.items()}
    if not shares:
        raise DataError("--mix leaves no config in. Give one a share above 0.")
    return {config: share / sum(shares.values()) for config, share in shares.items()}


def _copies(sizes: dict[str, int], wanted: float, *seed: object) -> dict[str, int]:
    """How often to use each row so that the sizes add up to `wanted`. No two rows differ by more than one use."""
    epochs, rest = divmod(wanted, sum(sizes.values()))
    if epochs > MAX_REPEATS:
        raise DataError(
            f"That share would repeat rows {epochs:,.0f} times, and the limit is {MAX_REPEATS:,}. Lower it."
        )
    copies = dict.fromkeys(sizes, int(epochs))
    rows = list(sizes)
    for index in seeded_order(np.array(list(map(number_of, rows)), np.uint64), *seed):
        row = rows[index]
        if sizes[row] < 2 * rest:
            copies[row] += 1
            rest -= sizes[row]
    return copies
