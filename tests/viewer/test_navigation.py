"""Moving between pages by the menu and by the Back button."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.rows import answer, search_row, write_jsonl
from tests.support.viewer import running_viewer, wait_until_noticed


def menu(page, title, shown):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
    expect(page.locator(shown)).to_be_visible()


def test_the_review_lets_go_of_someone_without_a_name_and_back_keeps_the_filter(page, viewer):
    url = f"{viewer.url}/browse?config=hybrid&side=O&view=steps"
    page.goto(url)
    menu(page, "Review", ".wt-name")
    expect(page).to_have_url(f"{viewer.url}/review")
    page.get_by_text("Report", exact=True).click()
    expect(page.get_by_test_id("report")).to_contain_text("the whole dataset")
    expect(page).to_have_url(f"{viewer.url}/review?view=Report")
    page.go_back()
    expect(page.get_by_label("Side", exact=True)).to_have_value("O")
    expect(page).to_have_url(url)


@pytest.mark.parametrize("query", ["view=Report&config=hybrid&side=O&masked=true", "config=search&seed=3&blind=false"])
def test_back_returns_to_the_review_as_it_was(page, viewer, query):
    page.goto(f"{viewer.url}/review?{query}")
    expect(page.locator(".wt-report, .wt-name")).to_be_visible()
    menu(page, "Overview", ".st-key-totals")
    page.go_back()
    expect(page.locator(".wt-report, .wt-name")).to_be_visible()
    expect(page).to_have_url(f"{viewer.url}/review?{query}")


def test_the_menu_stays_with_the_episode(page, viewer):
    page.goto(f"{viewer.url}/?row=operation/2&step=1")
    expect(page.get_by_test_id("evidence")).to_be_attached()
    menu(page, "Transcript", ".wt-transcript")
    expect(page).to_have_url(re.compile(r"transcript\?row=operation/2&step=1$"))
    menu(page, "Browse", ".wt-browse")
    menu(page, "Replay", ".wt-player")
    expect(page.locator(".wt-scene")).to_have_attribute("data-shown", "operation/2:1")


def test_a_page_looks_the_same_after_the_others(page, viewer):
    def look():
        expect(page.get_by_test_id("position")).to_contain_text(" of ")
        page.mouse.move(0, 0)
        return page.locator(".wt-track").screenshot()

    page.goto(f"{viewer.url}/?row=hybrid/0")
    expect(page.get_by_test_id("evidence")).to_be_attached()
    before = look()
    for title, shown in {"Browse": ".wt-entries", "Compare": ".wt-compare", "Replay": "[data-testid=evidence]"}.items():
        menu(page, title, shown)
    assert look() == before


def test_the_menu_leads_from_a_pair_to_the_list(page, viewer):
    page.goto(f"{viewer.url}/compare?a=search/0&b=hybrid/0")
    expect(page.get_by_test_id("action")).to_have_count(2)
    menu(page, "Compare", "[aria-label='Search the tasks']")


def test_an_empty_file_and_a_broken_first_line_are_no_dead_end(page, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [])
    path = write_jsonl(tmp_path / "b.jsonl", [search_row(answer(), task="Whole.")])
    path.write_bytes(b"{broken\n" + path.read_bytes())
    with running_viewer(tmp_path) as viewer:
        page.goto(f"{viewer.url}/transcript")
        expect(page.get_by_role("status")).to_contain_text("b.jsonl, line 1")
        page.get_by_role("button", name="Episodes").click()
        page.get_by_role("button", name="Whole.").click()
        expect(page.get_by_test_id("transcript")).to_contain_text("Whole.")
        write_jsonl(path, [])
        wait_until_noticed(page, f"{viewer.url}/webtraj/row?row=b/1", "b.jsonl is not read")
        page.goto(viewer.url)
        expect(page.get_by_test_id("stText")).to_contain_text("b.jsonl is not read: it is empty")
        write_jsonl(tmp_path / "search.jsonl", [])
        page.reload()
        expect(page.get_by_test_id("stText")).to_contain_text("has no rows to show")


def test_a_look_at_the_report_keeps_the_seed(page, viewer):
    page.goto(f"{viewer.url}/review")
    expect(page.get_by_label("Your name")).to_be_focused()
    page.get_by_label("Seed", exact=True).fill("7")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{viewer.url}/review?seed=7")
    for view, shown in [("Report", ".wt-report"), ("Review", ".wt-name")]:
        page.get_by_role("button", name=view, exact=True).click()
        expect(page.locator(shown)).to_be_visible()
    expect(page.get_by_label("Seed", exact=True)).to_have_value("7")
