import base64
import io
import json
import re
import tarfile
from itertools import groupby

import datasets
import pytest
import webdataset
import yaml
from PIL import Image

from hf_loader import load_dataset
from tests.support import rows as make
from tests.support.hub import REPO, serving
from webtraj.storage.source import open_source
from webtraj.training.export import export
from webtraj.training.plan import plan_samples
from webtraj.training.shape import Shape


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def members_of(folder):
    members = {}
    for path in folder.glob("*.tar"):
        with tarfile.open(path) as tar:
            members |= {member.name: tar.extractfile(member).read() for member in tar}
    return members


def loader_rows(folder):
    source = open_source(folder)
    for row in load_dataset(folder, split="train").remove_columns("images"):
        images = [source.screenshots.read(image) for image in source.row(row["id"]).images]
        yield row | {"images": images, "source_steps": list(range(row["num_steps"]))}


@pytest.fixture
def small_shards(monkeypatch):
    for module in ("parquet", "webdataset"):
        monkeypatch.setattr(f"webtraj.training.formats.{module}.SHARD_BYTES", 60_000)


def test_ms_swift_has_the_rows_text_and_only_the_needed_images(dataset, tmp_path):
    export(dataset.folder, tmp_path, "ms-swift", shape=Shape(drop=["operation/0"], validation=0.3))
    source, members = open_source(dataset.folder), members_of(dataset.folder)
    records = read_jsonl(tmp_path / "train.jsonl") + read_jsonl(tmp_path / "validation.jsonl")
    assert sorted(record["id"] for record in records) == sorted(set(dataset.row_ids()) - {"operation/0"})
    for record in records:
        row = source.row(record["id"])
        assert record["channel"] == row.source
        assert record["images"] == row.images[: len(record["images"])]
        for written, message in zip(record["messages"], row.messages, strict=False):
            assert written["content"] == "".join(part.text or "<image>" for part in message.content)
            assert (written["role"], written.get("loss")) == (message.role, message.loss)
    files = {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in tmp_path.rglob("*.png")}
    assert files == {image: members[image] for record in records for image in record["images"]}
    assert read_jsonl(tmp_path / "train.jsonl")[0]["images"]


def test_parquet_is_the_loaders_rows(dataset, tmp_path, small_shards):
    export(dataset.folder, tmp_path, "parquet")
    assert len(list(tmp_path.glob("data/operation/*.parquet"))) > 1
    stock = datasets.load_dataset(str(tmp_path), split="train")
    rows = stock.cast_column("images", datasets.List(datasets.Image(decode=False)))
    assert [row | {"images": [cell["bytes"] for cell in row["images"]]} for row in rows] == list(
        loader_rows(dataset.folder)
    )
    source = open_source(dataset.folder)
    assert all([cell["path"] for cell in row["images"]] == source.row(row["id"]).images for row in rows)


def test_parquet_has_each_config_and_split(dataset, tmp_path):
    report = export(dataset.folder, tmp_path, "parquet", shape=Shape(validation=0.4)).report
    for config in ("search", "hybrid"):
        expected = {split: configs[config].samples for split, configs in report.splits.items() if config in configs}
        assert datasets.load_dataset(str(tmp_path), config).num_rows == expected


@pytest.mark.parametrize("streaming", [False, True])
def test_shuffled_parquet_mixes_the_configs_and_still_has_each(dataset, tmp_path, small_shards, streaming):
    shape = Shape(shuffle=True, validation=0.3)
    export(dataset.folder, tmp_path, "parquet", shape=shape)
    planned = [cut.row for cut in plan_samples(dataset.folder, shape=shape).cuts("train")]
    assert len(list(groupby(planned, lambda row: row[0]))) > 3
    for config in ("all", "search", "hybrid"):
        rows = datasets.load_dataset(str(tmp_path), config, split="train", streaming=streaming)
        assert [row["id"] for row in rows] == [row for row in planned if config in ("all", row.split("/")[0])]


