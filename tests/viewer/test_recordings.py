"""Other people's rows in the Replay and the Transcript."""

import json
import re

import pytest
from playwright.sync_api import expect

import webtraj
from tests.support import rows as make
from tests.support.viewer import running_viewer
from tests.viewer.test_review import start

SIZE = (1600, 900)


def chat(*turns):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[at % 2], "content": content} for at, content in enumerate(turns)]}


@pytest.fixture(scope="module")
def url(tmp_path_factory, own_store):
    folder = tmp_path_factory.mktemp("recordings")
    click = f"<tool_call>{json.dumps({'name': 'click', 'arguments': {'x': 800, 'y': 225}})}</tool_call>"
    video = {"type": "video_url", "video_url": {"url": "clip.mp4"}}
    opening = [make.text("Which is larger?"), make.image("0.png"), make.image("1.png")]
    thinking = chat("q" * 100, "a" * 50)
    thinking["messages"][1]["reasoning_content"] = "r" * 826
    rows = {
        "unknown": chat([make.text("Open the menu."), make.image("0.png")], click),
        "off": make.operation_row(make.call("click", x=1200, y=300), folder="."),
        "chat": chat(opening, "The first.", [make.text("And in this clip?"), video], "The second."),
        "thinking": thinking,
    }
    for name, row in rows.items():
        make.write_jsonl(folder / f"{name}.jsonl", [row])
    for number in range(2):
        (folder / f"{number}.png").write_bytes(make.png(size=SIZE))
    with running_viewer(folder) as viewer:
        yield viewer.url


def marked_pixel(page):
    marker = page.get_by_test_id("marker").bounding_box()
    frame = page.get_by_alt_text("Screenshot", exact=True).bounding_box()
    axes = zip("xy", ("width", "height"), SIZE, strict=True)
    return [(marker[axis] + marker[side] / 2 - frame[axis]) / frame[side] * size for axis, side, size in axes]


@pytest.mark.parametrize("path", ["", "transcript"])
def test_the_reader_picks_an_unknown_scale(page, url, path):
    page.goto(f"{url}/{path}?row=unknown/0")
    expect(page.get_by_test_id("candidate")).to_have_text(["0 to 1000", "pixels", "resized pixels"])
    expect(page.get_by_test_id("marker")).to_have_count(0)
    expect(page.get_by_role("button", name="0 to 100 (off screen)")).to_be_visible()
    for scale, option, pixel in [("0 to 1000", "1000", [1280, 202.5]), ("pixels", "pixels", [800, 225])]:
        page.get_by_role("button", name=scale, exact=True).click()
        expect(page.get_by_test_id("point-note")).to_contain_text(f"--coordinates {option}.")
        assert marked_pixel(page) == pytest.approx(pixel, abs=3)
    page.reload()
    assert marked_pixel(page) == pytest.approx([800, 225], abs=3)
    page.get_by_role("button", name="pixels", exact=True).click()
    expect(page.get_by_test_id("candidate")).to_have_count(3)
    expect(page.get_by_test_id("marker")).to_have_count(0)


@pytest.mark.parametrize("path", ["", "transcript"])
def test_a_point_off_the_screenshot_is_explained(page, url, path):
    page.goto(f"{url}/{path}?row=off/0")
    expect(page.get_by_test_id("point-note")).to_contain_text("(1200, 300) is off the screenshot")
    expect(page.get_by_test_id("magnifier")).to_have_count(0)


def test_a_second_image_a_video_and_a_question_are_shown_as_such(page, url):
    page.goto(f"{url}/?row=chat/0")
    expect(page.locator("figure", has_text="Also given").locator("img")).to_be_visible()
    expect(page.locator(".wt-section", has_text="The user's next message")).to_contain_text("And in this clip?")
    page.keyboard.press("ArrowRight")
    for _ in ("replay", "transcript"):
        expect(page.get_by_test_id("question")).to_have_text("And in this clip?")
        expect(page.locator(".wt-section", has_text="video · not shown")).to_contain_text("clip.mp4")
        expect(page.get_by_text("Observation")).to_have_count(0)
        page.goto(f"{url}/transcript?row=chat/0")
    expect(page.locator('[data-step="0"] img')).to_have_count(2)


def test_a_reviewer_sees_all_that_the_step_was_given(page, url):
    start(page, url, "Reviewer A", "queue=hits&config=chat")
    expect(page.locator("figure", has_text="Also given").locator("img")).to_be_visible()
    page.keyboard.press("t")
    expect(page.get_by_test_id("question")).to_have_text("And in this clip?")
    expect(page.get_by_test_id("attachment")).to_contain_text("clip.mp4")


def test_the_trained_share_counts_all_that_is_marked_as_trained(page, url):
    page.goto(f"{url}/transcript?row=thinking/0&view=training")
    expect(page.locator(".wt-row-heading")).to_contain_text("90.0% of its text is trained")


def test_an_export_opens_on_the_first_rows_that_it_has(page, dataset, tmp_path):
    webtraj.export(dataset.folder, tmp_path, "parquet", shape=webtraj.Shape(keep=["search/2", "operation/1"]))
    with running_viewer(tmp_path) as viewer:
        page.goto(viewer.url)
        expect(page).to_have_url(re.compile("row=search(/|%2F)2"))
        page.get_by_label("Config").select_option("operation")
        expect(page.get_by_test_id("screenshot")).to_be_visible()
