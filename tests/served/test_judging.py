import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from tests.support import rows as make
from tests.support.model_server import ask, images_in, judges, says
from tests.support.verdicts import give
from webtraj.catalog.tables import open_catalog
from webtraj.errors import DataError
from webtraj.images.marks import MARK_COLOUR
from webtraj.review.answers import Answer, AnswerStore, Judgement, RunKey
from webtraj.review.corrections import find_corrections
from webtraj.review.disagreements import answers_on, disputed_by_judge, model_names
from webtraj.review.opinions import Correction, people_opinions
from webtraj.served.judging import judge


def flip_flags(data):
    row = json.loads((data / "rows.jsonl").read_text())
    for message in row["messages"][2::2]:
        message["loss"] = 1 - message["loss"]
    (data / "rows.jsonl").write_text(json.dumps(row))
    return open_catalog(data)


def test_the_judge_sees_the_task_the_actions_and_both_pages_but_never_the_flag(data):
    request = ask(judge, data, judges(), where="masked=true")[1].requests[0]
    before, after = images_in(request)
    text = request["messages"][1]["content"][0]["text"]
    assert all(words in text for words in ("Find the price.", 'click {"x":100,"y":100}', 'click {"x":500,"y":100}'))
    assert (before.getpixel((500, 50)), before.getpixel((516, 50))) == ((255, 255, 255), MARK_COLOUR)
    assert after.info["member"] == "images/a/2.png"
    assert "Next step." not in text
    # Answers are stored under this prompt's name, so its text must not change.
    assert hashlib.sha256(request["messages"][0]["content"].encode()).hexdigest()[:12] == "ca66e0a17ea2"
    flip_flags(data)
    assert request | {"model": "n"} in ask(judge, data, judges(), "n")[1].requests


@pytest.mark.parametrize(
    ("config", "folder", "keys", "prompt"),
    [
        ("operation", "images/a", {"ends_with": "answer"}, "judge-1"),
        ("train", "images/a", {"traj_id": "a", "seg": 0}, "judge-1"),
        ("hybrid", "images/a", {}, "judge-reasoning-1"),
        ("train", "images/a", {"task_id": "a", "segment": 0}, "judge-reasoning-1"),
        ("train", "images/3f", {}, "judge-reasoning-1"),
    ],
)
def test_each_config_is_asked_its_own_question(tmp_path, config, folder, keys, prompt):
    name = f"{folder}/{'3f' * 8}.png"
    messages = [make.opening(screenshot=name), make.call("click", think="The blue link.", x=1, y=2)]
    make.write_jsonl(tmp_path / f"{config}.jsonl", [{"messages": messages, **keys}])
    make.write_tar(tmp_path / "images.tar", {name: make.png()})
    result, server = ask(judge, tmp_path, judges())
    assert result.report.prompt == prompt
    assert ("The blue link." in json.dumps(server.requests)) == (prompt != "judge-1")


def test_each_config_sends_its_own_screenshot_of_a_shared_name(tmp_path):
    for config in ("one", "two"):
        messages = [make.opening(config, screenshot="images/0.png"), make.call("scroll", direction="down")]
        make.write_jsonl(tmp_path / f"{config}.jsonl", [{"messages": messages}])
        make.write_tar(tmp_path / f"{config}_images.tar", {"images/0.png": make.png(config)})
    requests = ask(judge, tmp_path, judges())[1].requests
    assert sorted(images_in(request)[0].info["member"] for request in requests) == ["one", "two"]


def test_one_run_asks_both_questions_and_each_only_once(dataset):
    result, _ = ask(judge, dataset.folder, judges(), concurrency=4)
    assert (result.report.prompt, result.report.missing) == ("judge-1, judge-reasoning-1", 0)
    assert result.disagreements == [(it.row, it.step) for it in dataset.steps if it.side == "O" and not it.loss]
    assert ask(judge, dataset.folder, judges())[1].requests == []


@pytest.mark.parametrize(
    ("text", "verdicts"),
    [
        ('```json\n{"reason": "a } \\" b", "on_target": false, "idle": false}\n```', 3),
        ('{"on_target": true, "idle": true}?</think>{"on_target": "false", "idle": false}', 3),
        ('{"on_target": null, "idle": false}', 1),  # enough only for the scroll
        ('<think>{"on_target": true, "idle": false}', 0),
        ('{"on_target": "perhaps", "idle": false}', 0),
        ('{"on_target": true}', 0),
        ("Yes.", 0),
    ],
)
def test_only_a_whole_verdict_counts(data, text, verdicts):
    report = ask(judge, data, says(text))[0].report
    assert (report.answered, report.faults["unreadable"]) == (verdicts, 3 - verdicts)
    assert report.masked.train == report.trained.idle == 0


def test_verdicts_are_compared_with_flags_and_people_and_yield_to_people(data, catalog):
    result, _ = ask(judge, data, judges(on_target=False))
    assert result.disagreements == [("rows/0", 0)]
    assert result.outcomes["rows/0", 1].judgement == Judgement(False, False, "It fits.")
    assert people_opinions(catalog) == []
    assert model_names(catalog, "judge") == ["m"]
    assert disputed_by_judge(catalog, "m").tolist() == [0]
    assert find_corrections(catalog.source, judge="m").changes == [Correction("rows/0", 0, 0, "model-labelled by m")]
    give(catalog, "rows/0", 0, True)
    give(catalog, "rows/0", 1, False)
    give(catalog, "rows/0", 2, None)
    report = judge(data, "m").report
    assert (report.disagreements, report.trained.off_target, report.masked.mask) == (1, 1, 1)
    assert (report.with_people.steps, report.with_people.agreed) == (2, 1)
    assert find_corrections(catalog.source, judge="m").changes == []
    assert disputed_by_judge(flip_flags(data), "m").tolist() == [1, 2]


def test_a_judge_must_be_named_exactly(catalog):
    ask(judge, catalog.source, judges())
    with pytest.raises(DataError, match="Choose from: m"):
        disputed_by_judge(catalog, "other")


def test_a_later_fault_does_not_hide_a_verdict(catalog):
    ask(judge, catalog.source, judges())
    ask(judge, catalog.source, says(""), settings={"temperature": 1})
    [stored] = answers_on(catalog.source.row("rows/0"), 1, {})
    assert stored.answer.judgement.should_train
    assert disputed_by_judge(catalog, "m").tolist() == [1]


def test_answers_in_the_first_format_still_open(catalog, home):
    home.mkdir()
    stored = '{"judgement":{"on_target":true,"idle":false,"reason":"Yes."}}'
    with closing(sqlite3.connect(home / "answers.sqlite")) as file, file:
        file.execute("CREATE TABLE answers (number, kind, model, prompt, setup, key, step, time, answer)")
        file.execute("INSERT INTO answers VALUES (1, 'judge', 'm', 'judge-1', 's', 'k', 0, '', ?)", [stored])
        file.execute("PRAGMA user_version = 1")
    [found] = AnswerStore().of_model("judge", "m")
    assert found.run == RunKey("judge", "m", "judge-1", "s")
    assert found.answer == Answer(Judgement(True, False, "Yes."))
