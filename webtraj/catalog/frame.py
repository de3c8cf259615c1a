"""The catalog's steps as a pandas table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from webtraj.catalog.filters import Filter, matching_steps
from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.records.model import SWITCH
from webtraj.storage.source import Data


def steps_table(data: Data, config: str | None = None, where: Filter | None = None) -> pd.DataFrame:
    """One line for each step, in the files' order. docs/loading.md describes the columns."""
    catalog = open_catalog(data, config).require_whole()
    return steps_frame(catalog, matching_steps(catalog, where or Filter()))


def steps_frame(catalog: Catalog, chosen: np.ndarray) -> pd.DataFrame:
    steps = catalog.steps

    def named(names: Sequence[str | None], numbers: np.ndarray) -> "pd.Series[str]":
        return pd.Series(np.array(names, object)).infer_objects().take(numbers[chosen]).reset_index(drop=True)

    def optional(values: np.ndarray, present: np.ndarray) -> pd.arrays.IntegerArray:
        return pd.arrays.IntegerArray(values[chosen], ~present[chosen])

    actions = named(catalog.actions, steps.action)
    return pd.DataFrame(
        {
            "row": named([row.id for row in catalog.rows], steps.row),
            "step": steps.step[chosen],
            "episode": named([episode.id for episode in catalog.episodes], steps.episode),
            "episode_step": steps.episode_step[chosen],
            "source": named(catalog.source.configs, steps.config),
            "side": named([row.side for row in catalog.rows], steps.row),
            "action": actions,
            "loss": steps.loss[chosen],
            "is_switch": actions == SWITCH,
            "image": optional(steps.image, steps.image >= 0),
            "x": optional(steps.x, steps.num_points > 0),
            "y": optional(steps.y, steps.num_points > 0),
            "to_x": optional(steps.to_x, steps.num_points > 1),
            "to_y": optional(steps.to_y, steps.num_points > 1),
            "task_key": named([row.task_key for row in catalog.rows], steps.row),
            "episode_gap": named([episode.gap for episode in catalog.episodes], steps.episode),
        }
    )
