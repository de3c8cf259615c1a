"""Turns samples into a batch whose labels cover the trained steps and nothing else."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from webtraj.errors import DataError
from webtraj.images.columns import columns_of, images_of, messages_of
from webtraj.records.jsontext import to_json
from webtraj.records.prompts import tools_of
from webtraj.training.processors import as_processor
from webtraj.training.templates import ChatTemplate, Rendered

if TYPE_CHECKING:
    from torch import Tensor

IGNORED = -100


class Collator:
    """The `data_collator` for `SFTTrainer` or `Trainer`, or the `collate_fn` of a DataLoader.

    Args:
        processor: The model's processor or tokenizer, as from `load_processor`.
        max_pixels: Replaces the processor's limit on a screenshot's area. Give the plan the same.
    """

    def __init__(self, processor: Any, max_pixels: int | None = None) -> None:
        from webtraj.training.encoding import Encoder  # which needs torch

        processor = as_processor(processor, max_pixels)
        self.template, self.encoder = ChatTemplate(processor), Encoder(processor)

    def __call__(self, samples: Sequence[Any]) -> dict[str, "Tensor"]:
        """Returns the processor's tensors, padded on the right and never truncated, and `labels`.

        Args:
            samples: From `training_dataset`, or the loader's rows, in any `datasets` format.
        """
        if hasattr(samples, "shape"):  # a pandas or Arrow table
            samples = [samples[at : at + 1] for at in range(len(samples))]
        samples = list(map(columns_of, samples))
        rendered = [self._render(sample) for sample in samples]
        batch = self.encoder([each.text for each in rendered], list(map(images_of, samples)))
        ids = batch["input_ids"]
        labels = ids.new_full(ids.shape, IGNORED)
        for line, each in enumerate(rendered):
            for span in self.template.trained_spans(each, ids[line].numpy()):
                labels[line, span] = ids[line, span]
        return {**batch, "labels": labels}

    def _render(self, sample: Mapping[str, Any]) -> Rendered:
        name = f"row {sample['id']}" if "id" in sample else "a row"
        if "messages" not in sample:
            raise DataError(f'There is no column "messages" in {name}. Give the trainer remove_unused_columns=False.')
        # SFTTrainer removes `extra` and keeps `tools`.
        extra = sample.get("extra", to_json({"tools": str(sample.get("tools"))}))
        return self.template.render(messages_of(sample), tools_of(str(extra)), name)
