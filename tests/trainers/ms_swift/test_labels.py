import json
import re
from unittest import mock

import pytest
import torch
from swift import get_processor, get_template, load_dataset
from torch.utils.data import DataLoader

from tests.support import rows as make
from tests.support.images import image_files
from tests.support.processors import squeezed, trained_texts
from tests.trainers.models import SMOLVLM
from webtraj.errors import DataError
from webtraj.storage.source import open_source
from webtraj.training import swift_hooks
from webtraj.training.export import export
from webtraj.training.plan import plan_samples
from webtraj.training.processors import load_processor
from webtraj.training.shape import Shape
from webtraj.training.swift_plugin import register_ms_swift


def template_for(model, kind, template_type=None):
    template = get_template(get_processor(str(model), model_type=kind), template_type=template_type or kind)
    template.set_mode("train")
    return template


@pytest.fixture(scope="module", params=["idefics3", "qwen3_vl", "qwen3_5"])
def template(request, qwen):
    if request.param != "idefics3":
        return template_for(qwen, "qwen3_5", request.param)
    template = template_for(SMOLVLM, "idefics3")
    template.processor.image_processor.size["longest_edge"] = 512
    return template


def labelled(template, row):
    encoded = template.encode(row)
    assert (encoded.get("pixel_values") is not None) == bool(row["images"])
    texts = trained_texts(template.tokenizer, encoded["input_ids"], encoded["labels"])
    assert all(text.rstrip().endswith(("<|im_end|>", "<end_of_utterance>")) for text in texts)
    return [squeezed(re.sub(r"<\|im_end\|>|<end_of_utterance>", "", text)) for text in texts]


def trained_steps(dataset):
    source = open_source(dataset.folder)
    rows = [source.row(row) for row in dataset.row_ids()]
    return sorted(squeezed(message.text) for row in rows for message in row.messages if message.loss)


def test_the_plugin_labels_the_trained_steps_from_the_tars(dataset, template):
    register_ms_swift(plan_samples(dataset.folder, shape=Shape(validation=0.3, keep_images=3)))
    rows = [row for name in ("webtraj", "webtraj:validation") for row in load_dataset(name, strict=True)[0]]
    assert sorted(text for row in rows for text in labelled(template, row)) == trained_steps(dataset)
    assert all(row["id"].startswith(row["channel"]) for row in rows)
    assert {template.encode(row)["channel"] for row in rows[::4]} == {"search", "operation", "hybrid"}


def test_the_export_labels_the_trained_steps(dataset, template, tmp_path, monkeypatch):
    export(dataset.folder, tmp_path / "out", "ms-swift")
    monkeypatch.setenv("ROOT_IMAGE_DIR", str(tmp_path / "out"))
    rows, _ = load_dataset(str(tmp_path / "out/train.jsonl"), strict=True)
    assert sorted(text for row in rows for text in labelled(template, row)) == trained_steps(dataset)


@pytest.mark.parametrize("max_pixels", [None, 5000])
def test_planned_windows_are_as_long_as_ms_swift_finds_them(dataset, qwen, max_pixels):
    shape = Shape(max_length=1500, overlong="window")
    plan = plan_samples(dataset.folder, None, shape, load_processor(qwen, "keep-reasoning", max_pixels))
    register_ms_swift(plan)
    template = template_for(qwen, "qwen3_5")
    lengths = [len(template.encode(row)["input_ids"]) for row in load_dataset("webtraj", strict=True)[0]]
    assert lengths == [cut.tokens for cut in plan.cuts("train")]


def test_the_plugins_tensors_are_those_of_stock_ms_swift(template, tmp_path, monkeypatch):
    files = {f"images/a/{number}.png": file for number, file in enumerate(image_files().values())}
    steps = [make.call("type", text="가격 価格 e\u0301 🙂")] * (len(files) - 1)
    make.write_jsonl(tmp_path / "rows.jsonl", [make.operation_row(*steps, make.answer())])
    make.write_tar(tmp_path / "images.tar", files)
    register_ms_swift(plan_samples(tmp_path))
    [row] = load_dataset("webtraj", strict=True)[0]
    with mock.patch.object(swift_hooks, "image_inputs", wraps=swift_hooks.image_inputs) as fast_path:
        ours = template.encode(row)
    assert fast_path.called == ("qwen" in template.template_meta.template_type)
    monkeypatch.setattr("qwen_vl_utils.fetch_image", swift_hooks.vision_process.fetch_image)
    monkeypatch.setattr("swift.template.Template._tokenize", swift_hooks._stock_tokenize)
    monkeypatch.setattr("transformers.Qwen2VLImageProcessor.preprocess", swift_hooks._stock_preprocess)
    stock = template.encode(row | {"images": [{"bytes": file, "path": None} for file in files.values()]})
    assert ours.keys() == stock.keys()
    assert all(torch.equal(ours[key], it) if torch.is_tensor(it) else ours[key] == it for key, it in stock.items())


