import json

import datasets
import pytest
import yaml

import webtraj
from tests.support import rows as make
from tests.support.manual import examples, run_python, run_shell
from tests.support.synthetic import NAME
from tests.support.verdicts import give
from webtraj import DataError, Shape, export, plan_samples
from webtraj.catalog.tables import open_catalog

SEARCH, SWITCH = make.call("search", query=["a"]), make.call("switch")
TASKS = [
    "Find the cheapest direct flight from Seoul to Lisbon in May",
    "查找首尔到里斯本最便宜的直飞航班",
    "Name a red fruit",
]


pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def episodes(tmp_path):
    """Each has two rows. The last nearly repeats the first one's task."""
    rows = [
        row
        for task in [*TASKS, f"{TASKS[0].upper()}, please."]
        for row in (make.search_row(SEARCH, SWITCH, task=task), make.search_row(make.answer(), task=task, first_step=2))
    ]
    return make.write_jsonl(tmp_path / "data/rows.jsonl", rows).parent


def planned(data, **options):
    plan = plan_samples(data, shape=Shape(**options))
    return {int(cut.row.rpartition("/")[2]): cut.trained for cut in plan.cuts("train")}, plan.report


def flags(data):
    return list(webtraj.steps_table(data)["loss"])


def test_verdicts_that_change_flags_must_be_applied_or_ignored(episodes, tmp_path, cli):
    catalog = open_catalog(episodes)
    give(catalog, "rows/0", 1, True)
    assert planned(episodes)[0][0] == [0, 1]
    give(catalog, "rows/0", 0, False, reviewer="Reviewer A")
    give(catalog, "rows/2", 0, False)
    give(catalog, "rows/2", 0, True, reviewer="b")
    for data in (episodes, webtraj.load_dataset(episodes, split="train")):
        with pytest.raises(DataError, match=r"change 1 of the flags.*step 0 of rows/0.*--verdicts apply"):
            plan_samples(data)
    command = ["export", episodes, tmp_path / "out", "--format", "jsonl"]
    assert "--verdicts ignore" in cli(*command, code=2).stderr
    assert "ignored verdicts would change: 1." in cli(*command, "--verdicts", "ignore", "--dry-run").stdout
    assert planned(episodes, verdicts="ignore")[0][0] == [0, 1]

    printed = cli(*command, "--verdicts", "apply").stdout
    assert "1 to masked, 0 to trained. Flags left alone because reviewers disagree: 1." in printed
    assert flags(tmp_path / "out") == [0] + [1] * 11
    assert b"Reviewer A" not in b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    found = webtraj.find_corrections(tmp_path / "out")
    assert (found.changes, [it.row for it in found.disputes]) == ([], ["rows/2"])


def test_filters_and_samples_follow_the_applied_flags(tmp_path):
    rows = [make.search_row(SEARCH | {"loss": loss}, make.answer(), task=f"Task {loss}") for loss in (0, 1)]
    catalog = open_catalog(path := make.write_jsonl(tmp_path / "rows.jsonl", rows))
    give(catalog, "rows/0", 0, True)
    give(catalog, "rows/1", 0, False)
    plan = plan_samples(path, shape=Shape(verdicts="apply", where="max_masked_share=0"))
    [sample] = webtraj.training_dataset(plan)
    assert (sample["id"], [step["loss"] for step in sample["steps"]]) == ("rows/0", [1, 1])
    assert [(it.rows, it.steps) for it in plan.report.dropped] == [(1, 1)]
    assert flags(path) == [0, 1, 1, 1]


def test_excluded_tasks_lose_whole_episodes_and_are_listed(episodes, tmp_path, cli, monkeypatch):
    questions = ["find the cheapest direct flight from seoul to lisbon in may?", "查找首尔到里斯本，最便宜的直飞航班！"]
    path = make.write_jsonl(tmp_path / "benchmark.jsonl", [{"confirmed_task": it} for it in [*questions, "Unrelated"]])
    monkeypatch.chdir(tmp_path)
    for given in (path, str(path), [path.name], questions):
        kept, report = planned(episodes, exclude_tasks=given)
        assert list(kept) == [4, 5]
    assert [(it.episode, questions.index(it.question)) for it in report.excluded] == [
        ("rows/0", 0),
        ("rows/2", 1),
        ("rows/6", 0),
    ]
    assert [(it.reason, it.rows, it.steps) for it in report.dropped] == [("an excluded task", 6, 9)]
    assert questions[1] in cli("export", episodes, "out", "--format", "jsonl", "--exclude-tasks", path).stdout
    assert "Seoul" not in (card := (tmp_path / "out/README.md").read_text("utf-8"))
    assert "benchmark.jsonl" in card
    assert "Unrelated" not in (tmp_path / "out/export.json").read_text("utf-8")
    assert "Episodes with an excluded task: 0." in str(planned(episodes, exclude_tasks=["Unrelated"])[1])
    with pytest.raises(DataError, match=r"Cannot read the questions in absent\.txt"):
        planned(episodes, exclude_tasks=["absent.txt"])


def test_one_episode_for_each_task_is_chosen_among_those_that_are_left(episodes):
    assert list(planned(episodes, one_per_task=True)[0]) == [0, 1, 2, 3, 4, 5]
    assert list(planned(episodes, one_per_task=True, drop=["rows/0", "rows/1"])[0]) == [2, 3, 4, 5, 6, 7]


