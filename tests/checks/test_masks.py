import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.rows import answer, call, operation_row, search_row
from webtraj.checks import repeats
from webtraj.checks.repeats import History, Request

HUNS = "kingdom destroyed by huns 454 455"
OLDENBURG = "carl von ossietzky university oldenburg renamed 1991"
WORDS = [f"w{number}" for number in range(20)]


def search(*queries, loss=1):
    return call("search", loss, query=list(queries))


def visit(url, loss=1):
    return call("visit", loss, url=url, goal="Read")


def without_tools(row):
    row["messages"][0]["content"] = "No schemas."
    return row


@pytest.mark.parametrize(
    ("first", "second", "fires"),
    [
        (search(HUNS), search(f"{HUNS} 453"), True),
        (search(OLDENBURG), search(f"{OLDENBURG} founded 1973"), False),
        (search(" ".join(WORDS[:17])), search(" ".join(WORDS)), True),
        (search("red fox"), search("something new", '"Fox", RED!'), True),
        (search("red fox"), call("search", query="red fox"), True),
        (search("other"), search("red fox", "red fox"), False),
        (search("?"), search("!"), False),
        (call("scholar", query=[HUNS]), call("scholar", query=[HUNS]), False),
        (call("scholar", query=[HUNS]), search(HUNS), False),
        (visit("https://a.org/x"), visit(' "https://a.org/x//#top" '), True),
        (visit("https://a.org/x"), visit("https://a.org/X"), False),
        (visit(["https://a.org", "https://b.org"]), visit(["https://b.org", "https://a.org"]), True),
        (visit("https://a.org"), visit(["https://a.org", "https://b.org"]), False),
        (visit("https://a.org"), call("visit", goal="No URL"), False),
    ],
)
def test_the_repeat_rule(check, first, second, fires):
    trained, masked = (without_tools(search_row(first, second | {"loss": loss})) for loss in (1, 0))
    assert check(trained) == [("repeat_trained", 0, 1)] * fires
    assert check(masked) == [("masked_unexplained", 0, 1)] * (not fires)


@given(st.lists(st.lists(st.frozensets(st.sampled_from(WORDS[:8]), min_size=5), max_size=2), max_size=8))
def test_the_shortcuts_agree_with_comparing_every_pair(steps):
    history, earlier = History(), []
    for queries in steps:
        expected = any(len(new & old) / len(new | old) >= 0.85 for new in queries for old in earlier)
        assert bool(history.add(Request("r/0", 0, 1, "search", [" ".join(words) for words in queries]))) == expected
        earlier += queries


def test_a_masked_step_still_counts_as_earlier(check):
    row = search_row(search(HUNS, loss=0), search(HUNS))
    assert check(row) == [("masked_unexplained", 0, 0), ("repeat_trained", 0, 1)]


def test_repeats_across_rows_follow_the_episode_and_not_the_file(check):
    first = search_row(search(HUNS), visit("https://a.org"))
    later = search_row(search(HUNS), search(HUNS), visit("https://a.org/", loss=0), answer(), first_step=2)
    other_task = search_row(search(HUNS), answer(), task="Another.", first_step=2)
    assert check(later, other_task, first) == [
        ("repeat_across_rows", 0, 0),
        ("repeat_trained", 0, 1),
        ("masked_unexplained", 0, 2),
    ]


def test_two_attempts_at_one_task_do_not_repeat_each_other(check):
    assert check(search_row(search(HUNS), answer("A")), search_row(search(HUNS), search("more"), answer("B"))) == []


@pytest.mark.parametrize("ending", [answer(), call("switch")])
def test_a_masked_ending(check, ending):
    click = call("click", x=1, y=1)
    assert check(operation_row(click, ending | {"loss": 0})) == [("masked_ending", 0, 1)]
    assert check(operation_row(click | {"loss": 0}, ending)) == []


def test_a_row_with_nothing_to_train(check):
    assert check(operation_row(call("click", 0, x=1, y=1))) == [("nothing_to_train", 0, None)]
    assert check({"messages": [{"role": "user", "content": "Hello"}]}) == [("nothing_to_train", 0, None)]


def test_other_dialects_are_spared_this_datasets_promises(check):
    def chat(prompt):
        turns = [{"role": "user", "content": "Plot it."}, answer(loss=0), call("plot", x=0.5, y=5000)]
        return {"messages": [{"role": "system", "content": prompt}, *turns]}

    assert check(chat("One prompt."), chat("Another.")) == []


def test_a_query_is_compared_with_few_of_the_earlier_ones(monkeypatch):
    compared, history = [], History()
    monkeypatch.setattr(repeats, "jaccard", lambda *pair: compared.append(pair) or 0)
    for number in range(3000):
        history.add(Request("rows/0", number, 1, "search", [f"the best a{number % 60} near b{number // 60}"]))
    history.add(Request("rows/0", 3000, 1, "search", ["the best a1 near"]))
    assert 0 < len(compared) < 3000
