import re
import sys

import pytest
from PIL import Image
from playwright.sync_api import expect

import webtraj
from tests.support import rows as make
from tests.support.manual import examples, run_python, run_shell
from tests.support.viewer import free_port, running_server

MARKUP = '</script></title>"><!-- <script><img data-planted src=x onerror=alert(1)> 图'


@pytest.fixture
def offline(browser):
    """A tab that fails the test if it asks for more than the file that it opens, or if a script throws."""
    page, requests, faults = browser.new_page(), [], []
    page.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    page.close()
    assert (len(requests), faults) == (1, [])


def test_a_page_plays_the_whole_episode_with_its_markers(offline, dataset, tmp_path):
    last = dataset.steps_of("hybrid")[-1]
    steps = [step for step in dataset.steps_of("hybrid") if step.episode == last.episode]
    assert len({step.row for step in steps}) > 1
    assert any(step.points for step in steps)
    offline.goto(webtraj.share(dataset.folder, last.row, tmp_path / "a.html").as_uri())
    for step in sorted(steps, key=lambda step: step.episode_step):
        expect(offline.locator(".wt-scene")).to_have_attribute("data-shown", f"{step.row}:{step.step}")
        expect(offline.get_by_test_id("marker")).to_have_count(len(step.points))
        for marker, (x, y) in zip(offline.get_by_test_id("marker").all(), step.points, strict=True):
            box, frame = marker.bounding_box(), offline.get_by_test_id("screenshot").bounding_box()
            assert box["x"] + box["width"] / 2 == pytest.approx(frame["x"] + frame["width"] * x / 1000, abs=1.5)
            assert box["y"] + box["height"] / 2 == pytest.approx(frame["y"] + frame["height"] * y / 1000, abs=1.5)
        offline.keyboard.press("ArrowRight")


@pytest.mark.parametrize("in_notebook", [False, True])
def test_data_stays_text_and_no_folder_is_named(offline, tmp_path, in_notebook, caplog):
    row = make.operation_row(make.call("click", 1, MARKUP, x=1, y=1), make.answer(MARKUP), task=MARKUP)
    data = make.write_jsonl(tmp_path / "private" / "a.jsonl", [row])
    make.write_tar(data.parent / "a.tar", {"images/a/0.png": make.png()})
    out = tmp_path / "a.html"
    if in_notebook:
        out.write_text(f"<meta charset=utf-8>{webtraj.episode(data, 'a/0')._repr_html_()}", "utf-8")
    else:
        webtraj.share(data, "a/0", out)
    assert "images/a/1.png is missing" in caplog.text
    assert str(tmp_path) not in out.read_text("utf-8")
    offline.goto(out.as_uri())
    player = offline.frame_locator("iframe") if in_notebook else offline
    expect(player.get_by_test_id("screenshot")).to_be_visible()
    expect(player.get_by_test_id("task")).to_have_text(MARKUP)
    player.get_by_role("button", name="Next →").click()
    expect(player.locator(".wt-answer")).to_have_text(MARKUP)
    expect(player.get_by_test_id("placeholder")).to_contain_text("could not be read")
    assert [frame.locator("[data-planted]").count() for frame in offline.frames] == [0] * len(offline.frames)


def test_the_replays_button_saves_each_kind(page, viewer, dataset, tmp_path):
    page.goto(f"{viewer.url}/?row=operation/1")
    expect(page.get_by_test_id("position")).to_contain_text(" of ")
    name = webtraj.episode(dataset.folder, "operation/1").id.replace("/", "-")
    for kind in ("html", "gif", "png"):
        page.get_by_role("button", name="Share").click()
        with page.expect_download() as saved:
            page.get_by_role("button", name=f"(.{kind})").click()
        assert saved.value.suggested_filename == f"{name}.{kind}"
        expected = webtraj.share(dataset.folder, "operation/1", tmp_path / f"a.{kind}")
        assert saved.value.path().read_bytes() == expected.read_bytes()


def test_the_manuals_examples_and_the_component(page, tmp_path):
    run_shell("".join(examples("sharing", "sh")), tmp_path)
    assert Image.open(tmp_path / "episode.gif").n_frames == len(
        webtraj.episode(tmp_path / "demo-data", "hybrid/0").steps
    )
    notebook, app = examples("sharing", "python")
    run_python(notebook, tmp_path)
    (tmp_path / "app.py").write_text(app, "utf-8")
    port = free_port()
    options = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", "app.py", *options, "--browser.gatherUsageStats=false"]
    with running_server(command, port, cwd=tmp_path) as server:
        page.goto(server.url)
        player = page.frame_locator("iframe")
        expect(page.get_by_test_id("stText")).to_contain_text("search/0, step 0")
        page.get_by_role("combobox").click()
        page.get_by_role("option", name="hybrid/0").click()
        expect(page.get_by_test_id("stText")).to_have_text([re.compile("hybrid/0, step 0")])
        expect(page.locator("iframe")).to_have_count(1)  # Streamlit keeps the old one until its rerun ends
        expect(player.get_by_test_id("marker")).to_be_attached()
        for step in (1, 2):
            player.get_by_role("button", name="Next →").click()
            expect(page.get_by_test_id("stText")).to_have_text(re.compile(f"hybrid/0, step {step}"))