def test_a_webdataset_sample_is_one_row(dataset, tmp_path, small_shards):
    export(dataset.folder, tmp_path, "webdataset")
    shards = sorted(map(str, tmp_path.glob("train-*.tar")))
    assert len(shards) > 1
    samples = list(webdataset.WebDataset(shards, shardshuffle=False))
    rows = [json.loads(sample["json"]) for sample in samples]
    found = [
        row | {"images": [sample[name] for name in row["images"]]} for row, sample in zip(rows, samples, strict=True)
    ]
    assert [row.pop("image_names") for row in found] == [
        open_source(dataset.folder).row(it["id"]).images for it in rows
    ]
    assert found == list(loader_rows(dataset.folder))
    assert len({sample["__key__"] for sample in samples}) == len(samples)


def test_a_dataset_on_the_hub_exports_the_same_shards(dataset, tmp_path):
    export(dataset.folder, tmp_path / "local", "webdataset", "hybrid")
    with serving(dataset.folder):
        export(REPO, tmp_path / "remote", "webdataset", "hybrid")
    assert members_of(tmp_path / "remote") == members_of(tmp_path / "local")


def parse_as_the_model_card_says(text):
    name, body = re.search(r"<function=([^>\s]+)>(.*?)</function>", text, re.S).groups()
    return name, dict(re.findall(r"<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>", body, re.S))


def test_gui4b_trains_each_step_that_has_an_equivalent(dataset, tmp_path, gui4b):
    report = export(dataset.folder, tmp_path / "out", "gui4b", **gui4b).report
    truth = {(step.row, step.step): step for step in dataset.steps if step.loss}
    records = read_jsonl(tmp_path / "out/train.jsonl")
    for record, row in zip(records, load_dataset(tmp_path / "out", split="train"), strict=True):
        step, messages = truth.pop((record["id"], *record["source_steps"])), record["messages"]
        name, arguments = parse_as_the_model_card_says(messages[-1]["content"])
        assert name == {"answer": "finished"}.get(step.action, step.action)
        assert [int(arguments[key]) for key in ("x", "y", "x2", "y2") if key in arguments] == sum(step.points, [])  # noqa: RUF017
        assert (messages[0]["content"], record["tools"]) == ("Be careful.", json.loads(gui4b["tools"].read_text()))
        assert {message["role"] for message in messages[3::2]} <= {"tool"}
        assert [each["loss"] for each in row["steps"]] == [0] * (row["num_steps"] - 1) + [1]
        assert row["steps"][-1]["points"] == step.points
        assert [image.info["member"] for image in row["images"]] == [step.image]
        assert row["steps"][-1]["image"] == 0
    assert all(step.side == "S" or step.action in ("switch", "answer") for step in truth.values())
    assert sum(dropped.steps for dropped in report.dropped if "no equivalent" in dropped.reason) == len(truth)


@pytest.mark.parametrize("kind", ["ms-swift", "parquet", "webdataset"])
def test_odd_names_and_embedded_images(tmp_path, kind):
    jpeg = io.BytesIO()
    Image.new("RGB", (5, 4)).save(jpeg, "JPEG")
    references = [
        "train.jsonl",
        "images/A b?.png",
        f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}",
    ]
    row = {"messages": [make.user([make.text("Look."), *map(make.image, references)]), make.answer()]}
    folder, out = tmp_path / "数据 [1]", tmp_path / "出 口"
    make.write_jsonl(folder / "my rows [2]?.jsonl", [row])
    make.write_tar(folder / "images.tar", {name: make.png(name) for name in references[:2]})
    export(folder, out, kind)
    if kind == "webdataset":
        assert list(members_of(out)) == ["00000000.0.png", "00000000.1.png", "00000000.2.jpeg", "00000000.json"]
    else:
        load = datasets.load_dataset if kind == "parquet" else load_dataset
        images = load(str(out), split="train")[0]["images"]
        assert [image.info.get("member") for image in images] == [*references[:2], None]


