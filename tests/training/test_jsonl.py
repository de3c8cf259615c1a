import base64
import gzip
import json
import tarfile

import pytest

import webtraj
from tests.support import rows as make
from webtraj import Shape, export


def lines_of(path):
    return path.read_bytes().split(b"\n")[:-1]


def members_of(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def rows_of(data):
    return [row for file in webtraj.open(data).files for row in file.rows()]


def screenshots_of(data):
    return [file.screenshots.read(it) for file in webtraj.open(data).files for row in file.rows() for it in row.images]


def test_a_subset_has_the_chosen_bytes_and_no_others(dataset, tmp_path):
    export(dataset.folder, tmp_path, "jsonl", shape=Shape(drop=["operation/0", "hybrid/1"], validation=0.3))
    source, listed = webtraj.open(dataset.folder), []
    for path in tmp_path.rglob("*.jsonl"):
        listed += (ids := path.with_name(f"{path.stem}_sources.txt").read_text().split())
        originals = lines_of(dataset.folder / path.name.replace("-validation", ""))
        assert lines_of(path) == [originals[int(row.rpartition("/")[2])] for row in ids]
        images = {image: source.screenshots.read(image) for row in ids for image in source.row(row).images}
        tar = path.with_name(f"{path.stem}_images.tar")
        assert (members_of(tar) if tar.exists() else {}) == images
    assert sorted(listed) == sorted(set(dataset.row_ids()) - {"operation/0", "hybrid/1"})
    train, held_out = (set(rows["task"]) for rows in webtraj.load_dataset(tmp_path).values())
    assert held_out
    assert not train & held_out


def test_it_opens_with_its_episodes_and_without_a_warning(dataset, tmp_path, cli):
    cli("export", dataset.folder, tmp_path, "--format", "jsonl")
    assert webtraj.episodes_table(tmp_path).equals(webtraj.episodes_table(dataset.folder))
    assert "not read" not in cli("stats", tmp_path).stderr


def test_a_filter_changes_flags_and_nothing_else(dataset, tmp_path):
    export(dataset.folder, tmp_path, "jsonl", "operation", Shape(where="action=click"))
    assert {step.action for row in rows_of(tmp_path) for step in row.steps if step.loss} == {"click"}
    originals = {line.replace(b'"loss": 1', b'"loss": 0') for line in lines_of(dataset.folder / "operation.jsonl")}
    assert {line.replace(b'"loss": 1', b'"loss": 0') for line in lines_of(tmp_path / "operation.jsonl")} <= originals


def test_a_cut_row_becomes_lines_that_train_each_step_on_its_screenshot(dataset, tmp_path):
    export(dataset.folder, tmp_path, "jsonl", "operation", Shape(keep_images=2))
    rows = rows_of(tmp_path)
    trained = [(row.images[step.image], step.points) for row in rows for step in row.steps if step.loss]
    assert trained == [(step.image, step.points) for step in dataset.steps_of("operation") if step.loss]
    assert max(len(row.images) for row in rows) == 2


@pytest.mark.parametrize("saved", ["crlf", "array", "gzip"])
def test_a_file_as_people_save_it(tmp_path, saved):
    rows = [make.search_row(make.answer("한\u2028글"), task=task) for task in "ab"]
    text = "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    name, data = {
        "crlf": ("rows.jsonl", text.encode("utf-8-sig")),
        "array": ("rows.json", json.dumps(rows, indent=2).encode()),
        "gzip": ("rows.jsonl.gz", gzip.compress(text.encode())),
    }[saved]
    (tmp_path / name).write_bytes(data)
    export(tmp_path / name, tmp_path / "out", "jsonl")
    assert list(map(json.loads, lines_of(tmp_path / "out/rows.jsonl"))) == rows


