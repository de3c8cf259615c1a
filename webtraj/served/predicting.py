"""Gives a policy a step's context, in the dataset's own format or in GUI_4B's, and compares the two actions."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from webtraj.catalog.filters import Where, as_filter
from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.errors import DataError
from webtraj.records.calls import Reply
from webtraj.records.jsontext import Json, to_json
from webtraj.records.model import ANSWER, REASONING, SWITCH, Message, Row
from webtraj.records.points import Size, points_of, to_pixels
from webtraj.records.prompts import tools_of
from webtraj.records.replies import read_reply, reply_of
from webtraj.review.answers import DEFAULT_RADIUS, Answer, Prediction
from webtraj.served import CONCURRENCY, RETRIES, TIMEOUT_SECONDS
from webtraj.served.questions import NO_SCALE, Question, digest_of
from webtraj.served.results import Run, RunReport, RunResult, StepId, percent, share
from webtraj.served.running import Server, run_question
from webtraj.storage.source import Configs, Data
from webtraj.terminal import aligned, printable
from webtraj.training.chat import request_messages
from webtraj.training.gui4b_prompt import FilePath, Gui4bFiles, Gui4bRow, Gui4bSample, read_gui4b_files

_OWN_SETTINGS = {"temperature": 0, "max_tokens": 4096}
_MODEL_CARD_SETTINGS = {
    "max_tokens": 4096,
    "temperature": 0.6,
    "top_p": 0.95,
    "top_k": 20,
    "chat_template_kwargs": {"enable_thinking": True},
}


class Score(Struct):
    steps: int
    same_action: int
    action_agreement: float | None
    with_point: int  # recorded steps that have one
    within_radius: int
    share_within_radius: float | None  # of `with_point`, so predicting no point is a miss
    mean_distance: float | None  # in pixels, where both have a point
    median_distance: float | None

    def cells(self) -> list[str]:
        distances = ["-" if it is None else f"{it:.0f} px" for it in (self.median_distance, self.mean_distance)]
        actions = [f"{self.steps:,}", percent(self.action_agreement)]
        return [*actions, f"{self.with_point:,}", percent(self.share_within_radius), *distances]


class Switches(Struct):
    recorded: int
    predicted: int
    both: int
    precision: float | None
    recall: float | None


class PredictReport(RunReport, kw_only=True):
    radius: float
    total: Score
    masked: Score
    trained: Score
    by_action: dict[str, Score]
    switch: dict[str, Switches]  # for each config that has switch steps

    def __str__(self) -> str:
        table = [["Recorded", "Steps", "Same action", "With a point", f"Within {self.radius:g} px", "Median", "Mean"]]
        groups = [("all steps", self.total), ("trained steps", self.trained), ("masked steps", self.masked)]
        table += [[name, *score.cells()] for name, score in (*groups, *self.by_action.items())]
        switches = [
            f"switch in {printable(config)}: precision {percent(it.precision)} of {it.predicted:,} predicted, "
            f"recall {percent(it.recall)} of {it.recorded:,} recorded."
            for config, it in self.switch.items()
        ]
        return "\n\n".join([self.heading(), aligned(table), "\n".join([*switches, self.note])])


def predict(
    data: Data,
    model: str,
    url: str | None = None,
    *,
    config: Configs = None,
    where: Where = None,
    limit: int | None = None,
    seed: int = 0,
    format: str | None = None,
    system_prompt: FilePath | None = None,
    tools: FilePath | None = None,
    keep_images: int | None = None,
    radius: float = DEFAULT_RADIUS,
    settings: Mapping[str, Any] | None = None,
    concurrency: int = CONCURRENCY,
    timeout: float = TIMEOUT_SECONDS,
    retries: int = RETRIES,
    ask_again: bool = False,
    dry_run: bool = False,
) -> RunResult[PredictReport]:
    """Gives a served policy each step's context, and compares its action with the recorded one.

    Each answer is stored as it arrives, so a second call asks only for what is missing.

    Args:
        data: The dataset: a folder, a file, or `owner/name` on the Hub.
        model: The model's name on the server.
        url: An OpenAI-compatible server. Without it nothing is sent, and the stored answers are reported.
        config, where, limit, seed: Choose the steps, as for `judge`.
        format: "own" sends each row's messages as they are. "gui4b", the default when its two files are named,
            sends the layout of GUI_4B's model card.
        system_prompt: GUI_4B's `system_prompt.md`.
        tools: GUI_4B's `tools.json`.
        keep_images: Send only this many screenshots, the latest.
        radius: Points this many pixels apart still agree.
        settings, concurrency, timeout, retries, ask_again, dry_run: Control the requests, as for `judge`.

    Returns:
        The `report`, each step's answer in `outcomes`, and as `disagreements` the steps where the policy chose
        another action or pointed too far away. Steps are keyed by `(row, step)`.
    """
    kind = (format or ("gui4b" if system_prompt or tools else "own")).lower()
    if kind not in ("own", "gui4b"):
        raise DataError(f'There is no format "{format}". Choose own or gui4b.')
    if kind == "gui4b" and not (system_prompt and tools and keep_images in (None, 1)):
        raise DataError("GUI_4B's format has one screenshot, and needs the model's --system-prompt and --tools.")
    if kind == "own" and (system_prompt or tools):
        raise DataError("The own format keeps each row's system prompt. Leave out --system-prompt and --tools.")
    if not radius >= 0 or (keep_images or 0) < 0:
        raise DataError("radius and keep_images must be 0 or more.")
    files = read_gui4b_files(system_prompt, tools) if system_prompt and tools else None
    wanted, catalog = as_filter(where), open_catalog(data, config).require_whole()
    question: Question
    if files:
        question, wanted = Gui4bPolicy(catalog, model, files, settings), replace(wanted, side=wanted.side or "O")
    else:
        question = OwnPolicy(catalog, model, settings, keep_images)
    server = Server(url, concurrency, timeout, retries)
    return _result(run_question(question, wanted, limit, seed, server, ask_again=ask_again, dry_run=dry_run), radius)


class OwnPolicy(Question):
    """Sends the row's messages before the step as they are. `keep_images` keeps only the latest screenshots."""

    def __init__(
        self, catalog: Catalog, model: str, settings: Mapping[str, Any] | None = None, keep_images: int | None = None
    ) -> None:
        super().__init__(catalog, "predict", model, {**_OWN_SETTINGS, **(settings or {})})
        self._keep_images = keep_images

    def prompt(self, row: Row) -> str:
        return "own-1" if self._keep_images is None else f"own-1, keeping {self._keep_images}"

    def skips(self, row: Row, step: int) -> str | None:
        if row.coordinates == "unknown":
            return NO_SCALE
        return "the action is unreadable" if row.steps[step].action in (None, REASONING) else None

    def content(self, row: Row, step: int) -> Json:
        messages, tools = row.messages[: row.steps[step].message], tools_of(row.extra)
        count = sum(message.num_images for message in messages)
        first = 0 if self._keep_images is None else count - self._keep_images
        images = (self.image(row.source, row.images[at]) if at >= first else None for at in range(count))
        return {"messages": request_messages(messages, images), **({"tools": tools} if tools else {})}

    def read(self, row: Row, step: int, message: Message) -> Answer | None:
        reply = reply_of(message)
        # These two dialects mark their answers.
        if not reply.calls and "<answer>" not in message.text and row.dialect in ("harness", "gui4b"):
            return None
        image = row.steps[step].image
        size = None if image is None else self.catalog.source.screenshots_of(row.id).pixel_size(row.images[image])
        return _compared(reply, row, step, [row.steps[step].action], size)


