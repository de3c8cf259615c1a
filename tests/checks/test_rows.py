import base64
import json

import pytest

from tests.support.hub import REPO, serving
from tests.support.rows import answer, call, operation_row, png, response, search_row, system, write_jsonl
from webtraj.checks.run import run_checks
from webtraj.loading.prepare import prepare

CLICK = call("click", x=1, y=1)


def test_sound_data_has_no_finding_on_disk_or_on_the_hub(dataset):
    assert run_checks(dataset.folder) == []
    with serving(dataset.folder):
        assert run_checks(REPO) == []


def test_system_prompts_may_differ_only_in_their_date(check, tmp_path):
    rows = [search_row(answer(), task=f"Task {number}") for number in range(3)]
    rows[1]["messages"][0] = system("S", date="1999-01-01")
    assert check(*rows, operation_row(CLICK)) == []
    rows[0]["messages"][0]["content"] = rows[0]["messages"][0]["content"].replace("Work on", "Work  on")
    assert check(*rows) == [("system_prompt_differs", 0, None)]
    assert 'line 1 has " on side' in run_checks(tmp_path)[0].message


@pytest.mark.parametrize(
    ("think", "task", "fires"),
    [
        ("The Crosshair is on the button.", "Buy it.", True),
        ("准星在按钮上。", "Buy it.", True),
        ("I click at the marked position.", "Buy it.", True),
        ("The bookmark is marked as read; I open the marker on the map.", "Buy it.", False),
        ("This crosshair is the cheapest.", "Buy a crosshair.", False),
    ],
)
def test_a_mention_of_the_marker(check, think, task, fires):
    assert check(operation_row(call("click", think=think, x=1, y=1), task=task)) == [("mentions_marker", 0, 0)] * fires
    assert check(operation_row(call("type", text=think)), search_row(answer(think=think))) == []


def test_a_literal_image_tag(check):
    row = search_row(call("search", query=["svg"]), answer())
    row["messages"][3] = response("Use <image> in SVG.")
    tagged = {"messages": [{"role": "user", "content": "<image>What?"}, answer()], "images": ["images/a/0.png"]}
    assert check(row, tagged) == [("literal_image_tag", 0, 1)]


def test_a_literal_image_tag_that_the_json_escapes(tmp_path):
    line = json.dumps(search_row(answer("Use <image>."))).replace("<", r"\u003c")
    (tmp_path / "rows.jsonl").write_text(line)
    assert [found.check for found in run_checks(tmp_path)] == ["literal_image_tag"]


def test_duplicates_whatever_their_flags(check):
    rows = [operation_row(CLICK, answer(text)) for text in ("A", "B")]
    assert check(*rows, operation_row(CLICK | {"loss": 0}, answer("A"), note=1)) == [("duplicate_row", 2, None)]


def test_screenshots_are_checked_afresh_each_time(check, tmp_path):
    folder = tmp_path / "images/b"
    folder.mkdir(parents=True)
    pointer = b"version https://git-lfs.github.com/spec/v1"
    for number, data in enumerate([png(), b"<html>", png()[:-30], pointer, png() + b"trailing"]):
        (folder / f"{number}.png").write_bytes(data)
    found = check(operation_row(*[CLICK] * 6, folder="images/b"))
    assert found == [*[("broken_screenshot", 0, step) for step in (1, 2, 3)], ("missing_screenshot", 0, 5)]
    (folder / "5.png").write_bytes(png())
    assert [found.step for found in run_checks(tmp_path)] == [1, 2, 3]


def test_inline_and_outside_images(check):
    def row(image):
        return {"messages": [{"role": "user", "content": "<image>"}, answer()], "images": [image]}

    inline = [f"data:image/png;base64,{base64.b64encode(data).decode()}" for data in (png(), b"text")]
    assert check(*map(row, [*inline, "../0.png"])) == [("broken_screenshot", 1, 0), ("missing_screenshot", 2, 0)]


def test_a_stale_prepare(tmp_path):
    write_jsonl(tmp_path / "rows.jsonl", [search_row(answer())])
    prepare(tmp_path)
    assert run_checks(tmp_path) == []
    write_jsonl(tmp_path / "rows.jsonl", [search_row(answer("Changed."))])
    assert [(found.check, found.row) for found in run_checks(tmp_path)] == [("stale_prepare", None)]


def test_the_command_reports_every_broken_line_and_exits_1(cli, tmp_path):
    good = json.dumps(search_row(answer()))
    (tmp_path / "rows.jsonl").write_text(f'{good}\n\n{{"messages": [\n{{"messages": 3}}\n{good}\n')
    lines = [json.loads(line) for line in cli("check", tmp_path, "--json", code=1).stdout.splitlines()]
    assert [list(line.values())[:4] for line in lines] == [
        ["broken_line", "error", "rows/1", None],
        ["broken_line", "error", "rows/2", None],
        ["duplicate_row", "warning", "rows/3", None],
    ]
    assert "line 3" in lines[0]["message"]


def test_the_summary_is_short_and_safe_for_a_terminal(cli, tmp_path):
    write_jsonl(tmp_path / "rows.jsonl", [search_row(*[call("search", query=["\x1b[2Jfox"])] * 50)])
    summary = cli("check", tmp_path).stdout
    assert "repeat_trained (49)" in summary
    assert "and 46 more" in summary
    assert "\x1b" not in summary


def test_a_prompt_without_a_date_line_is_the_usual_one(check, tmp_path):
    rows = [search_row(answer(), task=f"Task {number}") for number in range(4)]
    for row, date in zip(rows, ["\nToday is: 2026-08-01\n", "\nToday is: 2026-08-02\n", "", ""], strict=True):
        row["messages"][0]["content"] = f"Be brief.{date}\nUse tools."
    assert check(*rows) == []
    rows[0]["messages"][0]["content"] += " Or not."
    assert check(*rows) == [("system_prompt_differs", 0, None)]
    assert 'line 4 has " Or not."' in run_checks(tmp_path)[0].message
