import asyncio
import threading
import time

import pytest

from tests.support.model_server import Http, ask, calls, model_server, says
from tests.support.rows import call, opening, response, write_jsonl
from webtraj.errors import DataError
from webtraj.served.predicting import predict
from webtraj.storage.source import open_source

CLICK = calls("click", x=1, y=1)


@pytest.fixture
def search(dataset):
    return open_source(dataset.folder, "search")


def calls_left(data, **options):
    return predict(data, "m", dry_run=True, **options).dry_run.calls


def test_a_limit_picks_the_same_steps_and_only_missing_ones_are_asked(search):
    first, server = ask(predict, search, CLICK, limit=5)
    assert len(server.requests) == 5
    assert ask(predict, search, CLICK, limit=5)[1].requests == []
    larger, server = ask(predict, search, CLICK, limit=8)
    assert len(server.requests) == 3
    assert set(first.outcomes) < set(larger.outcomes)
    assert calls_left(search, limit=5, seed=1)
    assert calls_left(search, limit=5, settings={"temperature": 1}) == 5
    assert calls_left(search, limit=5, settings={"max_tokens": 9}) == 0


def test_concurrency_is_reached_and_never_passed(search):
    together = threading.Barrier(4, timeout=30)

    def reply(_):
        together.wait()
        time.sleep(0.05)
        return CLICK

    assert ask(predict, search, reply, limit=12, concurrency=4)[1].most_busy == 4


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_server_is_asked_again(search, status):
    result, server = ask(predict, search, lambda number: CLICK if number == 2 else Http(status, "Busy"), limit=1)
    assert (len(server.requests), result.failures, result.report.answered) == (3, {}, 1)


@pytest.mark.parametrize("slow", [None, Http(200, "", drips="head"), Http(200, "", drips="body")])
def test_a_time_out_is_retried_and_then_left_for_the_next_run(search, slow):
    asked = []
    with pytest.raises(DataError, match=r"No reply within 1.5 s. Raise --timeout"):
        ask(
            predict,
            search,
            lambda at: asked.append(at) or slow or time.sleep(4) or CLICK,
            limit=1,
            timeout=1.5,
            retries=1,
        )
    assert (asked, calls_left(search, limit=1)) == ([0, 1], 1)


@pytest.mark.parametrize(
    "reply",
    [
        Http(504, "The upstream took too long"),
        Http(408, "Too long"),
        Http(200, '{"error": {"message": "Overloaded"}}'),
        Http(200, '{"error": {"message": "Overloaded"}, "choices": []}'),
        says("<answer>Ha", "error"),
        Http(200, "<html>Sign in</html>"),
    ],
)
def test_what_the_model_did_not_say_is_never_stored(search, reply):
    result, _ = ask(predict, search, lambda number: reply if number else CLICK, limit=2, retries=0)
    assert (len(result.outcomes), sum(result.failures.values()), calls_left(search, limit=2)) == (1, 1, 1)


def test_it_runs_inside_a_notebooks_event_loop(search):
    async def cell():
        return ask(predict, search, CLICK, limit=2)[0]

    assert "answered 2 of 2" in repr(asyncio.run(cell()))


def test_a_server_that_only_fails_ends_the_run(search):
    with pytest.raises(DataError, match=r"25 in a row.*500: Broken"):
        ask(predict, search, Http(500, "Broken"), retries=0)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Http(401, "Bad"), "OPENAI_API_KEY"),
        (Http(404, "The model `m` does not exist."), "--model"),
        (Http(400, "Server is pinned to 'a'; requested 'm'."), "--model"),
        (Http(422, "Unexpected fields in the request: {'top_k'}"), "--set"),
    ],
)
def test_a_wrong_key_or_model_stops_at_once(search, reply, message):
    asked = []
    with pytest.raises(DataError, match=message):
        ask(predict, search, lambda number: asked.append(number) or (reply if number else CLICK), limit=9)
    assert asked == [0, 1]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (says("<tool_call>{"), "unreadable"),
        (says(None, reasoning_content="Hm."), "empty"),
        (Http(200, '{"choices": []}'), "empty"),
        (says("<answer>A</answer>", "length"), "cut_off"),
        (Http(400, "This model's maximum context length is 8192 tokens."), "too_long"),
        (Http(413, ""), "too_long"),
        (says("a" * (5 << 20)), "too_long"),
    ],
)
def test_a_fault_is_counted_and_asked_again_only_on_request(search, reply, fault):
    report = ask(predict, search, reply, limit=2)[0].report
    assert (report.answered, report.total.steps, report.faults[fault]) == (0, 0, 2)
    assert (calls_left(search, limit=2), calls_left(search, limit=2, ask_again=True)) == (0, 2)


def test_a_redirect_is_not_followed(search):
    with model_server(CLICK) as other, pytest.raises(DataError, match="--url"):
        ask(predict, search, Http(307, "", {"Location": f"{other.url}/chat/completions"}), limit=1)
    assert other.requests == []


def test_an_image_url_in_the_data_is_not_passed_on(tmp_path):
    step = call("go_back")
    with model_server(CLICK) as other:
        row = {"messages": [opening(), step, response(screenshot=f"{other.url}/a.png"), step]}
        result, server = ask(predict, write_jsonl(tmp_path / "a.jsonl", [row]), CLICK)
    assert len(server.requests) == 1
    assert ["never fetched" in cause for cause in result.failures] == [True]
