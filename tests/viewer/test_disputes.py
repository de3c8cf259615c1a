"""From disputes, suspects and a judge's answers to the corrected copy, in the browser."""

import shlex

import pytest
from playwright.sync_api import expect

from tests.review.test_suspects import write_clicks
from tests.support.verdicts import place_of, review_sample
from tests.support.viewer import running_viewer
from tests.viewer.test_review import expect_at, judge, saved, start
from webtraj.catalog.tables import open_catalog
from webtraj.records.keys import content_key
from webtraj.review.answers import Answer, AnswerStore, Judgement, RunKey, Stored
from webtraj.review.report import build_report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("WEBTRAJ_HOME", str(tmp_path / "home"))


@pytest.fixture
def own_viewer(dataset, home):
    with running_viewer(dataset.folder) as viewer:
        yield viewer


def inverted(catalog, copy):
    differing = catalog.steps.loss != open_catalog(copy).steps.loss
    return {place_of(catalog, index) for index in differing.nonzero()[0]}


def test_disputes_are_listed_settled_and_applied(page, dataset, cli, tmp_path):
    catalog, turns = open_catalog(dataset.folder), iter(range(20))
    given = review_sample(catalog, 20, lambda flag: flag != (next(turns) < 3), reviewer="Reviewer A")[:3]
    given.sort(key=lambda it: catalog.step_index(it.row, it.step))
    review_sample(catalog, 20, bool, reviewer="Reviewer B")
    with running_viewer(dataset.folder) as viewer:
        page.goto(f"{viewer.url}/review?view=Report")
        page.get_by_role("button", name="See the 3 disputed steps").click()
        expect(page.get_by_test_id("disputes").get_by_role("link")).to_have_text(
            [f"{it.row} step {it.step}" for it in given]
        )
        page.get_by_role("button", name="Settle 3 disputed").click()
        page.get_by_label("Your name").fill("Reviewer C")
        page.keyboard.press("Enter")
        for verdict in given:
            expect_at(page, (verdict.row, verdict.step))
            expect(page.get_by_test_id("verdicts")).to_contain_text("Reviewer A: ")
            judge(page, "t" if verdict.should_train else "m")
        expect(page.get_by_text("You have reviewed every step")).to_be_visible()
        page.get_by_role("button", name="Disputes").click()
        expect(page.get_by_role("cell", name="settled")).to_have_count(3)
        page.get_by_role("button", name="Report").click()
        expect(page.get_by_role("row").filter(has_text="Reviewer A and Reviewer B")).to_contain_text("85.0%")
        expect(page.get_by_test_id("copy").get_by_role("cell", name="final verdict of Reviewer C")).to_have_count(3)
        command = page.get_by_test_id("copy").locator(".wt-code").inner_text()
    assert sum(stratum.wrong for stratum in build_report(catalog).strata) == 3
    cli(*shlex.split(command)[1:], cwd=tmp_path)
    assert inverted(catalog, tmp_path / "corrected") == {(it.row, it.step) for it in given}


def test_a_person_overrules_the_judge_in_its_queue(page, dataset, cli, tmp_path):
    catalog, wrong = open_catalog(dataset.folder), Answer(Judgement(False, False, "Beside it."))
    row = catalog.source.row("operation/0")
    steps = [number for number, step in enumerate(row.steps) if step.loss][:2]
    AnswerStore().add(Stored(RunKey("judge", "critic", "judge-1", ""), content_key(row), it, wrong) for it in steps)
    with running_viewer(dataset.folder) as viewer:
        start(page, viewer.url, "Reviewer A", "queue=judge")
        expect(page.get_by_label("Which")).to_have_value("critic")
        expect(page.get_by_test_id("progress")).to_have_text("0 of 2")
        judge(page, "t")
        saved(page, "Reviewer A")
    cli("review", "apply", dataset.folder, tmp_path / "out", "--judge", "critic")
    assert inverted(catalog, tmp_path / "out") == {(row.id, steps[1])}


def test_suspects_are_a_blind_queue_that_enters_no_estimate(page, tmp_path):
    turns = iter(range(660))
    data = write_clicks(tmp_path / "data", lambda is_hit: int(is_hit != (next(turns) == 15)))
    with running_viewer(data) as viewer:
        start(page, viewer.url, "Reviewer A", "queue=suspects")
        expect_at(page, ("rows/1", 4))
        expect(page.get_by_test_id("remark")).to_contain_text("AUC")
        expect(page.get_by_test_id("reason")).to_have_count(0)
        judge(page, "m")
        page.keyboard.press("f")
        expect(page.get_by_test_id("last")).to_contain_text("such steps are")
        assert [(it.origin, it.blind) for it in saved(page, "Reviewer A")] == [("queue", True)]
    assert build_report(open_catalog(data)).total is None


def test_a_flag_that_was_shown_ends_blindness_for_its_step(page, own_viewer):
    start(page, own_viewer.url, "Peeker")
    judge(page, "tf")
    expect(page.get_by_test_id("last")).to_contain_text("in the file")
    page.get_by_role("button", name="Report").click()
    expect(page.get_by_test_id("report")).to_be_visible()
    page.get_by_role("button", name="Review", exact=True).click()
    judge(page, "zt")
    page.get_by_label("Blind").uncheck()
    expect(page.get_by_test_id("flag")).to_be_visible()
    page.get_by_label("Blind").check()
    judge(page, "tt")
    assert [it.blind for it in saved(page, "Peeker")] == [False, False, True]
    page.goto(f"{own_viewer.url}/review?masked=true&queue=hits")
    judge(page, "t")
    assert not saved(page, "Peeker")[-1].blind
