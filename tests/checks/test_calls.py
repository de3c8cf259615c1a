import socket

import pytest

from tests.support.rows import answer, call, operation_row, search_row
from webtraj.checks.schemas import ArgumentSchema


def of_argument(schema):
    return ArgumentSchema({"type": "object", "properties": {"a": schema}})


def test_an_unreadable_call(check):
    broken = {"role": "assistant", "content": '<think>Go.</think><tool_call>{"name": "search", </tool_call>'}
    assert check(search_row(broken, answer())) == [("unreadable_call", 0, 0)]


@pytest.mark.parametrize("bad", [call("search"), call("search", query=7), call("click", x=1, y=1)])
def test_a_call_that_breaks_its_rows_schema(check, bad):
    assert check(search_row(call("search", query=["fine"]), bad)) == [("call_breaks_schema", 0, 1)]


def test_every_call_of_a_message_is_checked(check):
    step = call("click", x=1, y=1)
    step["content"] += '<tool_call>{"name": "fly", "arguments": {}}</tool_call>'
    assert check(operation_row(step)) == [("call_breaks_schema", 0, 0)]


def test_each_row_is_held_to_its_own_tools(check):
    def row(kind):
        tool = {"function": {"name": "f", "parameters": {"properties": {"a": {"type": kind}}}}}
        return {"messages": [{"role": "user", "content": kind}, call("f", a=1)], "tools": [tool]}

    assert check(row("integer"), row("string")) == [("call_breaks_schema", 1, 0)]


@pytest.mark.parametrize(("x", "is_bad"), [(0, 0), (1000, 0), (1001, 1), (-1, 1), (5.0, 1), ("5", 1), (True, 1)])
def test_coordinates(check, x, is_bad):
    found = check(operation_row(call("drag", from_x=1, from_y=1, to_x=x, to_y=1)))
    assert found.count(("bad_coordinates", 0, 0)) == is_bad


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"enum": ["up", "down"]}, "up", "left"),
        ({"maximum": 5}, 5, 6),
        ({"type": "integer"}, 1.0, 1.5),
        ({"type": "array", "minItems": 2}, [1, 2], [1]),
        ({"items": {"enum": [1]}}, [1], [2]),
        ({"oneOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}, ["x"], [1]),
        ({"required": ["b"], "additionalProperties": False, "properties": {"b": {}}}, {"b": 1}, {"b": 1, "c": 1}),
    ],
)
def test_a_remembered_shape_never_hides_a_fault(schema, good, bad):
    checker = of_argument(schema)
    assert checker.problem({"a": good}) is None
    assert checker.problem({"a": bad}).startswith("a")


def test_a_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        assert of_argument({"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/s"}).problem({"a": 1}) is None
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "schema",
    [
        {"pattern": "^(a+)+$"},
        {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": "^(a+)+$"},
        {"patternProperties": {"^(a+)+$": {}}, "additionalProperties": False},
        {"$ref": "#/properties/a"},
        {"type": "str"},
        {"required": 3},
    ],
)
def test_slow_looping_and_invalid_schemas_accuse_no_call(schema):
    text = "a" * 80 + "!"
    assert of_argument(schema).problem({"a": text}) is None
    assert of_argument(schema).problem({"a": {text: 1}}) is None
