from playwright.sync_api import expect


def test_from_a_chart_to_a_filter_to_a_step_and_back(page, viewer, dataset):
    masked = [step for step in dataset.steps if step.action == "click" and not step.loss]
    page.goto(f"{viewer.url}/overview")
    expect(page.get_by_test_id("totals")).to_contain_text(str(len(dataset.steps)))
    page.get_by_label("Mask rate by action").locator('[data-label="click"]').click()
    expect(page.get_by_test_id("count")).to_have_text(f"{len(masked)} steps")
    page.get_by_test_id("entry").nth(1).click()
    expect(page.get_by_test_id("position")).to_contain_text(f"{masked[1].row} · step {masked[1].step} ")
    expect(page.get_by_test_id("flag")).to_contain_text("MASKED")
    page.go_back()
    expect(page.get_by_label("Action", exact=True)).to_have_value("click")
    expect(page.get_by_test_id("entry")).to_have_count(len(masked))
    page.go_back()
    expect(page.get_by_label("Episode lengths")).to_be_visible()


def test_the_charts_follow_the_chosen_config(page, viewer, dataset):
    steps = dataset.steps_of("hybrid")
    switches = [step.side for step in steps if step.action == "switch"]
    page.goto(f"{viewer.url}/overview?config=search")
    expect(page.get_by_label("Masked clicks")).to_contain_text("No such step has a point")
    page.get_by_role("button", name="hybrid").click()
    expect(page.get_by_label("Switches by direction")).to_contain_text(f"{len(switches) / len(steps):.1%} of all steps")
    page.locator('[data-label="S → O"]').click()
    expect(page.get_by_test_id("entry")).to_have_count(switches.count("S"))
    expect(page.get_by_label("Config")).to_have_value("hybrid")
