import re

import pytest
from playwright.sync_api import expect

from tests.support import rows as make
from tests.support.viewer import running_viewer, wait_until_noticed, watched_page

POINT = {"x": 300, "y": 700}
MARKED = [
    *(make.call(name, **POINT) for name in ("click", "double_click", "right_click", "hover", "select_option", "poke")),
    make.call("drag", from_x=300, from_y=700, to_x=990, to_y=5),
]


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """A viewer on rows written for these tests."""
    folder = tmp_path_factory.mktemp("odd")
    others = [
        make.call("scroll", direction="up"),
        make.call("type", text="价格 가격"),
        make.call("press_key", keys=["Control", "a"]),
        {"role": "assistant", "content": "<tool_call>{oops"},
        make.call("switch"),
        make.answer(),
    ]
    twice = [make.search_row(make.call("search", query=["q"]), task="Twice", first_step=at) for at in (0, 0, 1)]
    rows = [make.operation_row(*MARKED, *others), make.operation_row(make.answer(), folder="gone", task="Gone"), *twice]
    path = make.write_jsonl(folder / "odd.jsonl", rows)
    path.write_bytes(path.read_bytes() + b"{broken\n")
    sizes = [(1280, 720), (500, 500)]
    make.write_tar(folder / "a.tar", {f"images/a/{at}.png": make.png(size=sizes[at % 2]) for at in range(13)})
    with running_viewer(folder) as viewer:
        yield viewer


def at(page, row, step):
    expect(page).to_have_url(re.compile(rf"\?row={row}&step={step}$"))
    expect(page.locator(".wt-scene")).to_have_attribute("data-shown", f"{row}:{step}")


def shown_member(page):
    data = page.request.get(page.get_by_test_id("screenshot").get_attribute("src")).body()
    return re.search(rb"member\0(.*?\.png)", data)[1].decode()


@pytest.mark.parametrize("size", [(1440, 900), (1000, 700)])
def test_markers_sit_on_their_points(browser, odd, size):
    with watched_page(browser, {"width": size[0], "height": size[1]}) as page:
        page.goto(f"{odd.url}/?row=odd/0&step=0")
        for step in MARKED:
            name = re.search(r'"name": "(\w+)"', step["content"])[1]
            expect(page.locator(".wt-action-name")).to_have_text(name)
            frame = page.get_by_test_id("screenshot").bounding_box()
            centres = [
                (box[axis] + box[side] / 2 - frame[axis]) / frame[side] * 1000
                for box in (marker.bounding_box() for marker in page.get_by_test_id("marker").all())
                for axis, side in (("x", "width"), ("y", "height"))
            ]
            assert centres == pytest.approx([300, 700, 990, 5] if name == "drag" else [300, 700], abs=2)
            page.keyboard.press("ArrowRight")


def test_an_episode_plays_across_its_rows(page, viewer, dataset):
    steps = [step for step in dataset.steps if step.episode.startswith("Task 1 of hybrid")]
    page.goto(f"{viewer.url}/?row={steps[0].row}")
    expect(page.locator(".wt-track .wt-cell")).to_have_count(len(steps))
    for step in steps:
        at(page, step.row, step.step)
        expect(page.locator(".wt-action-name")).to_have_text(step.action)
        expect(page.get_by_test_id("flag")).to_contain_text("Trained" if step.loss else "MASKED")
        expect(page.get_by_test_id("switch")).to_have_count(int(step.action == "switch"))
        expect(page.get_by_test_id("screenshot")).to_have_count(int(step.image is not None))
        if step.image:
            assert shown_member(page) == step.image
        page.keyboard.press("ArrowRight")


def test_keys_seek_and_play(page, viewer, dataset):
    masked = next(step for step in dataset.steps_of("hybrid") if not step.loss and step.episode_step)
    steps = [step for step in dataset.steps if step.episode == masked.episode]
    switch = next(step for step in steps if step.action == "switch")
    page.goto(f"{viewer.url}/?row={steps[0].row}&step=0")
    expect(page.locator(".wt-track .wt-cell")).to_have_count(len(steps))
    for keys, target in [("m", masked), ("Home s", switch), ("End k k", steps[-3]), ("Space", steps[-1])]:
        for key in keys.split():
            page.keyboard.press(key)
        at(page, target.row, target.step)
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.locator(".wt-track .wt-cell").nth(1).click()
    at(page, steps[1].row, steps[1].step)


def test_picking_a_config_and_an_episode(page, viewer, dataset):
    starts = [step.row for step in dataset.steps_of("operation") if step.episode_step == 0]
    page.goto(viewer.url)
    at(page, "hybrid/0", 0)
    page.get_by_label("Config").select_option("operation")
    at(page, "operation/0", 0)
    page.keyboard.press("e")
    page.keyboard.type("task 4 OF")
    page.keyboard.press("Enter")
    at(page, starts[4], 0)
    page.get_by_title("Next episode").click()
    at(page, starts[5], 0)


def test_long_texts_come_on_request(page, viewer):
    page.goto(f"{viewer.url}/?row=search/0&step=1")
    expect(page.get_by_test_id("action")).to_be_visible()
    page.get_by_role("button", name="Prompt & JSON").click()
    details = page.get_by_test_id("details")
    expect(details).to_contain_text("Today is")
    assert details.text_content() == make.system("S")["content"]
    for tab, words in [("Tool schemas", '"name": "visit"'), ("Step JSON", '"loss"'), ("Row JSON", '"messages"')]:
        page.get_by_role("button", name=tab).click()
        expect(details).to_contain_text(words)


def test_a_laptop_shows_it_without_scrolling(page, odd):
    page.goto(f"{odd.url}/?row=odd/0&step=0")
    for name in ("screenshot", "magnifier", "action", "flag", "timeline"):
        expect(page.get_by_test_id(name)).to_be_in_viewport(ratio=0.99)


def test_steps_without_a_point(page, odd):
    page.goto(f"{odd.url}/?row=odd/0&step={len(MARKED)}")
    expect(page.locator("[data-direction=up]")).to_be_attached()
    for selector, words in [
        (".wt-input", "价格 가격"),
        (".wt-input", "Controla"),
        ("[data-testid=action]", "<tool_call>{oops"),
        ("[data-testid=switch]", "refused"),
    ]:
        page.keyboard.press("ArrowRight")
        expect(page.locator(selector)).to_contain_text(words)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("row=odd/1", "gone/0.png is missing"),
        ("row=odd/4", "fit equally well"),
        ("row=odd/5", "line 6"),
        ("row=odd/99", "no row odd/99"),
        ("row=nope/0", 'no config "nope"'),
        ("row=odd/0&step=99", "has 13 steps"),
    ],
)
def test_trouble_is_told_in_plain_words(page, odd, query, words):
    page.goto(f"{odd.url}/?{query}")
    expect(page.locator(".wt-player")).to_contain_text(words)


def test_a_replaced_file_is_noticed(page, tmp_path):
    path = make.write_jsonl(tmp_path / "a.jsonl", [make.search_row(make.answer(loss=1))])
    with running_viewer(path) as viewer:
        page.goto(viewer.url)
        expect(page.get_by_test_id("flag")).to_contain_text("Trained")
        make.write_jsonl(path, [make.search_row(make.answer(loss=0))])
        wait_until_noticed(page, f"{viewer.url}/webtraj/row?row=a/0", '"loss":0')
        page.reload()
        expect(page.get_by_test_id("flag")).to_contain_text("MASKED")
        expect(page.locator(".wt-track .wt-masked")).to_have_count(1)
