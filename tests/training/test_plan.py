from collections import Counter

import pytest

from tests.support import rows as make
from webtraj.catalog.filters import Filter
from webtraj.cli.shaping import read_ids, read_mix
from webtraj.errors import DataError
from webtraj.training.plan import plan_samples
from webtraj.training.shape import Shape


def plan_of(folder, config=None, **options):
    return plan_samples(folder, config, Shape(**options))


def trained(plan, split="train"):
    """Read back from the samples themselves."""
    return [
        (sample.id, number)
        for sample in plan.reader.samples(plan.cuts(split))
        for number, step in zip(sample.source_steps, sample.steps, strict=True)
        if sample.messages[step.message].loss
    ]


def tasks(plan, split):
    return {sample.task for sample in plan.reader.samples(plan.cuts(split))}


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Every task is in both configs, and one hybrid step in five is a switch."""
    folder, search = tmp_path_factory.mktemp("many"), make.call("search", query=["a"])
    names = [f"Task {number}" for number in range(300)]
    make.write_jsonl(folder / "search.jsonl", [make.search_row(*[search] * 14, make.answer(), task=n) for n in names])
    make.write_jsonl(
        folder / "hybrid.jsonl", [make.search_row(*[search] * 4, make.call("switch"), task=n) for n in names]
    )
    return folder


def test_every_unmasked_step_is_trained_once(dataset):
    assert trained(plan_of(dataset.folder)) == [(step.row, step.step) for step in dataset.steps if step.loss]


def test_a_filter_trains_its_steps_and_keeps_the_others_as_context(dataset):
    plan = plan_of(dataset.folder, where="action=click")
    assert trained(plan) == [(step.row, step.step) for step in dataset.steps if step.loss and step.action == "click"]
    for sample in plan.reader.samples(plan.cuts("train")):
        assert sample.source_steps == list(range(sample.num_steps))
        assert sample.messages[-1].loss == 1
    lost = sum(dropped.steps for dropped in plan.report.dropped)
    assert lost + len(trained(plan)) == sum(step.loss for step in dataset.steps)


def test_no_filter_trains_a_masked_step(dataset):
    with pytest.raises(DataError, match="No trained step"):
        plan_of(dataset.folder, where=Filter(masked=True))
    rows = {step.row for step in dataset.steps if not step.loss}
    plan = plan_of(dataset.folder, where=Filter(masked=True), whole_rows=True)
    assert trained(plan) == [(step.row, step.step) for step in dataset.steps if step.loss and step.row in rows]


def test_a_trainers_sample_ends_on_a_trained_step(tmp_path):
    masked = make.call("search", loss=0, query=["a"])
    rows = [make.search_row(masked, make.call("search", query=["b"]), masked), make.search_row(masked)]
    plan = plan_of(make.write_jsonl(tmp_path / "rows.jsonl", rows))
    [sample] = plan.reader.samples(plan.cuts("train"))
    assert [message.loss for message in sample.messages] == [None, None, 0, None, 1]
    assert [(each.reason, each.rows) for each in plan.report.dropped] == [("has no trained step", 1)]


def test_ids_to_keep_and_to_drop(dataset, tmp_path):
    (tmp_path / "ids.txt").write_bytes(b"\xef\xbb\xbfHybrid/1\r\n\r\n hybrid/2 \r\n")
    keep = read_ids([str(tmp_path / "ids.txt"), "hybrid/3, hybrid/4"])
    plan = plan_of(dataset.folder, "hybrid", keep=keep, drop=["hybrid/3", "search/0"])
    assert [cut.row for cut in plan.cuts("train")] == ["hybrid/1", "hybrid/2", "hybrid/4"]
    with pytest.raises(DataError, match="no samples"):
        plan_of(dataset.folder, keep=[])
    with pytest.raises(DataError, match=r"Cannot keep search/0.*--config search"):
        plan_of(dataset.folder, "hybrid", keep=[*keep, "search/0"])


@pytest.mark.parametrize("wrong", ["hybrid/999", "hybird/1", "ids.txt"])
def test_an_unknown_id_is_an_error(dataset, wrong):
    with pytest.raises(DataError, match=wrong):
        plan_of(dataset.folder, drop=[wrong])


def test_no_task_is_in_both_splits_and_none_moves(many):
    plan = plan_of(many, validation=0.2)
    held_out = tasks(plan, "validation")
    assert 40 < len(held_out) < 80
    assert not held_out & tasks(plan, "train")
    assert tasks(plan_of(many, "hybrid", validation=0.2), "validation") == held_out
    fewer = plan_of(many, validation=0.2, drop=["search/0", "hybrid/0"])
    assert tasks(fewer, "validation") == held_out - {"Task 0"}
    assert tasks(plan_of(many, validation=0.2, seed=1), "validation") != held_out


def test_each_task_keeps_the_split_that_the_first_release_gave_it(many):
    held_out = sorted(int(task.split()[1]) for task in tasks(plan_of(many, validation=0.03, seed=7), "validation"))
    assert held_out == [44, 106, 128, 196, 280, 294]


def test_a_split_without_a_task_is_an_error(dataset):
    with pytest.raises(DataError, match="No task fell in the validation split"):
        plan_of(dataset.folder, validation=1e-9)


@pytest.mark.parametrize("mix", [["search=0.4,hybrid=0.6"], ["search=2", "hybrid=3"], ["hybrid=0.6"]])
def test_configs_get_their_shares_of_the_trained_steps(many, mix):
    plan = plan_of(many, mix=read_mix(mix))
    assert Counter(row.partition("/")[0] for row, _ in trained(plan)) == {"search": 2400, "hybrid": 3600}
    counts = plan.report.splits["train"]
    assert (counts["search"].repeats, counts["hybrid"].repeats) == ({1: 160}, {2: 180, 3: 120})
    assert [(each.reason, each.rows, each.steps) for each in plan.report.dropped] == [("thinned by the mix", 140, 2100)]


def test_repeats_raise_the_share_of_switches_alone(many):
    plan = plan_of(many, switch_share=0.24)
    uses = Counter(trained(plan))
    switches = {step: count for step, count in uses.items() if step[0].startswith("hybrid") and step[1] == 4}
    assert sum(switches.values()) / uses.total() == pytest.approx(0.24, abs=0.001)
    assert {count for step, count in uses.items() if step not in switches} == {1}
    assert plan.report.splits["train"]["hybrid"].repeats == {6: 300}
    assert trained(plan_of(many, switch_share=0.01)) == trained(plan_of(many))


def test_both_shares_hold_together_and_leave_validation_alone(many):
    plan = plan_of(many, mix={"hybrid": 0.5}, mix_steps=4000, switch_share=0.2, validation=0.1, shuffle=True)
    search, hybrid = (plan.report.splits["train"][config] for config in ("search", "hybrid"))
    assert (search.trained_steps, hybrid.trained_steps, hybrid.switches) == pytest.approx((2000, 2000, 800), rel=0.01)
    assert plan.cuts("validation") == plan_of(many, validation=0.1).cuts("validation")
    assert not tasks(plan, "train") & tasks(plan, "validation")
    assert len({cut.row[0] for cut in plan.cuts("train")[:40]}) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"validation": 1}, "validation is a share"),
        ({"validation": float("nan")}, "validation is a share"),
        ({"keep_images": -1}, "keep-images"),
        ({"drop": "hybrid/1"}, "lists of row ids"),
        ({"overlong": "window"}, "needs max-length"),
        ({"max_length": 100}, "--processor"),
        ({"mix": {"hybird": 1}}, "hybird"),
        ({"mix": {"search": 0, "hybrid": 0}}, "leaves no config"),
        ({"mix": {"search": 1}, "mix_steps": 1}, "too small"),
        ({"mix": {"search": 1}, "switch_share": 0.1}, "No sample trains a switch"),
        ({"switch_share": 0.9999999}, "the limit is 1,000"),
        ({"where": Filter(config=("hybird",))}, "hybird"),
    ],
)
def test_bad_options(many, options, message):
    with pytest.raises(DataError, match=message):
        plan_of(many, **options)


def test_a_mistyped_config_is_not_taken_as_left_out_of_the_mix(dataset):
    with pytest.raises(DataError, match='no config "serach"'):
        plan_of(dataset.folder, mix={"serach": 0})
    assert trained(plan_of(dataset.folder, "hybrid", mix={"search": 0}))


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ([{}, {"coordinates": "percent"}], r"scales of coordinates: 1000 \(row a/0\), percent \(row b/0\)"),
        ([{}, {"dialect": "gui4b"}], r"action vocabularies: gui4b \(row b/0\), harness \(row a/0\)"),
        ([{"coordinates": "unknown"}] * 2, r"an unknown scale in a .* an unknown scale in b"),
    ],
)
def test_rows_that_mean_different_things_are_mixed_only_on_request(tmp_path, cli, stated, message):
    for config, own in zip("ab", stated, strict=True):
        make.write_jsonl(tmp_path / f"{config}.jsonl", [make.operation_row(make.call("click", x=1, y=2), webtraj=own)])
    make.write_jsonl(tmp_path / "search.jsonl", [make.search_row(make.answer())])
    make.write_tar(tmp_path / "images.tar", {"images/a/0.png": make.png()})
    with pytest.raises(DataError, match=message):
        plan_of(tmp_path)
    assert trained(plan_of(tmp_path, drop=["b/0"])) == [("search/0", 0), ("a/0", 0)]
    assert "train b" in cli("export", tmp_path, "out", "--format", "ms-swift", "--allow-mixed", "--dry-run").stdout


def test_what_is_not_understood_is_counted_in_the_rows_that_are_used(tmp_path):
    odd = make.search_row(make.answer() | {"train_mask": 0}, videos=["a.mp4"])
    path = make.write_jsonl(tmp_path / "rows.jsonl", [odd, make.search_row(make.answer())])
    report = plan_of(path).report
    assert report.not_understood == {"rows": 2}
    assert "rows: 2 roles, parts or keys were not understood" in str(report)
    assert plan_of(path, drop=["rows/0"]).report.not_understood == {}
