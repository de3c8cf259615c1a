"""A sample as ms-swift reads it, from an export or through the plugin."""

import shlex
from pathlib import Path
from typing import Any

from webtraj.records.messages import IMAGE_TAG, weight_of
from webtraj.records.model import Message
from webtraj.records.prompts import tools_of
from webtraj.records.rows import stated_keys
from webtraj.training.chat import SpecialTokenEscaper, chat_message, joined, with_reasoning
from webtraj.training.formats.lines import LinesFormat
from webtraj.training.samples import Sample

_escape = SpecialTokenEscaper([IMAGE_TAG])
# In a row without images, ms-swift would replace `<img>PATH</img>` in a page's text with that local file.
_escape_without_images = SpecialTokenEscaper([IMAGE_TAG, "</img>"])
_escape_think = SpecialTokenEscaper(["<think>"])
# ms-swift merges adjacent tool calls under the first one's flag. An empty masked message keeps them apart.
_SEPARATOR = {"role": "assistant", "content": "", "loss": 0}


class MsSwift(LinesFormat):
    def record(self, sample: Sample, images: list[str]) -> dict[str, Any]:
        return swift_record(sample, images)

    def usage(self, folder: Path) -> str:
        files = {"--dataset": folder / "train.jsonl", "--val_dataset": folder / "validation.jsonl"}
        named = " ".join(f"{option} {shlex.quote(str(path))}" for option, path in files.items() if path.exists())
        return f"Train with: ROOT_IMAGE_DIR={shlex.quote(str(folder))} swift sft --model MODEL {named} --strict true"


def swift_record(sample: Sample, images: list[str]) -> dict[str, Any]:
    """Text has `<image>` tags, as ms-swift loses an image in the parts of a `tool` message."""
    escape = _escape if images else _escape_without_images
    messages: list[dict[str, Any]] = []
    for chat in (_message(message, escape) for message in sample.messages):
        if (
            messages
            and "tool_calls" in messages[-1]
            and "tool_calls" in chat
            and messages[-1].get("loss") != chat.get("loss")
        ):
            messages.append(dict(_SEPARATOR))
        messages.append(chat)
    record = {
        "id": sample.id,
        "source_steps": sample.source_steps,
        "channel": sample.source,
        "messages": messages,
        "images": images,
        **stated_keys(sample),
    }
    return record | {"tools": tools} if (tools := tools_of(sample.extra)) else record


def _message(message: Message, escape: SpecialTokenEscaper) -> dict[str, Any]:
    chat = chat_message(message, escape)
    chat["content"] = with_reasoning(chat, joined(chat["content"], IMAGE_TAG))
    chat.pop("reasoning_content", None)
    if message.loss is not None:
        # Its Qwen3.5 template drops all that precedes the last `<think>` in the reasoning.
        reasoning, closer, rest = chat["content"].partition("</think>")
        if closer:
            start = len(reasoning) - len(reasoning.lstrip()) + 1  # past a tag that opens the message
            chat["content"] = reasoning[:start] + _escape_think(reasoning[start:]) + closer + rest
        chat["loss"] = message.loss
    if weight := weight_of(message):
        chat["loss_scale"] = weight
    return chat