def test_whole_episodes(episodes):
    kept, report = planned(episodes, where="action=answer", whole_rows=True)
    assert (list(kept), report.partial_episodes) == ([1, 3, 5, 7], 4)
    assert "--whole-episodes" in str(report)
    assert planned(episodes, where="action=answer", whole_episodes=True) == planned(episodes)
    assert planned(episodes, keep=["rows/1", "rows/2"], drop=["rows/3"], whole_episodes=True)[0] == {0: [0, 1], 1: [0]}


def test_dropped_rows_and_untrained_steps_are_counted_apart(episodes):
    report = planned(episodes, where="action=switch", drop=["rows/0"])[1]
    assert [(it.rows, it.steps, it.steps_in_kept_rows) for it in report.dropped] == [(5, 9, 3)]
    tables = [" ".join(table.split()) for table in str(report).split("\n\n")]
    assert "Dropped rows rows their unmasked steps rows: not chosen 5 6" in tables
    assert "Untrained steps in kept rows steps rows: not chosen 3" in tables


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "webdataset"])
def test_the_card_names_the_source_the_selection_and_the_corrections(episodes, tmp_path, kind):
    webtraj.write_corrected_copy(
        episodes, tmp_path / "fixed", corrections=webtraj.find_corrections(episodes, mask_where="action=search")
    )
    give(open_catalog(episodes), "rows/0", 0, True)
    shape = Shape(verdicts="apply", where="ends_with=answer", drop=["rows/7"])
    export(tmp_path / "fixed", tmp_path / "out", kind, shape=shape)
    _, metadata, card = (tmp_path / "out/README.md").read_text("utf-8").split("---\n", 2)
    assert "license" not in yaml.safe_load(metadata)
    for fact in (
        "    fixed\n",
        "where: ends_with=answer",
        "drop: rows/7",
        "changed in it: 4",
        "0 to masked, 1 to trained",
    ):
        assert fact in card
    assert str(tmp_path) not in card


@pytest.mark.parametrize("kind", ["jsonl", "ms-swift", "llama-factory", "parquet", "webdataset"])
def test_a_datasets_edited_text_points_and_flags_reach_the_output(tmp_path, kind):
    steps = [make.call("hover", x=1, y=2), make.call("click", x=3, y=4), make.answer("Old.")]
    make.write_jsonl(tmp_path / "data/rows.jsonl", [make.operation_row(*steps, task=task) for task in "abc"])
    make.write_tar(tmp_path / "data/images.tar", {f"images/a/{at}.png": make.png(str(at)) for at in range(3)})

    def edit(row):
        row = webtraj.set_loss(row, 0, 0)
        row["steps"][1]["points"] = [[700, 800]]
        part = row["messages"][-1]["content"][0]
        part["text"] = part["text"].replace("Old.", "New.")
        return {"messages": row["messages"], "steps": row["steps"]}

    rows = webtraj.load_dataset(tmp_path / "data", split="train")
    joined = datasets.concatenate_datasets([rows.filter(lambda row: row["task"] == "c").map(edit), rows.select([0])])
    export(joined, tmp_path / "out", kind)
    trained = [
        (row["task"], row["messages"][it["message"]]["content"][0]["text"], row["images"][it["image"]].info["member"])
        for row in webtraj.load_dataset(tmp_path / "out", split="train")
        for it in row["steps"]
        if it["loss"]
    ]
    edited = [make.call("click", x=700, y=800), make.answer("New.")]
    assert trained == [
        *(("c", step["content"], str(at)) for at, step in enumerate(edited, 1)),
        *(("a", step["content"], str(at)) for at, step in enumerate(steps)),
    ]
    if kind == "jsonl":
        assert (tmp_path / "out/rows_sources.txt").read_text() == "rows/2\nrows/0\n"
        assert "may have been chosen or edited" in (tmp_path / "out/README.md").read_text()


def test_the_page_leads_from_the_dataset_to_a_trainer(dataset, tmp_path):
    (tmp_path / NAME).symlink_to(dataset.folder)
    source = webtraj.open(dataset.folder)
    chosen = webtraj.episodes_table(source, where="ends_with=answer&max_masked_share=0.5")
    excluded, corrected = (source.row(row) for row in chosen["episode"].iloc[[0, -1]])
    (tmp_path / "benchmark.txt").write_text(f"{excluded.task.upper()}\n", "utf-8")
    step = next(at for at, step in enumerate(corrected.steps) if step.loss)
    give(open_catalog(source), corrected.id, step, False)

    *commands, last = examples("curating", "sh")
    assert "Flags changed by verdicts: 1 to masked" in run_shell("".join(commands), tmp_path)
    run_python("".join(examples("curating", "python")), tmp_path)
    assert "swift sft" in run_shell(last, tmp_path)

    tasks = set(webtraj.episodes_table(tmp_path / "curated")["task"])
    assert corrected.task in tasks <= set(chosen["task"]) - {excluded.task}
    records = list(map(json.loads, (tmp_path / "swift-data/train.jsonl").read_bytes().splitlines()))
    [record] = [
        it for it in records if it["messages"][1]["content"].replace("<image>", "") == corrected.messages[1].text
    ]
    assert record["messages"][corrected.steps[step].message]["loss"] == 0
    scrolls = [it["loss"] for record in records for it in record["messages"][2::2] if '"scroll"' in it["content"]]
    assert set(scrolls) == {0}