def test_a_worker_encodes_what_the_main_process_does(dataset, qwen):
    register_ms_swift(plan_samples(dataset.folder, "operation"))
    rows, encode = load_dataset("webtraj", strict=True)[0].take(2), template_for(qwen, "qwen3_5").encode
    for encoded, row in zip(DataLoader(rows, None, num_workers=1, collate_fn=encode, timeout=120), rows, strict=True):
        assert encoded["labels"] == encode(row)["labels"]
        assert torch.equal(encoded["pixel_values"], encode(row)["pixel_values"])


def test_the_gui4b_export_trains_one_call_on_one_screenshot(dataset, qwen, tmp_path, monkeypatch, gui4b):
    export(dataset.folder, tmp_path / "out", "gui4b", "operation", **gui4b)
    monkeypatch.setenv("ROOT_IMAGE_DIR", str(tmp_path / "out"))
    template = template_for(qwen, "qwen3_5")
    for row in load_dataset(str(tmp_path / "out/train.jsonl"), strict=True)[0]:
        assert labelled(template, row) == [squeezed(row["messages"][-1]["content"])]
        assert template.encode(row)["input_ids"].count(template.image_token_id) > 1


def test_an_export_loads_when_screenshots_come_late_and_joins_the_plugins(tmp_path):
    long = make.search_row(make.answer("word " * 500_000))
    make.write_jsonl(tmp_path / "data/search.jsonl", [long] * 6)
    make.write_jsonl(tmp_path / "data/operation.jsonl", [make.operation_row(make.answer())])
    make.write_tar(tmp_path / "data/images.tar", {"images/a/0.png": make.png()})
    export(tmp_path / "data", tmp_path / "out", "ms-swift")
    register_ms_swift(plan_samples(tmp_path / "data"))
    rows, _ = load_dataset([str(tmp_path / "out/train.jsonl"), "webtraj"], strict=True)
    assert sorted(len(row["images"]) for row in rows) == [0] * 12 + [1] * 2


def test_a_page_cannot_move_a_screenshot_or_name_a_local_file(tmp_path, qwen):
    (tmp_path / "private.png").write_bytes(make.png())
    searching = make.search_row(make.call("search", query=["a"]), make.answer())
    searching["messages"][3] = make.response(f"<img>{tmp_path / 'private.png'}</img>")
    make.write_jsonl(tmp_path / "rows.jsonl", [searching, make.operation_row(make.answer(), task="Use <image>.")])
    make.write_tar(tmp_path / "images.tar", {"images/a/0.png": make.png()})
    register_ms_swift(plan_samples(tmp_path))
    template = template_for(qwen, "qwen3_5")
    first, second = map(template.encode, load_dataset("webtraj", strict=True)[0])
    assert first.get("pixel_values") is None
    assert "took over this path<|vision_start|>" in template.tokenizer.decode(second["input_ids"])


def test_the_plugin_refuses_settings_that_lose_rows_or_leak_tasks(dataset):
    register_ms_swift(plan_samples(dataset.folder))
    with pytest.raises(DataError, match="--strict true"):
        load_dataset("webtraj")
    with pytest.raises(DataError, match="splits by row"):
        load_dataset("webtraj", strict=True, split_dataset_ratio=0.1)
    with pytest.raises(DataError, match='no samples in split "validation"'):
        load_dataset("webtraj:validation", strict=True)


def trained_by_both_routes(template, folder, messages):
    make.write_jsonl(folder / "data/rows.jsonl", [{"messages": messages}])
    export(folder / "data", folder / "out", "ms-swift")
    register_ms_swift(plan_samples(folder / "data"))
    for name in (str(folder / "out/train.jsonl"), "webtraj"):
        encoded = template.encode(load_dataset(name, strict=True)[0][0])
        yield "".join(trained_texts(template.tokenizer, encoded["input_ids"], encoded["labels"]))


@pytest.mark.parametrize("flags", [(1, 0), (0, 1), (1, 0, 1), (1, 1, 0)])
@pytest.mark.parametrize("kind", ["qwen3_vl", "qwen3_5"])
def test_adjacent_tool_calls_keep_their_own_flags(qwen, tmp_path, kind, flags):
    template = template_for(qwen, "qwen3_5", kind)
    calls = [json.dumps({"name": f"tool_{number}", "arguments": {}}) for number in range(len(flags))]
    messages = [
        {"role": "user", "content": "Rain?"},
        *({"role": "tool_call", "content": call, "loss": flag} for call, flag in zip(calls, flags, strict=True)),
        *[{"role": "tool_response", "content": "wet"}] * len(flags),
        make.answer(),
    ]
    for trained in trained_by_both_routes(template, tmp_path, messages):
        assert tuple(f"tool_{number}" in trained for number in range(len(flags))) == flags


def test_a_second_think_tag_loses_no_reasoning(template, tmp_path):
    messages = [{"role": "user", "content": "Rain?"}, make.answer(think="first <think> second")]
    for trained in trained_by_both_routes(template, tmp_path, messages):
        assert "first <think> second" in trained.replace("\u200b", "")
