"""Ranks steps by how surprising their flags are. Suspects are hints: they change no flag and enter no estimate."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from webtraj.catalog.filters import Where, as_filter, matching_steps
from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.review.opinions import row_and_step
from webtraj.review.rates import auc, learn_rates
from webtraj.review.signals import REACH, Signals, measure_signals
from webtraj.storage.source import Configs, Data
from webtraj.terminal import printable

MIN_SCORE = 0.5
# Only the first contradicts the published rule. The others may be meant.
FINDING_SCORES = {"repeat_trained": 1.0, "repeat_across_rows": 0.5, "masked_ending": 0.5, "masked_unexplained": 0.5}
_USEFUL_AUC = 0.7
_COMMON_NAMES = 16  # of actions, and of configs, that the tree can tell from the rest
_LISTED = 20


class Suspect(Struct, gc=False):
    row: str
    step: int
    loss: int  # its flag in the file
    score: float  # from 0 to 1; on the O side, the smoothed share of like steps that have the other flag
    reason: str


class Suspects(list[Suspect]):
    """A list, the likeliest wrong flag first.

    Attributes:
        auc: How well the evidence predicts the O side's flags in episodes that it was not learnt from:
            0.5 is chance and 1 is perfect. None when there is too little to learn from.
        summary: That figure in words.
    """

    auc: float | None
    summary: str

    def __str__(self) -> str:
        lines = [f"{it.score:.2f}  {it.row} step {it.step}: {it.reason}" for it in self[:_LISTED]]
        more = " --json lists them all, and the viewer's Review page has them as a queue." if self else ""
        count = f"Suspects: {len(self):,}. They are hints, and change no flag.{more}"
        return "\n".join(map(printable, [*lines, *[""] * bool(lines), self.summary, count]))


class Ranking:
    """Every step's score, and the reason for it."""

    def __init__(self, catalog: Catalog, advance: Callable[[int], object] | None) -> None:
        from webtraj.checks.run import check_rows  # its libraries are slow to import

        measured, steps = measure_signals(catalog, advance), catalog.steps
        self._loss, self._unread = steps.loss, sum(it is None for it in measured.values())
        self._signals = {index: it for index, it in measured.items() if it}
        self._indexes = at = np.array(list(self._signals), int)
        values = np.array([astuple(it) for it in self._signals.values()], float)
        names = [*_indicators(steps.action[at]), *_indicators(steps.config[at])]
        masked = steps.loss[at] == 0
        self._rates = learn_rates(np.column_stack([values, *names]), masked, steps.episode[at])
        is_rated = ~np.isnan(rate := self._rates.rate)
        self.auc = auc(rate[is_rated], masked[is_rated])
        self.scores = np.full(len(steps), np.nan)
        self.scores[at] = np.where(masked, 1 - rate, rate)
        self._findings: dict[int, str] = {}
        for found in check_rows(catalog.source).findings:
            if found.check in FINDING_SCORES and found.row is not None and found.step is not None:
                index = catalog.step_index(found.row, found.step)
                if not self.scores[index] >= FINDING_SCORES[found.check]:
                    self.scores[index], self._findings[index] = FINDING_SCORES[found.check], found.message

    def order(self, min_score: float = MIN_SCORE) -> np.ndarray:
        """Indexes into the catalog's steps, the likeliest wrong flag first."""
        chosen = np.flatnonzero(self.scores >= min_score)
        return chosen[np.argsort(-self.scores[chosen], kind="stable")]

    def reason(self, index: int) -> str:
        if index in self._findings:
            return self._findings[index]
        if np.isnan(self.scores[index]):
            return "There is no evidence on this step."
        at, is_trained = self._indexes.searchsorted(index), bool(self._loss[index])
        alike, masked = self._rates.alike[at], self._rates.masked[at]
        own, other, count = ("trained", "masked", masked) if is_trained else ("masked", "trained", alike - masked)
        rate = f"{count / alike:.0%} of such steps are {other} ({count:,} of {alike:,}); this one is {own}."
        return " ".join([rate, *_described(self._signals[index])])

    @property
    def summary(self) -> str:
        if self.auc is None:
            quality = "The O side has too few episodes, or only one kind of flag, so nothing is learnt from it."
        elif self.auc < _USEFUL_AUC:
            quality = (
                f"The screenshots' evidence does not predict the O side's flags (AUC {self.auc:.2f}, where 0.5 is "
                "chance), so its suspects are little better than a random choice."
            )
        else:
            quality = (
                f"The screenshots' evidence predicts the O side's flags with an AUC of {self.auc:.2f} "
                f"(0.5 is chance, 1 is perfect), over {len(self._indexes):,} steps."
            )
        unread = f" Steps left out for a missing or broken screenshot, which `webtraj check` lists: {self._unread:,}."
        return quality + (unread if self._unread else "")


_rankings: WeakKeyDictionary[Catalog, Ranking] = WeakKeyDictionary()


def ranking_of(catalog: Catalog, advance: Callable[[int], object] | None = None) -> Ranking:
    """`advance` replaces the progress bar: it gets counts of O-side steps."""
    if catalog not in _rankings:
        _rankings[catalog] = Ranking(catalog, advance)
    return _rankings[catalog]


def suspect_scores(catalog: Catalog, advance: Callable[[int], object] | None = None) -> np.ndarray:
    """One for each step of the catalog: higher is likelier wrong, and NaN is no evidence either way."""
    return ranking_of(catalog, advance).scores


def find_suspects(data: Data, config: Configs = None, where: Where = None, *, min_score: float = MIN_SCORE) -> Suspects:
    """Lists the steps whose flags are likeliest to be wrong. The first call reads every O-side screenshot.

    Args:
        data: The dataset.
        config: One config instead of all.
        where: List only the steps that match this `Filter`, or its text. Rates are still learnt from all.
        min_score: The lowest score to list. With 0, every step that has evidence.

    Returns:
        A list, each item with `row`, `step`, `loss`, `score` and `reason`. It also has `auc` and `summary`.
    """
    catalog = open_catalog(data, config).require_whole()
    matching, ranking = matching_steps(catalog, as_filter(where)), ranking_of(catalog)
    order = ranking.order(min_score)
    suspects = Suspects(
        Suspect(*row_and_step(catalog, at), int(catalog.steps.loss[at]), float(ranking.scores[at]), ranking.reason(at))
        for at in order[np.isin(order, matching)].tolist()
    )
    suspects.auc, suspects.summary = ranking.auc, ranking.summary
    return suspects


def _indicators(numbers: np.ndarray) -> list[np.ndarray]:
    return [numbers == number for number in np.argsort(-np.bincount(numbers), kind="stable")[:_COMMON_NAMES]]


def _described(it: Signals) -> list[str]:
    sentences = [["", "It is much like the step before.", "It repeats the step before."][it.repeats]]
    if it.clearance is not None:
        sentences.append(
            f"The page is blank for {it.clearance} pixels around its point."
            if it.clearance > 1
            else "Its point is not on blank page."
        )
    if it.changed is not None:
        share = f"About {it.changed:.1%}" if it.changed >= 0.001 else "Under 0.1%"
        where = {None: "", REACH: ", none of it near the point"}.get(it.change_distance, ", some near the point")
        sentences.append(f"{share} of the screen changed{where}." if it.changed else "Nothing changed.")
    return list(filter(None, sentences))
