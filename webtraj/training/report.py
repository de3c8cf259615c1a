"""A plan's samples per split and config, and what it dropped."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from webtraj.records.model import config_of
from webtraj.terminal import aligned, printable
from webtraj.training.mixing import count_trained
from webtraj.training.sampler import RowCuts
from webtraj.training.samples import Cut
from webtraj.training.selection import NOT_CHOSEN, ExcludedTask, SelectedRow, Selection, Split
from webtraj.training.verdicts import VerdictReport

_PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}
_LENGTHS = {"8k": 8192, "32k": 32768, "128k": 131072}
_LISTED = 20
_SHOWN = 150  # characters of a task


class TokenBudget(Struct):
    total: int
    trained: int
    image: int
    samples_over: dict[str, int]  # how many are longer than 8k, 32k and 128k


class Counts(Struct):
    """Of one config in one split. Samples, steps and switches count every repeat."""

    rows: int
    samples: int
    trained_steps: int
    switches: int
    tokens: dict[str, int] | None  # a sample's length at each percentile, when a processor was named
    repeats: dict[int, int]  # how many rows are used once, twice, and so on
    budget: TokenBudget | None  # when a processor was named


class Dropped(Struct):
    config: str
    reason: str
    rows: int = 0  # that have no sample at all, counted under their first step's reason
    steps: int = 0  # that the files do not mask, and that no sample trains
    steps_in_kept_rows: int = 0  # of those


class PlanReport(Struct):
    splits: dict[Split, dict[str, Counts]]
    dropped: list[Dropped]
    not_understood: dict[str, int]  # each config's roles, parts and keys that a trainer may not get, in the used rows
    verdicts: VerdictReport
    excluded: list[ExcludedTask] | None  # None when no question was given
    partial_episodes: int  # of which only some rows were chosen

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.counts_text(), self._excluded_list(), str(self.verdicts)]))

    def counts_text(self) -> str:
        notes = [
            f"{printable(config)}: {count:,} roles, parts or keys were not understood, so a trainer may not get them. "
            "`webtraj check` lists them."
            for config, count in self.not_understood.items()
        ]
        if self.partial_episodes:
            notes.append(f"Episodes that lose some rows: {self.partial_episodes:,}. --whole-episodes keeps them whole.")
        tables = filter(None, [self._samples_table(), self._budget_table()])
        return "\n\n".join([*tables, *(self._losses_tables() + notes or ["Nothing was dropped."])])

    def _samples_table(self) -> str:
        lines = [["", "rows", "samples", "trained steps", "share", "switches", "rows by times used"]]
        for split, configs in self.splits.items():
            total = sum(counts.trained_steps for counts in configs.values()) or 1
            for config, counts in configs.items():
                numbers = [f"{number:,}" for number in (counts.rows, counts.samples, counts.trained_steps)]
                shares = [f"{counts.trained_steps / total:.1%}", f"{counts.switches:,} ({counts.switches / total:.1%})"]
                repeats = ", ".join(f"{rows:,} {times}x" for times, rows in counts.repeats.items())
                lines.append([f"{split} {config}", *numbers, *shares, repeats])
        return aligned(lines)

    def _budget_table(self) -> str:
        lines = [["Tokens", "total", "trained", "share", "image", "/".join(_PERCENTILES)]]
        lines[0].append(f"samples over {'/'.join(_LENGTHS)}")
        for split, configs in self.splits.items():
            total = sum(counts.budget.trained for counts in configs.values() if counts.budget) or 1
            for config, counts in configs.items():
                if (budget := counts.budget) and counts.tokens:
                    sums = [f"{budget.total:,}", f"{budget.trained:,}", f"{budget.trained / total:.1%}"]
                    spread = ["/".join(map(str, it.values())) for it in (counts.tokens, budget.samples_over)]
                    lines.append([f"{split} {config}", *sums, f"{budget.image:,}", *spread])
        return aligned(lines) if lines[1:] else ""

    def _excluded_list(self) -> str:
        """The least similar first, as those are the ones to check."""
        if self.excluded is None:
            return ""
        lines = [f"Episodes with an excluded task: {len(self.excluded):,}."]
        for it in sorted(self.excluded, key=lambda it: it.similarity)[:_LISTED]:
            lines += [f"  {it.episode} ({it.similarity:.0%})", f"    task:     {it.task[:_SHOWN]}"]
            lines.append(f"    question: {it.question[:_SHOWN]}")
        lines += ["  --json lists them all, and so does export.json."] if self.excluded[_LISTED:] else []
        return "\n".join(map(printable, lines))

    def _losses_tables(self) -> list[str]:
        rows, steps = [["Dropped rows", "rows", "their unmasked steps"]], [["Untrained steps in kept rows", "steps"]]
        for each in self.dropped:
            label, with_rows = f"{each.config}: {each.reason}", each.steps - each.steps_in_kept_rows
            rows += [[label, f"{each.rows:,}", f"{with_rows:,}"]] if each.rows or with_rows else []
            steps += [[label, f"{each.steps_in_kept_rows:,}"]] if each.steps_in_kept_rows else []
        return [aligned(table) for table in (rows, steps) if table[1:]]


def report_of(
    chosen: Selection, rows: Mapping[str, RowCuts], splits: Mapping[Split, list[Cut]], verdicts: VerdictReport
) -> PlanReport:
    switches = {selection.entry.id: selection.switches for selection in chosen.rows}
    counts = {
        split: {config: _counts(own, switches) for config, own in _by_config(cuts).items()}
        for split, cuts in splits.items()
    }
    used = {cut.row for cuts in splits.values() for cut in cuts}
    dropped: dict[tuple[str, str], Dropped] = {}
    unread: Counter[str] = Counter()
    for selection in chosen.rows:
        is_used = selection.entry.id in used
        unread[selection.config] += selection.entry.num_unread * is_used
        reasons = _reasons(selection, rows.get(selection.entry.id), is_used)
        for number, (reason, steps) in enumerate(reasons.items()):
            entry = dropped.setdefault((selection.config, reason), Dropped(selection.config, reason))
            entry.steps += steps
            entry.steps_in_kept_rows += steps * is_used
            entry.rows += number == 0 and not is_used
    losses = sorted(dropped.values(), key=lambda each: (each.config, -each.steps))
    return PlanReport(counts, losses, dict(+unread), verdicts, chosen.excluded, chosen.partial_episodes)


def _by_config(cuts: list[Cut]) -> dict[str, list[Cut]]:
    configs = defaultdict(list)
    for cut in cuts:
        configs[config_of(cut.row)].append(cut)
    return dict(configs)


def _counts(cuts: list[Cut], switches: Mapping[str, list[int]]) -> Counts:
    uses = Counter((cut.row, *cut.trained[-1:]) for cut in cuts)
    times: dict[object, int] = {}
    for (row, *_), count in uses.items():
        times[row] = max(times.get(row, 0), count)
    lengths = [cut.tokens for cut in cuts if cut.tokens is not None]
    tokens = {name: int(np.percentile(lengths, at, method="higher")) for name, at in _PERCENTILES.items() if lengths}
    return Counts(
        rows=len(times),
        samples=len(cuts),
        trained_steps=count_trained(cuts),
        switches=sum(step in switches[cut.row] for cut in cuts for step in cut.trained),
        tokens=tokens or None,
        repeats=dict(sorted(Counter(times.values()).items())),
        budget=_budget(cuts, lengths) if lengths else None,
    )


def _budget(cuts: list[Cut], lengths: list[int]) -> TokenBudget:
    over = {name: sum(length > limit for length in lengths) for name, limit in _LENGTHS.items()}
    return TokenBudget(sum(lengths), sum(it.trained_tokens for it in cuts), sum(it.image_tokens for it in cuts), over)


def _reasons(selection: SelectedRow, row: RowCuts | None, is_used: bool) -> dict[str, int]:
    """How many of a row's steps were lost for each reason, the one that decided the row's fate first."""
    reasons: Counter[str] = Counter()
    if selection.trained and row and row.cuts and not is_used:
        reasons["thinned by the mix"] = count_trained(row.cuts)
    reasons.update(row.dropped.values() if row else [])
    if selection.is_selected and not selection.trained and not is_used:
        reasons["has no trained step"] = 0
    unchosen = selection.entry.num_steps - selection.entry.num_masked - len(selection.trained)
    if unchosen or not selection.is_selected:
        reasons[selection.reason or NOT_CHOSEN] = unchosen
    return reasons
