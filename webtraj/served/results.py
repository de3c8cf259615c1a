"""What the stored answers say about a run's steps. Nothing here needs a server or the openai client."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar, get_args

import msgspec
from msgspec import Struct

from webtraj.records.former_keys import present_key
from webtraj.review import formatting
from webtraj.review.answers import Answer, AnswerStore, Fault
from webtraj.served.questions import Question, Target
from webtraj.terminal import printable

_IMAGE_DATA = re.compile(rb'("url":"data:[^;"]*;base64,)([^"]*)')


class StepId(NamedTuple):
    row: str
    step: int


class RunReport(Struct, kw_only=True):
    model: str
    prompt: str  # with commas between them, if the rows were asked in several ways
    steps: int
    answered: int  # with a verdict or a prediction
    faults: dict[str, int]
    missing: int  # not asked yet, or no reply came
    skipped: dict[str, int]  # not among `steps`
    note: str

    def heading(self) -> str:
        lines = [f"{printable(self.model)} (prompt {self.prompt}) answered {self.answered:,} of {self.steps:,}."]
        if faults := [f"{count:,} {fault.replace('_', ' ')}" for fault, count in self.faults.items() if count]:
            lines.append(f"Left out of the figures: {', '.join(faults)}. --ask-again repeats these.")
        if self.missing:
            lines.append(f"No reply yet for {self.missing:,}. The next run with --url asks for these.")
        return "\n".join([*lines, *skipped_lines(self.skipped)])


class DryRun(Struct):
    calls: int
    steps: int
    skipped: dict[str, int]
    first_step: StepId | None
    first_request: Any  # with each screenshot's length in place of its bytes

    def __str__(self) -> str:
        lines = [*skipped_lines(self.skipped), f"Would make {self.calls:,} calls for {self.steps:,} steps."]
        if first := self.first_step:
            shown = json.dumps(self.first_request, indent=2, ensure_ascii=False).split("\n")
            lines[:0] = [f"The first request, for {first.row} step {first.step}:", *shown]
        return "\n".join(map(printable, lines))


class Run(Struct):
    """The steps that a run was about, and what became of those that it asked."""

    question: Question
    targets: list[Target]
    skipped: dict[str, int]
    failures: dict[str, int] = {}
    dry_run: DryRun | None = None

    def stored(self) -> Iterator[tuple[Target, Answer]]:
        """Oldest first, so a later answer replaces an earlier one. Duplicate rows share theirs."""
        wanted: dict[object, list[Target]] = {}
        for target in self.targets:
            wanted.setdefault((target.run, target.key, target.step), []).append(target)
        for it in AnswerStore().of_model(self.question.kind, self.question.model):
            for target in wanted.get((it.run, *present_key(self.question.catalog.aliases, it.key, it.step)), ()):
                yield target, it.answer

    def answers(self) -> dict[Target, Answer]:
        """In the files' order, and without their text, which would fill the memory."""
        latest = {target: answer.without_text() for target, answer in self.stored()}
        return {target: latest[target] for target in self.targets if target in latest}

    def unanswered(self, ask_faults_again: bool = False) -> list[Target]:
        """Of duplicate rows, only one is asked about."""
        known = {target for target, answer in self.stored() if not (ask_faults_again and answer.fault)}
        return list({(it.run, it.key, it.step): it for it in self.targets if it not in known}.values())

    def rehearse(self, calls: list[Target]) -> DryRun:
        if not calls:
            return DryRun(0, len(self.targets), self.skipped, None, None)
        first = StepId(calls[0].row, calls[0].step)
        body = self.question.body(self.question.row(first.row), first.step)
        outline = _IMAGE_DATA.sub(lambda found: b"%s<%d characters>" % (found[1], len(found[2])), body)
        return DryRun(len(calls), len(self.targets), self.skipped, first, msgspec.json.decode(outline))

    def counts(self, answers: dict[Target, Answer]) -> dict[str, Any]:
        """The fields of a `RunReport`, but for its note."""
        faults = Counter(answer.fault for answer in answers.values())
        return {
            "model": self.question.model,
            "prompt": ", ".join(sorted({target.run.prompt for target in self.targets})),
            "steps": len(self.targets),
            "answered": faults[None],
            "faults": {fault: faults[fault] for fault in get_args(Fault)},
            "missing": len(self.targets) - len(answers),
            "skipped": self.skipped,
        }


ReportType = TypeVar("ReportType", bound=RunReport)


@dataclass(repr=False)
class RunResult(Generic[ReportType]):
    """What `judge` and `predict` return. It prints as the command's report.

    Attributes:
        report: The counts and the figures.
        disagreements: The `(row, step)` of each step where the model differs from the data, in the files' order.
    """

    report: ReportType
    disagreements: list[StepId]
    _run: Run

    @cached_property
    def outcomes(self) -> dict[StepId, Answer]:
        """Each step's answer by `(row, step)`. It has one of `judgement`, `prediction` and `fault`."""
        latest = dict(self._run.stored())
        return {StepId(it.row, it.step): latest[it] for it in self._run.targets if it in latest}

    @property
    def failures(self) -> dict[str, int]:
        """How many steps got no reply in this run, by cause. The next run asks for them again."""
        return self._run.failures

    @property
    def dry_run(self) -> DryRun | None:
        """What would have been sent, if this was a dry run."""
        return self._run.dry_run

    def __repr__(self) -> str:
        return str(self.dry_run or self.report)


def skipped_lines(skipped: dict[str, int]) -> list[str]:
    return [f"Passed over {count:,}: {printable(reason)}." for reason, count in skipped.items()]


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def percent(value: float | None) -> str:
    return "-" if value is None else formatting.percent(value)
