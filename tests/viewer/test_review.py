"""The Review page, by keyboard alone."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.verdicts import place_of
from tests.support.viewer import free_port, running_viewer, watched_page
from webtraj.catalog.filters import Filter
from webtraj.catalog.tables import open_catalog
from webtraj.review.sampling import sample_order
from webtraj.review.store import VerdictStore, not_undone

SAID = {"t": True, "m": False, "u": None}
BURST = "tmuttmtumm" * 3

pytestmark = pytest.mark.usefixtures("own_store")


@pytest.fixture(scope="module")
def viewer(dataset, own_store):
    with running_viewer(dataset.folder) as viewer:
        yield viewer


@pytest.fixture
def sample(dataset):
    catalog = open_catalog(dataset.folder)
    return [place_of(catalog, index) for index in sample_order(catalog, Filter(), 0)]


def start(page, url, name, query=""):
    page.goto(f"{url}/review?{query}")
    expect(page.get_by_label("Your name")).to_be_focused()
    page.keyboard.type(f"{name}\n")
    expect(page.get_by_test_id("action")).to_be_visible()


def expect_at(page, place):
    expect(page.get_by_test_id("position")).to_contain_text("{} step {} ".format(*place))


def judge(page, keys):
    """Each key as soon as its step can be seen."""
    for key in keys:
        page.get_by_test_id("action").wait_for()
        page.keyboard.press(key)


def saved(page, reviewer):
    expect(page.get_by_test_id("saving")).to_have_text("All saved")
    return [verdict for verdict in not_undone(VerdictStore().log()) if verdict.reviewer == reviewer]


def assert_burst_saved(page, reviewer, sample):
    found = [((it.row, it.step), it.should_train, it.origin, it.blind) for it in saved(page, reviewer)]
    assert found == [(place, SAID[key], "sample", True) for place, key in zip(sample, BURST, strict=False)]


def test_quick_keys_by_two_reviewers_and_a_reload_lose_nothing(browser, page, viewer, sample):
    with watched_page(browser) as other:
        start(page, viewer.url, "quick 1")
        start(other, viewer.url, "quick 2")
        for key in BURST:
            judge(other, key)
            judge(page, key)
        page.reload()
        expect_at(page, sample[30])
        expect(page.get_by_test_id("progress")).to_have_text("30 of 50")
        assert_burst_saved(page, "quick 1", sample)
        assert_burst_saved(other, "quick 2", sample)


def test_verdicts_given_while_the_server_is_down_arrive_later(page, dataset, sample):
    with running_viewer(dataset.folder, port=(port := free_port())) as first:
        start(page, first.url, "patient")
        judge(page, BURST[:10])
    judge(page, BURST[10:])
    expect(page.get_by_test_id("saving")).to_contain_text("kept in this browser")
    page.goto("about:blank")
    with running_viewer(dataset.folder, port=port) as second:
        page.goto(f"{second.url}/review")
        expect_at(page, sample[30])
        assert_burst_saved(page, "patient", sample)


def test_notes_undo_and_a_held_key(page, viewer, sample):
    start(page, viewer.url, "careful")
    page.keyboard.type("nmust be <b>it</b>\nt")
    expect(page.get_by_test_id("action")).to_be_visible()
    for _ in range(3):
        page.keyboard.down("m")
    page.keyboard.up("m")
    page.reload()
    expect_at(page, sample[2])
    page.keyboard.press("z")
    expect_at(page, sample[1])
    judge(page, "u")
    assert [(it.should_train, it.note) for it in saved(page, "careful")] == [(True, "must be <b>it</b>"), (None, "")]


def test_nothing_fetched_or_shown_holds_the_flag_until_it_is_asked_for(page, viewer):
    answers = []
    page.on(
        "response", lambda answer: "/webtraj/" in answer.url and "/static/" not in answer.url and answers.append(answer)
    )
    start(page, viewer.url, "blind")
    for _ in range(12):
        expect(page.get_by_test_id("evidence")).to_be_visible()
        assert not re.search(r"(?i)masked|trained|jaccard|repeat rule|href", page.locator(".wt-review").inner_html())
        page.keyboard.press("t")
    saved(page, "blind")
    texts = [json.dumps(it.json()) for it in list(answers) if it.headers["content-type"] == "application/json"]
    assert any('"cards"' in text for text in texts)
    assert not re.search(r'"loss|"masked|"stratum|"score": \d|repeat rule', "".join(texts))
    page.keyboard.press("f")
    expect(page.get_by_test_id("last")).to_contain_text(re.compile("is (masked|trained) in the file"))
    judge(page, "zm")
    assert [verdict.blind for verdict in saved(page, "blind")] == [True] * 11 + [False]


def test_a_part_is_sampled_and_reported_by_itself(page, viewer):
    part = "config=operation&action=click"
    start(page, viewer.url, "clicks", part)
    expect(page.get_by_test_id("marker")).to_have_count(1)
    expect(page.get_by_test_id("magnifier")).to_be_visible()
    expect(page.get_by_test_id("task")).to_contain_text("of operation")
    judge(page, "t" * 8)
    assert {verdict.part for verdict in saved(page, "clicks")} == {part}
    page.goto(f"{viewer.url}/review?view=Report&{part}")
    expect(page.get_by_test_id("figure").first).to_contain_text("95% interval")
    expect(page.get_by_test_id("report")).to_contain_text(f"Subset: {part}")


def test_a_queue_of_search_hits_ends_and_is_no_sample(page, viewer):
    start(page, viewer.url, "hits", "queue=hits&text=task 2 of search&action=answer&blind=false")
    expect(page.get_by_test_id("flag")).to_contain_text("Trained")
    page.keyboard.type("mm")
    expect(page.get_by_text("You have reviewed every step")).to_be_visible()
    assert [(it.origin, it.blind) for it in saved(page, "hits")] == [("queue", False)]


def test_a_small_window_has_room_for_the_screenshot(browser, viewer):
    with watched_page(browser, {"width": 1000, "height": 700}) as page:
        start(page, viewer.url, "small", "action=click")
        expect(page.get_by_test_id("screenshot")).to_be_in_viewport(ratio=0.99)
        assert page.get_by_test_id("screenshot").bounding_box()["height"] > 250


def test_undo_stays_in_its_queue(page, viewer):
    start(page, viewer.url, "undoer")
    judge(page, "t")
    page.get_by_label("Queue").select_option("hits")
    expect(page.get_by_test_id("progress")).to_contain_text("1 of")
    judge(page, "m")
    saved(page, "undoer")
    page.reload()
    judge(page, "zzz")
    assert [it.origin for it in saved(page, "undoer")] == ["sample"]


def test_a_key_before_the_step_is_shown_records_nothing(page, viewer):
    held = []
    page.route("**/webtraj/screenshot?*", lambda route: held.append(route))
    page.goto(f"{viewer.url}/review?action=click")
    page.get_by_label("Your name").fill("hasty")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("position")).to_contain_text("step")
    page.keyboard.type("ttt")
    expect(page.get_by_role("alert")).to_contain_text("Not recorded")
    assert saved(page, "hasty") == []
    page.unroute("**/webtraj/screenshot?*")
    judge(page, "t")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert len(saved(page, "hasty")) == 1


def test_a_click_is_one_verdict_and_caps_lock_does_no_harm(page, viewer):
    start(page, viewer.url, "mouse", "side=S")
    page.get_by_title("Verdict: train").dblclick()
    page.keyboard.press("Space")
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.get_by_title("Verdict: mask").focus()
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.dispatch_event("body", "keydown", {"key": "U", "modifierCapsLock": True})
    assert [it.should_train for it in saved(page, "mouse")] == [True, False, None]


def test_letters_typed_in_the_search_box_are_no_verdicts(page, viewer):
    start(page, viewer.url, "typist", "queue=hits")
    page.get_by_label("Search", exact=True).press_sequentially("ta")
    expect(page.get_by_test_id("last")).to_contain_text("with text=ta:")
    page.keyboard.type("sk 1\n")
    expect(page.get_by_test_id("last")).to_contain_text("with text=task%201:")
    judge(page, "m")
    assert [it.should_train for it in saved(page, "typist")] == [False]


def test_waiting_verdicts_go_to_their_own_dataset(page, dataset, own_dataset):
    with running_viewer(dataset.folder, port=(port := free_port())) as viewer:
        start(page, viewer.url, "mover", "side=S")
    judge(page, "t")
    with running_viewer(own_dataset.folder, port=port):
        with page.context.new_page() as other:
            other.goto(f"{viewer.url}/review?side=S")
            judge(other, "m")
            assert [it.should_train for it in saved(other, "mover")] == [False]
        page.goto("about:blank")
    with running_viewer(dataset.folder, port=port):
        page.goto(f"{viewer.url}/review?side=S")
        assert [(it.should_train, it.origin) for it in saved(page, "mover")] == [(False, "sample"), (True, "sample")]
