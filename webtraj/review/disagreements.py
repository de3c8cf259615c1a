"""Where a model disagrees with the data: for review queues, corrections, filters and the replay.

A model may have been asked in several ways. Its latest verdict or prediction on a step is the one that counts.
"""

import logging
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from webtraj.catalog.filters import Where, as_filter, matching_steps
from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.errors import NotFoundError
from webtraj.records.former_keys import Aliases, present_key
from webtraj.records.keys import content_key, task_key_in
from webtraj.records.model import Row
from webtraj.review.answers import DEFAULT_RADIUS, TASK_PROMPT, Answer, AnswerStore, Kind, Stored, judge_prompt
from webtraj.review.following import rows_by_key
from webtraj.storage.source import Configs, Data

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger("webtraj")
_OTHER_QUESTION = "It was asked whether the click suits the task, which is not what this row's flags answer"


def judge_disagreements(data: Data, model: str, config: Configs = None, where: Where = None) -> "pd.DataFrame":
    """The lines of `steps_table` for the steps whose flag a judge would change.

    Args:
        data: The dataset.
        model: The name of a model that `judge` has asked.
        config: One config instead of all.
        where: Only the steps that match this `Filter`, or its text.
    """
    catalog = open_catalog(data, config).require_whole()
    return _table(catalog, disputed_by_judge(catalog, model), where)


def prediction_disagreements(
    data: Data, model: str, config: Configs = None, where: Where = None, *, radius: float = DEFAULT_RADIUS
) -> "pd.DataFrame":
    """The lines of `steps_table` for the steps where a policy chose another action, or pointed elsewhere.

    Args:
        data: The dataset.
        model: The name of a model that `predict` has asked.
        config: One config instead of all.
        where: Only the steps that match this `Filter`, or its text.
        radius: How many pixels a predicted point may lie from the recorded one.
    """
    catalog = open_catalog(data, config).require_whole()
    return _table(catalog, disputed_by_policy(catalog, model, radius), where)


def model_names(catalog: Catalog, kind: Kind) -> list[str]:
    """The models that have answered on this dataset."""
    tasks = {row.task_key for row in catalog.rows}

    def is_here(key: str) -> bool:
        return key in catalog.aliases or (task_key_in(key) in tasks and bool(rows_by_key(catalog, {key})[key]))

    return sorted(model for model, keys in AnswerStore().keys_by_model(kind).items() if any(map(is_here, keys)))


def disputed_by_judge(catalog: Catalog, model: str) -> np.ndarray:
    """Indexes into `catalog.steps`, ascending, where the judge would change the flag."""
    indexes, notice = judge_disputes(catalog, model)
    if notice:
        logger.warning(f"webtraj: {notice}")
    return indexes


def judge_disputes(catalog: Catalog, model: str) -> tuple[np.ndarray, str | None]:
    """The same, with a notice of any answers that do not count: release 0.1 asked hybrid operation's question."""
    prompt_of = cache(lambda row: judge_prompt(catalog.source.row(row)))
    wanted, outdated = {}, set()
    for row, index, prompt, answer in _answers(catalog, "judge", model):
        if answer.judgement and prompt == TASK_PROMPT != prompt_of(row):
            outdated.add(index)
        elif answer.judgement:
            wanted[index] = answer.judgement.should_train
    notice = None
    if count := len(outdated - wanted.keys()):
        notice = (
            f"The judge's answers on {count:,} hybrid steps are not used. Their prompt, {TASK_PROMPT}, asks whether a "
            "click suits the task, and hybrid's flags say whether it carries out the reasoning. "
            "They stay stored. Run `webtraj judge` again to ask the right question."
        )
    return np.array(sorted(at for at, train in wanted.items() if train != bool(catalog.steps.loss[at])), int), notice


def disputed_by_policy(catalog: Catalog, model: str, radius: float = DEFAULT_RADIUS) -> np.ndarray:
    """Indexes into `catalog.steps`, ascending, where the policy chose another action or pointed too far away."""
    predicted = {index: it.prediction for _, index, _, it in _answers(catalog, "predict", model) if it.prediction}
    has_point = catalog.steps.num_points > 0
    return np.array(sorted(index for index, it in predicted.items() if not it.agrees(has_point[index], radius)), int)


def answers_on(row: Row, step: int, aliases: Aliases) -> list[Stored]:
    """One for each model that was asked. A fault shows only where the model gave nothing better."""
    key = content_key(row)
    names = [(old, it.steps.index(step)) for old, it in aliases.items() if it.key == key and step in it.steps]
    found = [it for name in (*names, (key, step)) for it in AnswerStore().of_step(*name)]
    stored = sorted(found, key=lambda it: it.answer.fault is None)
    return [_with_caveat(it, row) for it in {(it.run.kind, it.run.model): it for it in stored}.values()]


def _with_caveat(stored: Stored, row: Row) -> Stored:
    if (said := stored.answer.judgement) and stored.run.prompt == TASK_PROMPT != judge_prompt(row):
        reason = f"{said.reason} ({_OTHER_QUESTION}, so this answer is not used.)"
        return replace(stored, answer=Answer(replace(said, reason=reason)))
    return stored


def _table(catalog: Catalog, indexes: np.ndarray, where: Where) -> "pd.DataFrame":
    from webtraj.catalog.frames import steps_frame  # the viewer starts sooner without pandas

    return steps_frame(catalog, np.intersect1d(indexes, matching_steps(catalog, as_filter(where))))


def _answers(catalog: Catalog, kind: Kind, model: str) -> list[tuple[str, int, str, Answer]]:
    """Each one's row, index into the catalog's steps, and prompt, oldest first."""
    stored = [
        (*present_key(catalog.aliases, it.key, it.step), it.run.prompt, it.answer.without_text())
        for it in AnswerStore().of_model(kind, model)
    ]
    rows = rows_by_key(catalog, {key for key, *_ in stored})
    if not any(rows.values()):
        known = model_names(catalog, kind)
        remedy = f"Choose from: {', '.join(known)}." if known else f"Run `webtraj {kind}` first."
        raise NotFoundError(
            f'No answers of `webtraj {kind}` are stored for this dataset and the model "{model}". {remedy}'
        )
    return [(row, catalog.step_index(row, step), prompt, it) for key, step, prompt, it in stored for row in rows[key]]
