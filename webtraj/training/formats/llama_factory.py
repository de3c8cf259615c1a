"""ShareGPT files for LLaMA-Factory. It trains every reply or only the last, so each trained turn ends a sample."""

import shlex
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
import yaml

from webtraj.catalog.scan import RowEntry
from webtraj.limits import MAX_IMAGE_PIXELS
from webtraj.records.jsontext import to_json
from webtraj.records.messages import IMAGE_TAG
from webtraj.records.model import Message, Row
from webtraj.records.prompts import tools_of
from webtraj.records.rows import stated_keys
from webtraj.storage.source import Source
from webtraj.training.chat import SpecialTokenEscaper, chat_message, joined, with_reasoning
from webtraj.training.formats.base import Progress, SizedCut
from webtraj.training.formats.lines import LinesFormat
from webtraj.training.plan import SamplePlan
from webtraj.training.processors import max_pixels_of
from webtraj.training.sampler import CountTokens, Cutter, RowCuts, Sampler
from webtraj.training.samples import Sample
from webtraj.training.shape import Shape

_CONFIG = "llama-factory.yaml"
_DATASETS = {"train": ("dataset", "webtraj"), "validation": ("eval_dataset", "webtraj_validation")}
_SETTINGS = {
    "stage": "sft",
    "do_train": True,
    "mask_history": True,  # or every reply of every sample is trained, the masked ones too
    "preserve_thinking": True,  # or the earlier steps lose their reasoning
    "cutoff_len": 1 << 24,  # or samples are truncated to 2,048 tokens without a word
    "per_device_train_batch_size": 1,  # as they are long
    "per_device_eval_batch_size": 1,
}
_COLUMNS = {"messages": "conversations", "system": "system", "tools": "tools", "images": "images"}
_QWEN_TOKENS = [f"<|{name}|>" for name in ("im_start", "im_end", "vision_start", "image_pad", "video_pad")]
_escape = SpecialTokenEscaper([IMAGE_TAG, "<video>", "<audio>", "{{idx}}", *_QWEN_TOKENS])
_escape_calls = SpecialTokenEscaper(["<tool_call>", "</tool_call>"])
_TOOL_RESULTS = "\n</tool_response>\n<tool_response>\n"  # as LLaMA-Factory itself joins several


class TurnSampler(Sampler, frozen=True):
    """A sample trains one turn: a step, or several with no other message between them."""

    def cuts_from_catalog(self, entry: RowEntry, trained: list[int]) -> RowCuts | None:
        return None

    def cuts(
        self, source: Source, row: Row, trained: list[int], shape: Shape, count_tokens: CountTokens | None
    ) -> RowCuts:
        cutter = Cutter(row, shape, count_tokens)
        turns = groupby(enumerate(trained), lambda it: row.steps[it[1]].message - it[0])
        cuts = [cut for _, turn in turns for cut in cutter.cuts([step for _, step in turn], keep_tail=False)]
        return RowCuts(cuts, cutter.dropped)


class LlamaFactory(LinesFormat):
    default_sampler = TurnSampler()

    def record(self, sample: Sample, images: list[str]) -> dict[str, Any]:
        first, tools = sample.messages[0], tools_of(sample.extra)
        has_system = first.role.lower() == "system" and not first.num_images
        return {
            "id": sample.id,
            "source_steps": sample.source_steps,
            "system": first.text if has_system else "",
            "conversations": list(_turns(sample.messages[has_system:])),
            "tools": to_json(tools) if tools else "",
            "images": images,
            **stated_keys(sample),
        }

    def write(self, plan: SamplePlan, splits: dict[str, list[SizedCut]], folder: Path, progress: Progress) -> None:
        super().write(plan, splits, folder, progress)
        described = {
            _DATASETS[split][1]: {"file_name": f"{split}.jsonl", "formatting": "sharegpt", "columns": _COLUMNS}
            for split in splits
        }
        (folder / "dataset_info.json").write_bytes(msgspec.json.format(msgspec.json.encode(described)) + b"\n")
        settings = _SETTINGS | dict(_DATASETS[split] for split in splits)
        # Its default would shrink a 1280x720 screenshot.
        settings["image_max_pixels"] = max_pixels_of(plan.processor) or MAX_IMAGE_PIXELS
        settings |= {"eval_strategy": "epoch"} if "validation" in splits else {}
        (folder / _CONFIG).write_bytes(yaml.safe_dump(settings, sort_keys=False).encode())

    def usage(self, folder: Path) -> str:
        return (
            f"Train with: llamafactory-cli train {shlex.quote(str(folder / _CONFIG))} "
            f"dataset_dir={shlex.quote(str(folder))} model_name_or_path=MODEL template=TEMPLATE output_dir=OUT\n"
            "A config of your own needs that file's settings: without mask_history, masked steps are trained."
        )


def _turns(messages: list[Message]) -> Iterator[dict[str, Any]]:
    """Prompts and replies take turns, or LLaMA-Factory skips the sample. An empty prompt parts two replies."""
    has_prompt = False
    for loss, run in groupby(messages, lambda message: message.loss):
        chats = [chat_message(message, _escape) for message in run]
        texts = [with_reasoning(chat, joined(chat["content"], IMAGE_TAG)) for chat in chats]
        if loss is None:
            are_results = all(chat["role"] == "tool" for chat in chats)
            kind, separator = ("observation", _TOOL_RESULTS) if are_results else ("human", "\n")
            yield {"from": kind, "value": separator.join(texts)}
        else:
            yield from [] if has_prompt else [{"from": "human", "value": ""}]
            calls = [call["function"] for chat in chats for call in chat.get("tool_calls", [])]
            yield _reply("\n".join(filter(None, texts)), calls) | {"loss": loss}
        has_prompt = loss is None


def _reply(text: str, calls: list[Any]) -> dict[str, Any]:
    """LLaMA-Factory finds the calls by the first pair of tags, and spells them as the model's template does."""
    if not calls:
        return {"from": "gpt", "value": text}
    tagged = f"<tool_call>{_escape_calls(to_json(calls))}</tool_call>"
    return {"from": "function_call", "value": _escape_calls(text) + tagged}
