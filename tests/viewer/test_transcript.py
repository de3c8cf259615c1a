from playwright.sync_api import expect

from tests.support import rows as make
from tests.support.viewer import running_viewer
from webtraj.storage.source import open_source


def test_a_transcript_holds_the_whole_episode(page, viewer, dataset):
    task = next(step.episode for step in dataset.steps if step.row == "hybrid/1")
    steps = [step for step in dataset.steps if step.episode == task]
    page.goto(f"{viewer.url}/transcript?row=hybrid/1&step=0")
    blocks = page.locator("[data-step]")
    expect(blocks).to_have_count(len(steps))
    assert ["MASKED" in text for text in blocks.all_text_contents()] == [not step.loss for step in steps]
    expect(page.get_by_test_id("transcript")).to_contain_text("SWITCH to O")
    click = next(step for step in steps if step.points)
    block = blocks.nth(steps.index(click))
    block.scroll_into_view_if_needed()
    expect(block.get_by_test_id("marker")).to_have_count(len(click.points))
    block.get_by_role("link", name=f"Step {click.step}").click()
    expect(page.get_by_test_id("position")).to_contain_text(f"{click.row} · step {click.step} ")


def test_the_training_view_shows_exactly_what_is_trained(page, viewer, dataset):
    row = next(step.row for step in dataset.steps_of("operation") if not step.loss)
    messages = open_source(dataset.folder).row(row).messages
    page.goto(f"{viewer.url}/transcript?row={row}")
    page.get_by_role("button", name="Trained or context").click()
    expect(page.get_by_test_id("context").first).to_be_visible()
    for kind, loss in {"trained": 1, "masked": 0, "context": None}.items():
        shown = page.get_by_test_id(kind).locator(".wt-code").all_text_contents()
        assert "".join(shown) == "".join(message.text for message in messages if message.loss == loss)


def test_a_long_episode_opens_at_its_step_and_hides_nothing(page, tmp_path):
    messages = [make.system("S"), make.opening(side="S")]
    for number in range(300):
        messages += [make.call("search", query=["q"]), make.response("word " * 1000 + f"end of {number}")]
    make.write_jsonl(tmp_path / "long.jsonl", [{"messages": [*messages, make.answer()]}])
    with running_viewer(tmp_path) as viewer:
        page.goto(f"{viewer.url}/transcript?row=long/0&step=250")
        block = page.locator('[data-step="250"]')
        expect(block).to_be_in_viewport()
        is_cut = "(fold) => fold.firstChild.scrollHeight > fold.firstChild.clientHeight"
        assert block.locator(".wt-fold").evaluate(is_cut)
        block.get_by_role("button", name="Show all").click()
        assert not block.locator(".wt-fold").evaluate(is_cut)
        expect(block).to_contain_text("end of 250")
        page.get_by_role("button", name="Unfold all").click()
        expect(page.get_by_role("button", name="Show all")).to_have_count(0)