def test_other_spellings_keep_their_calls_and_reasoning(tmp_path):
    call = {"type": "function", "function": {"name": "weather", "arguments": {"city": "Seoul"}}}
    messages = [
        {"role": "user", "content": "Rain?"},
        {"role": "assistant", "content": None, "reasoning_content": "Ask.", "tool_calls": [call], "loss": False},
        {"role": "tool_response", "content": "No <image> here."},
        {"role": "tool_call", "content": json.dumps(call["function"])},
    ]
    make.write_jsonl(tmp_path / "rows.jsonl", [{"messages": messages, "tools": '[{"name": "weather"}]'}])
    export(tmp_path / "rows.jsonl", tmp_path / "out", "ms-swift")
    [record] = read_jsonl(tmp_path / "out/train.jsonl")
    assert record["tools"] == [{"name": "weather"}]
    assert record["messages"][1:] == [
        {"role": "assistant", "content": "<think>\nAsk.\n</think>\n\n", "tool_calls": [call], "loss": 0},
        {"role": "tool", "content": "No <\u200bimage> here."},
        {"role": "assistant", "content": "", "tool_calls": [call], "loss": 1},
    ]


def test_ms_swift_gets_weights_and_we_get_the_dialect_back(tmp_path):
    weighted = {"role": "assistant", "content": make.call("click", x=32, y=9)["content"], "weight": 0.5}
    make.write_jsonl(tmp_path / "data/rows.jsonl", [{"messages": [make.user([make.image("0.png")]), weighted]}])
    (tmp_path / "data/0.png").write_bytes(make.png())
    export(open_source(tmp_path / "data", coordinates="pixels"), tmp_path / "out", "ms-swift")
    [record] = read_jsonl(tmp_path / "out/train.jsonl")
    assert (record["messages"][1]["loss"], record["messages"][1]["loss_scale"]) == (1, 0.5)
    assert record["webtraj"] == {"dialect": "chat", "coordinates": "pixels"}
    assert open_source(tmp_path / "out").row("train/0").steps[0].points == [[500, 250]]


def test_gui4b_trains_no_point_on_another_scale(tmp_path, gui4b):
    row = make.operation_row(make.call("click", x=32, y=9))
    make.write_jsonl(tmp_path / "data/rows.jsonl", [row, row | {"webtraj": {"coordinates": "pixels"}}])
    make.write_tar(tmp_path / "data/images.tar", {"images/a/0.png": make.png()})
    [dropped] = export(tmp_path / "data", tmp_path / "out", "gui4b", **gui4b).report.dropped
    assert [record["id"] for record in read_jsonl(tmp_path / "out/train.jsonl")] == ["rows/0"]
    assert (dropped.rows, dropped.steps, dropped.reason.partition(":")[0]) == (1, 1, "no equivalent")


def test_llama_factory_has_a_sample_for_each_trained_step_and_each_screenshot_once(dataset, tmp_path):
    export(dataset.folder, tmp_path, "llama-factory", shape=Shape(validation=0.3))
    source, settings = open_source(dataset.folder), yaml.safe_load((tmp_path / "llama-factory.yaml").read_text())
    assert settings["mask_history"] is settings["preserve_thinking"] is True
    described = json.loads((tmp_path / "dataset_info.json").read_text())
    files = [tmp_path / described[settings[key]]["file_name"] for key in ("dataset", "eval_dataset")]
    records = [record for path in files for record in read_jsonl(path)]
    last_steps = sorted((record["id"], record["source_steps"][-1]) for record in records)
    assert last_steps == sorted((step.row, step.step) for step in dataset.steps if step.loss)
    for record in records:
        system, *messages = source.row(record["id"]).messages
        texts = ["".join(part.text or "<image>" for part in message.content) for message in messages]
        turns = record["conversations"]
        assert (record["system"], [turn["value"] for turn in turns]) == (system.text, texts[: len(turns)])
        assert [turn["from"] for turn in turns] == ["human", "gpt"] * len(record["source_steps"])
    images = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.png")}
    assert images == {image for record in records for image in record["images"]}
