import csv
import re

import pytest
from playwright.sync_api import expect

from tests.support import rows as make
from tests.support.viewer import running_viewer

MARKUP = '=1+1 <img src="http://127.0.0.1:1/x" onerror="throw 1"> ![a](b) 100%_ "q" \\n 가격 & Prix'
HIGHLIGHTED = "[...CSS.highlights.get('wt-hit') ?? []].map(String).join() === 'Prix'"


@pytest.fixture(scope="module")
def odd_viewer(tmp_path_factory):
    """Markup in every field, no screenshots, and a broken line."""
    folder = tmp_path_factory.mktemp("odd")
    marked_up = make.operation_row(make.call("<b>tap</b>", x=1, y=2), make.answer(), task=MARKUP.lower()[:-4])
    path = make.write_jsonl(folder / "odd.jsonl", [marked_up, make.search_row(make.answer(think=MARKUP))])
    path.write_bytes(path.read_bytes() + b'{"messages": [')
    with running_viewer(folder) as viewer:
        yield viewer


def test_the_filter_lives_in_the_url_and_in_one_tab(page, viewer, dataset):
    expected = sum(step.side == "O" and not step.loss for step in dataset.steps_of("hybrid"))
    other = page.context.new_page()
    for tab in (other, page):
        tab.goto(f"{viewer.url}/browse")
        expect(tab.get_by_test_id("count")).to_contain_text("16 episodes")
    page.get_by_label("Steps", exact=True).click()
    for label, value in {"Config": "hybrid", "Side": "O", "Mask": "true"}.items():
        page.get_by_label(label, exact=True).select_option(value)
    expect(page).to_have_url(re.compile(r"/browse\?view=steps&config=hybrid&side=O&masked=true$"))
    page.reload()
    expect(page.get_by_test_id("entry")).to_have_count(expected)
    other.get_by_label("Switch", exact=True).select_option("true")
    expect(other.get_by_test_id("count")).to_contain_text("5 episodes")
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_test_id("count")).to_have_text(f"{len(dataset.steps)} steps")


def test_pages_turn_and_sort(page, viewer, dataset):
    page.goto(f"{viewer.url}/browse?view=steps")
    page.get_by_label("Next page").click()
    step, first = dataset.steps[50], page.get_by_test_id("entry").first
    expect(first).to_have_attribute("href", re.compile(f"row={step.row.replace('/', '%2F')}&step={step.step}&"))
    page.get_by_label("Sort").select_option("most_switches")
    expect(first).to_contain_text("hybrid/")
    expect(page.get_by_label("Page", exact=True)).to_have_value("1")
    page.get_by_label("Min steps").fill("1000")
    expect(page.get_by_test_id("results")).to_have_text("Nothing matches this filter.")


def test_next_and_previous_match_walk_the_result(page, viewer, dataset):
    answers = [step for step in dataset.steps if step.action == "answer"]
    page.goto(f"{viewer.url}/browse?view=steps&action=answer")
    page.get_by_test_id("entry").first.click()
    expect(page.get_by_test_id("match")).to_have_text("1 of 16 steps")
    expect(page.get_by_label("Previous match")).to_be_disabled()
    page.keyboard.type("......,")
    expect(page.get_by_test_id("position")).to_contain_text(f"{answers[5].row} · step {answers[5].step} ")
    expect(page.get_by_test_id("match")).to_have_text("6 of 16 steps")
    page.get_by_label("Next match").click()
    expect(page.get_by_test_id("match")).to_have_text("7 of 16 steps")
    page.get_by_test_id("match").click()
    expect(page.get_by_test_id("count")).to_have_text("16 steps")


def test_the_contact_sheet_flags_masked_clicks(page, viewer, dataset):
    clicks = [step for step in dataset.steps if step.points][:48]
    page.goto(f"{viewer.url}/browse?view=sheet")
    expect(page.get_by_test_id("entry")).to_have_count(len(clicks))
    assert ["MASKED" in text for text in page.get_by_test_id("entry").all_inner_texts()] == [not c.loss for c in clicks]
    page.wait_for_function(
        "() => [...document.querySelectorAll('.wt-crop')].every((crop) => crop.firstChild.naturalWidth)"
    )


def test_a_result_is_saved(page, viewer, dataset):
    page.goto(f"{viewer.url}/browse?config=operation")
    saved = []
    for label in ("Save ids", "Save CSV"):
        with page.expect_download() as download:
            page.get_by_role("link", name=label).click()
        saved.append(download.value.path().read_text("utf-8-sig").splitlines())
    assert saved[0] == dataset.row_ids("operation")
    assert [line["task"] for line in csv.DictReader(saved[1])] == list(
        dict.fromkeys(step.episode for step in dataset.steps_of("operation"))
    )


def test_search_highlights_its_hit_and_text_stays_text(page, odd_viewer):
    page.goto(f"{odd_viewer.url}/browse")
    page.get_by_label("Search", exact=True).fill(MARKUP.upper())
    expect(page.locator("mark")).to_have_text(MARKUP)
    page.get_by_label("Search", exact=True).fill("PRIX")
    expect(page.locator("mark")).to_have_text("Prix")
    page.get_by_test_id("entry").click()
    page.wait_for_function(f"() => {HIGHLIGHTED}")
    for path, text in {
        "overview": "<b>tap</b>",
        "transcript?row=odd/0": "<b>tap</b>",
        "transcript?row=odd/0&view=training": "<img",
    }.items():
        page.goto(f"{odd_viewer.url}/{path}")
        expect(page.locator(".wt")).to_contain_text(text)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("browse", "odd.jsonl, line 3"),
        ("overview", "1 broken line is left out"),
        ("transcript?row=odd/2", "odd.jsonl, line 3"),
        ("browse?view=sheet", "images/a/0.png is missing"),
        ("browse?view=sheet&side=S", "No step that matches this filter points at a screenshot"),
        ("browse?side=Z", "Bad filter"),
        ("browse?sort=size", "Invalid enum value 'size'"),
    ],
)
def test_trouble_is_a_plain_message(page, odd_viewer, path, message):
    page.goto(f"{odd_viewer.url}/{path}")
    expect(page.locator(".wt")).to_contain_text(message)
