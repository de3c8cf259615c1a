import csv
import re
import shlex

import pytest
from playwright.sync_api import expect

import webtraj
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
    page.get_by_role("link", name="Back").click()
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


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("browse", "odd.jsonl, line 3"),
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


@pytest.mark.parametrize("way", ["Back", "Browse", "history"])
def test_returning_finds_the_page_and_marks_the_entry(page, viewer, way):
    page.goto(f"{viewer.url}/browse?view=steps&masked=false&page=2")
    opened = page.get_by_test_id("entry").first
    address = opened.get_attribute("href")
    opened.click()
    expect(page.get_by_test_id("match")).to_contain_text("51 of")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_test_id("match")).not_to_contain_text("51 of")
    page.go_back() if way == "history" else page.get_by_role("link", name=way).click()
    expect(page.locator("[data-testid=entry][aria-current]")).to_have_attribute("href", address)
    expect(opened).to_be_focused()
    expect(page).to_have_url(re.compile("masked=false&page=2"))


def test_paging_and_clear_keep_the_focus(page, viewer):
    page.goto(f"{viewer.url}/browse?view=steps&page=2&min_steps=1")
    expect(page.get_by_label("Page", exact=True)).to_have_value("2")
    for label, ending in {"Previous page": "page=1", "Clear": "view=steps"}.items():
        page.get_by_label(label).press("Enter")
        expect(page).to_have_url(re.compile(f"{ending}$"))
        expect(page.get_by_test_id("results")).to_have_attribute("aria-busy", "false")
        expect(page.get_by_label(label)).to_be_focused()
    expect(page.get_by_label("Min steps")).to_have_value("")


def test_other_conditions_are_typed_and_removed(page, viewer, dataset):
    page.goto(f"{viewer.url}/browse?view=steps")
    for condition in ("action != click", "action!=answer", "side=O"):
        page.get_by_label("Other condition").fill(condition)
        page.keyboard.press("Enter")
    page.get_by_label("Remove action!=click").click()
    expected = sum(step.side == "O" and step.action != "answer" for step in dataset.steps)
    expect(page.get_by_test_id("count")).to_have_text(f"{expected} steps")
    expect(page.get_by_label("Side")).to_have_value("O")


def test_what_is_saved_during_a_search_is_its_result(page, viewer, dataset):
    page.goto(f"{viewer.url}/browse")
    expect(page.get_by_test_id("count")).to_contain_text("16 episodes")
    page.route("**/results?*", lambda route: None)
    page.get_by_label("Search", exact=True).fill("task 2 of")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save ids").click()
    expected = {step.row for step in dataset.steps if step.episode.startswith("Task 2 of")}
    assert set(download.value.path().read_text().split()) == expected


def test_a_failure_has_no_count_and_clears(page, viewer):
    page.route("**/results?*", lambda route: route.abort(), times=1)
    page.goto(f"{viewer.url}/browse")
    expect(page.get_by_test_id("failure")).to_contain_text("The viewer does not answer")
    expect(page.get_by_test_id("count")).to_be_empty()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_test_id("count")).to_contain_text("16 episodes")
    page.get_by_label("Min steps").fill("2.5")
    expect(page.get_by_test_id("results")).to_have_text('Bad filter: min_steps is a whole number, not "2.5".')
    expect(page.get_by_test_id("count")).to_be_empty()


def test_the_contact_sheet_counts_clicks_apart(page, viewer, dataset):
    actions = [step.action for step in dataset.steps if step.points]
    page.goto(f"{viewer.url}/browse?view=sheet")
    clicks, others = actions.count("click"), len(actions) - actions.count("click")
    expect(page.get_by_test_id("count")).to_have_text(f"{clicks} clicks · {others} other steps with a point")
    page.get_by_label("Point").select_option("false")
    expect(page.get_by_test_id("count")).to_have_text("0 clicks")


def test_hits_are_in_sight_and_tasks_are_told_apart(page, tmp_path):
    preamble = "You are a careful agent, and you never log in or pay for anything.\n" * 9
    think = "请先打开搜索结果页面然后仔细比较价格" * 9 + "바늘"
    rows = [make.search_row(make.answer(think=think), task=f"{preamble}Find item {it}.") for it in "ABC"]
    with running_viewer(make.write_jsonl(tmp_path / "rows.jsonl", rows)) as viewer:
        page.goto(f"{viewer.url}/browse?view=steps&text=바늘")
        expect(page.get_by_test_id("entry").last).to_contain_text("…Find item C.")
        expect(page.locator("mark").first).to_be_in_viewport(ratio=0.99)
        page.get_by_label("Search", exact=True).fill("item B")
        expect(page.get_by_test_id("count")).to_have_text("1 step")
        expect(page.locator("mark")).to_be_in_viewport(ratio=0.99)
        page.get_by_test_id("entry").click()
        page.wait_for_function(
            """() => [...CSS.highlights.get('wt-hit') ?? []].map((range) => range.getBoundingClientRect())
              .some(({ x, y }) => document.elementFromPoint(x + 2, y + 8)?.dataset.testid === 'task')"""
        )


def test_stars_from_both_pages_are_one_filter(page, dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("WEBTRAJ_HOME", str(tmp_path))
    with running_viewer(dataset.folder) as viewer:
        page.goto(f"{viewer.url}/browse?config=search")
        with page.expect_response("**/set-star?"):
            page.get_by_label("Star search/0").click()
        page.goto(f"{viewer.url}/?row=hybrid/1")
        expect(page.get_by_label("Star this episode")).to_be_visible()
        expect(page.get_by_test_id("position")).to_contain_text("hybrid/1")
        page.keyboard.type("***")
        expect(page.get_by_label("Star this episode")).to_have_attribute("aria-pressed", "true")
        page.goto(f"{viewer.url}/browse?starred=true")
        expect(page.get_by_test_id("entry")).to_have_count(2)
        with page.expect_response("**/set-star?"):
            page.get_by_label("Star search/0").click()
        page.reload()
        expect(page.get_by_test_id("entry")).to_have_count(1)
    assert "hybrid/1" in webtraj.episodes_table(dataset.folder, where="starred=true").rows.item()


def test_suspects_come_first_after_a_progress_bar(page, tmp_path):
    look = make.call("search", query=["the same words"])
    rows = [make.search_row(look, make.answer(), task="a"), make.search_row(look, look, make.answer(), task="b")]
    with running_viewer(make.write_jsonl(tmp_path / "rows.jsonl", rows)) as viewer:
        page.route("**/results?*", lambda route: route.fulfill(status=202, json={"progress": 0.25}))
        page.goto(f"{viewer.url}/browse?sort=suspects")
        expect(page.get_by_test_id("results")).to_contain_text("25%")
        page.unroute("**/results?*")
        first = page.get_by_test_id("entry").first
        expect(first).to_have_attribute("href", re.compile("row=rows%2F1&step=1&"))
        expect(first).to_contain_text(webtraj.find_suspects(tmp_path)[0].reason)


def test_the_export_command_writes_the_episodes_in_view(page, viewer, dataset, cli, tmp_path):
    page.goto(f"{viewer.url}/browse?action=switch&text!=it's $HOME %26 more")
    page.get_by_role("button", name="Export command").click()
    expect(page.get_by_test_id("export-command")).to_contain_text("webtraj export")
    cli(*shlex.split(page.get_by_test_id("export-command").inner_text())[1:], cwd=tmp_path)
    written = webtraj.steps_table(tmp_path / "subset")
    assert written.loss.tolist() == [step.loss for step in dataset.steps_of("hybrid") if "hybrid" in step.episode]
