"""Turns samples into a batch whose labels cover the trained steps and nothing else."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from webtraj.errors import DataError
from webtraj.records.model import NO_KEYS, Message
from webtraj.training.chat import tools_of
from webtraj.training.templates import ChatTemplate, Rendered

IGNORED = -100


class Collator:
    """For `SFTTrainer`, `Trainer` or a DataLoader. Takes samples from `training_dataset`, or the loader's rows."""

    def __init__(self, processor: Any) -> None:
        self.template = ChatTemplate(processor)

    def __call__(self, samples: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        rendered = [self._render(sample) for sample in samples]
        batch = self.template.encode(
            [each.text for each in rendered],
            [list(sample.get("images") or []) for sample in samples],
            padding=True,
            padding_side="right",
            return_tensors="pt",
        )
        ids = batch["input_ids"]
        labels = ids.new_full(ids.shape, IGNORED)
        for line, each in enumerate(rendered):
            for span in self.template.trained_spans(each, ids[line].numpy()):
                labels[line, span] = ids[line, span]
        return {**batch, "labels": labels}

    def _render(self, sample: Mapping[str, Any]) -> Rendered:
        name = f"row {sample['id']}" if "id" in sample else "a row"
        try:
            messages = msgspec.convert(sample["messages"], list[Message])
        except (KeyError, msgspec.ValidationError):
            raise DataError(
                f"The collator found no messages in the loader's form in {name}. Give it samples from "
                "training_dataset or rows from hf_loader, and set remove_unused_columns=False in a plain Trainer."
            ) from None
        return self.template.render(messages, tools_of(sample.get("extra", NO_KEYS)), name)