class Gui4bPolicy(Question):
    def __init__(
        self, catalog: Catalog, model: str, files: Gui4bFiles, settings: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(catalog, "predict", model, {**_MODEL_CARD_SETTINGS, **(settings or {})})
        self._files, self._prompt = files, f"gui4b-2, files {digest_of(files)}"
        self._converted = lru_cache(32)(lambda row_id: Gui4bRow(self.row(row_id)))

    def prompt(self, row: Row) -> str:
        return self._prompt

    def skips(self, row: Row, step: int) -> str | None:
        return self._converted(row.id).no_equivalent(step)

    def content(self, row: Row, step: int) -> Json:
        sample, _ = self._sample(row, step)
        messages = request_messages(sample.prompt, [self.image(row.source, sample.screenshot)])
        return {"messages": messages, "tools": self._files.tools}

    def read(self, row: Row, step: int, message: Message) -> Answer | None:
        reply, (sample, size) = reply_of(message), self._sample(row, step)
        if not reply.calls:
            return None
        expected = [read_reply(sample.reply).action, *self._converted(row.id).lead_in(step)]
        return _compared(reply, row, step, expected, size)

    def _sample(self, row: Row, step: int) -> tuple[Gui4bSample, Size]:
        """Without the lead-in, which would give the action away."""
        image = row.steps[step].image
        assert image is not None
        size = self.catalog.source.screenshots_of(row.id).pixel_size(row.images[image])
        return self._converted(row.id).sample(step, self._files.system_prompt, size, lead_in=False), size


def _compared(reply: Reply, row: Row, step: int, expected: list[str | None], size: Size | None) -> Answer | None:
    """`expected` has the names that count as the recorded action, in the format that was asked in."""
    if reply.action is None:
        return None
    arguments = reply.calls[0].arguments if reply.calls else {ANSWER: reply.answer}
    points, recorded, distance = points_of(arguments, row.coordinates or "1000", size), row.steps[step].points, None
    if size and points and len(points) == len(recorded):
        pairs = zip(points, recorded, strict=True)
        distance = max(math.dist(to_pixels(one, size), to_pixels(other, size)) for one, other in pairs)
    prediction = Prediction(reply.think, reply.action, to_json(arguments), points, reply.action in expected, distance)
    return Answer(prediction=prediction)


def _result(run: Run, radius: float) -> RunResult[PredictReport]:
    catalog, steps, answers = run.question.catalog, run.question.catalog.steps, run.answers()
    predicted = {target.index: answer.prediction for target, answer in answers.items() if answer.prediction}
    by_action = defaultdict(list)
    for index in predicted:
        by_action[str(catalog.actions[steps.action[index]])].append(index)

    def score(indexes: list[int]) -> Score:
        pointing = [predicted[index] for index in indexes if steps.num_points[index]]
        return _score([predicted[index] for index in indexes], pointing, radius)

    report = PredictReport(
        **run.counts(answers),
        note="This is agreement with a recording, not success at the task: another action may be as good.",
        radius=radius,
        total=score(list(predicted)),
        masked=score([index for index in predicted if not steps.loss[index]]),
        trained=score([index for index in predicted if steps.loss[index]]),
        by_action={action: score(by_action[action]) for action in sorted(by_action)},
        switch=_switches(catalog, predicted, set(by_action.get(SWITCH, ()))),
    )
    disagreements = [
        StepId(target.row, target.step)
        for target, answer in answers.items()
        if answer.prediction and not answer.prediction.agrees(bool(steps.num_points[target.index]), radius)
    ]
    return RunResult(report, disagreements, run)


def _score(predictions: list[Prediction], pointing: list[Prediction], radius: float) -> Score:
    same, within = sum(it.same_action for it in predictions), sum(it.is_within(radius) for it in pointing)
    distances = [it.distance for it in pointing if it.distance is not None]
    return Score(
        steps=len(predictions),
        same_action=same,
        action_agreement=share(same, len(predictions)),
        with_point=len(pointing),
        within_radius=within,
        share_within_radius=share(within, len(pointing)),
        mean_distance=statistics.fmean(distances) if distances else None,
        median_distance=statistics.median(distances) if distances else None,
    )


def _switches(catalog: Catalog, predicted: dict[int, Prediction], recorded: set[int]) -> dict[str, Switches]:
    found = {}
    for number, (config, scan) in enumerate(catalog.scans.items()):
        asked = {index for index in predicted if catalog.steps.config[index] == number}
        if asked and SWITCH in scan.actions:
            real, said = asked & recorded, {index for index in asked if predicted[index].action == SWITCH}
            both = len(real & said)
            found[config] = Switches(len(real), len(said), both, share(both, len(said)), share(both, len(real)))
    return found
