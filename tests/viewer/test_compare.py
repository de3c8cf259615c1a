import shlex

import pytest
from playwright.sync_api import expect

from tests.support import rows as make
from tests.support.viewer import running_viewer


def write_run(folder, size, *steps, **extra):
    """Every folder names its screenshots alike, and has its own."""
    rows = [make.operation_row(*steps, **extra), make.operation_row(make.answer(), task=f"Only in {folder.name}.")]
    make.write_jsonl(folder / "operation.jsonl", rows)
    make.write_tar(folder / "operation_images.tar", {f"images/a/{at}.png": make.png(size=size) for at in range(5)})
    return folder


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    root, click = tmp_path_factory.mktemp("compare"), make.call("click", x=100, y=100)
    data = write_run(root / "data", (64, 36), click, click, make.answer("Five."))
    run = write_run(root / "run", (80, 45), click, make.call("scroll"), click, make.answer("Six."), score=0)
    with running_viewer(data, run, "--config", "operation") as viewer:
        yield viewer


def test_from_the_replay_to_the_first_difference(page, both):
    def shows(first, second):
        positions = page.get_by_test_id("position")
        expect(positions).to_contain_text([f"operation/0 · step {first}", f"run.operation/0 · step {second}"])

    page.goto(both.url)
    page.get_by_role("link", name="Same task (1)").click()
    shows(0, 0)
    expect(page.get_by_test_id("outcome")).to_contain_text(["Five.", "score: 0"])
    expect(page.get_by_test_id("screenshot")).to_have_count(2)
    assert page.get_by_test_id("screenshot").evaluate_all("all => all.map(it => it.naturalWidth)") == [64, 80]
    page.get_by_role("button", name="First difference at the 2nd step: the actions differ").click()
    shows(1, 1)
    for key, *steps in [("j", 2, 2), ("j", 2, 3), ("j", 2, 3), ("k", 2, 2), ("t", 2, 2), ("k", 1, 2), ("t", 1, 2)]:
        page.keyboard.press(key)
        shows(*steps)
    page.get_by_test_id("side").last.get_by_role("button", name="Previous").click()
    shows(0, 1)
    page.reload()
    shows(0, 1)
    page.keyboard.press("j")
    shows(1, 2)


def test_a_pair_waits_for_the_scan(page, both):
    page.route("**/same-task?*", lambda route: route.fulfill(status=202, json={"progress": 0.5}), times=2)
    page.goto(f"{both.url}/compare?a=operation/0")
    expect(page.get_by_test_id("outcome")).to_contain_text(["Five.", "Six."])


def test_the_reports_command_names_no_run(page, both):
    page.goto(f"{both.url}/review?view=Report")
    expect(page.get_by_test_id("copy")).to_contain_text("only the first of this viewer's folders")
    command = shlex.split(page.get_by_test_id("copy").locator(".wt-code").inner_text())
    assert command[4:] == ["corrected", "--config", "operation"]


def test_the_list_and_any_two_episodes(page, both):
    page.goto(f"{both.url}/compare")
    expect(page.get_by_test_id("entry")).to_contain_text(["operation/0, run.operation/0"])
    page.get_by_label("Search the tasks").fill("nowhere")
    expect(page.get_by_test_id("entry")).to_have_count(0)
    page.get_by_label("A row id").fill("operation/1")
    page.get_by_label("Another row id").fill("run.operation/1")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("task")).to_have_text(["Only in data.", "Only in run."])
    expect(page.get_by_test_id("difference")).to_have_text("Every action is the same")


@pytest.mark.parametrize(
    ("query", "message"), [("a=operation/1", "No other episode has the task"), ("a=operation/0&b=x/0", 'no config "x"')]
)
def test_a_pair_that_cannot_be_shown_says_why(page, both, query, message):
    page.goto(f"{both.url}/compare?{query}")
    expect(page.get_by_test_id("failure")).to_contain_text(message)
