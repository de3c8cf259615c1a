import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from webtraj.records.replies import read_reply

CLICK = '<tool_call>{"name": "click", "arguments": {"x": 1, "y": 2}}</tool_call>'
QUOTED = '<tool_call>{"name": "goto", "arguments": {}}</tool_call>'
PARAMETERS = "<parameter=x>\n1\n</parameter>\n<parameter=y>\n2\n</parameter>"
XML = f"<tool_call>\n<function=click>\n{PARAMETERS}\n</function>\n</tool_call>"
TAGS = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<answer>", "</answer>", "<function=a>", "</function>"]
PIECES = [*TAGS, "<parameter=x>", "</parameter>", CLICK, "{", "[", '"', "\\ud800", " ", "\n", "word"]


@pytest.mark.parametrize(
    "text",
    [
        f"<think>why</think>\n{CLICK}",
        CLICK,
        f"why</think>{CLICK}",
        f"<think><think>why</think></think>{CLICK}",
        f"<think>why</think>{CLICK}</think>",
        f"<think>why{CLICK}",
        f"<think>why</think>{CLICK.removesuffix('</tool_call>')}",
        f"<think>why</think><tool_call>{CLICK}",
        f"<think>I could write {QUOTED} or <answer>no</answer></think>{CLICK}",
        f"<think>The form is </think>{QUOTED}, so</think>{CLICK}",
        f"<think>why</think>I will give the <answer> later. {CLICK}",
        '<tool_call>{"name": "click", "arguments": "{\\"x\\": 1, \\"y\\": 2}"}</tool_call>',
        f"<think>why\n</think>\n\n{XML}",
        XML.replace("\n", "\r\n"),
    ],
)
def test_finds_the_real_call(text):
    [call] = read_reply(text).calls
    assert (call.name, call.arguments) == ("click", {"x": 1, "y": 2})


@pytest.mark.parametrize(
    "text",
    [
        "<think>why</think><answer>42</answer>",
        "<think>why</think><answer><answer>42</answer>",
        "<think>why</think><answer>\n42",
        "<think>why<answer>42</answer>",
        f"<think>not {QUOTED}</think><answer>42</answer>",
        f"<think>not {QUOTED}</think>42",
        "42",
    ],
)
def test_finds_the_answer(text):
    reply = read_reply(text)
    assert (reply.action, reply.answer) == ("answer", "42")


@pytest.mark.parametrize(
    "text",
    [
        '<think>why</think><tool_call>{"name": "click", "arguments": {"x": 1,}}</tool_call>',
        f'<think>like </think>{QUOTED} so</think><tool_call>{{"name": "cli',
        f"<think>I might write {QUOTED} and then",
        '<tool_call>{"arguments": {}}</tool_call>',
        '<tool_call>{"name": "click", "arguments": [1, 2]}</tool_call>',
        "<tool_call>click(1, 2)</tool_call>",
        "<tool_call><function=click><parameter=x>1",
        '<tool_call>{"name": "a", "arguments": {"a": ' + "[" * 200 + "]" * 200 + "}}</tool_call>",
    ],
)
def test_an_unreadable_action_is_not_guessed(text):
    assert read_reply(text).action is None


def test_reads_several_calls():
    assert [call.name for call in read_reply(CLICK + QUOTED).calls] == ["click", "goto"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.lists(st.sampled_from(TAGS), max_size=12).map(" ".join))
def test_tags_in_the_reasoning_or_the_arguments_do_not_hide_a_call(think, typed):
    body = json.dumps({"name": "type", "arguments": {"text": typed}})
    reply = read_reply(f"<think>{think}</think><tool_call>{body}</tool_call>")
    assert (reply.think, reply.calls[0].arguments) == (think.strip(), {"text": typed})


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_text_gives_calls_or_an_answer_but_not_both(text):
    reply = read_reply(text)
    assert not (reply.calls and reply.answer is not None)


@pytest.mark.parametrize("piece", [*PIECES, "</think><tool_call>{", "<function=", "<function=a><parameter=x>"])
def test_the_work_is_linear(piece):
    """Counts calls, not seconds. A search that ran over the text for each piece would also take minutes here."""

    def calls_made(repeats):
        events = []
        sys.setprofile(lambda *event: events.append(None))
        try:
            read_reply(piece * repeats)
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls_made(20_000) <= 11 * calls_made(2_000)