def test_screenshots_from_anywhere_come_along(tmp_path):
    uri = f"data:image/png;base64,{base64.b64encode(make.png('uri')).decode()}"
    long = f"images/{'深' * 60}/a.png"
    names = [str(tmp_path / "shots/0.png"), "../shots/1.png", str(tmp_path / "data/2.png"), "./3.png", long]
    for name in names:
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(make.png(name))
    turns = [{"from": "human", "value": "<image>" * 5}, {"from": "gpt", "value": "Done."}]
    embedded = {"messages": [make.user([make.image(uri)]), make.answer()]}
    path = make.write_jsonl(tmp_path / "data/rows.jsonl", [{"conversations": turns, "images": names}, embedded])
    export(webtraj.open(path, allow_folders=tmp_path / "shots"), tmp_path / "out", "jsonl")
    assert screenshots_of(tmp_path / "out") == [*map(make.png, names), make.png("uri")]
    first, second = lines_of(tmp_path / "out/rows.jsonl")
    assert (json.loads(first)["conversations"], second) == (turns, lines_of(path)[1])
    assert str(tmp_path).encode() not in first


@pytest.mark.parametrize(("scale", "where"), [("pixels", ""), (None, "action=click")])
def test_a_row_keeps_its_scale_whether_given_or_unknown(tmp_path, scale, where):
    unflagged = {"role": "assistant", "content": "<answer>Done.</answer>"}  # with a flag, the row would pass for ours
    messages = [make.user([make.image("0.png")]), make.call("click", x=32, y=9), make.response(), unflagged]
    make.write_jsonl(tmp_path / "data/rows.jsonl", [{"messages": messages}])
    (tmp_path / "data/0.png").write_bytes(make.png())
    source = webtraj.open(tmp_path / "data", coordinates=scale)
    export(source, tmp_path / "out", "jsonl", shape=Shape(where=where))
    [before], [after] = rows_of(source), rows_of(tmp_path / "out")
    assert (after.dialect, after.coordinates) == (before.dialect, scale or "unknown")
    assert [step.points for step in after.steps] == [step.points for step in before.steps]


def test_a_recording_becomes_rows_that_stand_alone(tmp_path):
    task = tmp_path / "run/chrome/task-1"
    task.mkdir(parents=True)
    actions = ["pyautogui.click(32, 9)", "DONE"]
    steps = [{"step_num": at, "action": it, "screenshot_file": f"step_{at}.png"} for at, it in enumerate(actions, 1)]
    make.write_jsonl(task / "traj.jsonl", steps)
    for step in steps:
        (task / step["screenshot_file"]).write_bytes(make.png(step["screenshot_file"]))
    export(tmp_path / "run", tmp_path / "out", "jsonl")
    assert rows_of(tmp_path / "out") == rows_of(tmp_path / "run")
    assert screenshots_of(tmp_path / "out") == screenshots_of(tmp_path / "run") != []


@pytest.mark.parametrize("kind", ["parquet", "webdataset"])
def test_an_export_goes_back_to_the_layout_and_keeps_its_split(dataset, tmp_path, kind):
    export(dataset.folder, tmp_path / "direct", "jsonl", shape=Shape(validation=0.3))
    export(dataset.folder, tmp_path / kind, kind, shape=Shape(validation=0.3))
    export(tmp_path / kind, tmp_path / "back", "jsonl")
    direct, back = tmp_path / "direct", tmp_path / "back"
    assert [(it.id, it.messages, it.images) for it in rows_of(back)] == [
        (it.id, it.messages, it.images) for it in rows_of(direct)
    ]
    assert screenshots_of(back) == screenshots_of(direct)


def test_a_configs_name_never_leads_out_of_the_folder(dataset, tmp_path):
    rows = webtraj.load_dataset(dataset.folder, "search", split="train").map(lambda _: {"source": "../up"})
    with pytest.raises(webtraj.DataError, match="cannot be a file's name"):
        export(rows, tmp_path / "out", "jsonl")
    assert not list(tmp_path.iterdir())
