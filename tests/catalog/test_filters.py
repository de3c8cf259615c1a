from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from webtraj.catalog.filters import Filter, matching_steps
from webtraj.catalog.tables import open_catalog
from webtraj.errors import DataError
from webtraj.limits import MAX_TEXT_LENGTH

CONDITIONS = {
    "config=hybrid&config=search": lambda step, length: not step.row.startswith("operation"),
    "side=o": lambda step, length: step.side == "O",
    "action=click&action=drag&masked=true": lambda step, length: step.action in ("click", "drag") and not step.loss,
    "masked=false": lambda step, length: step.loss,
    "has_switch=true": lambda step, length: "hybrid" in step.episode,
    "has_switch=false": lambda step, length: "hybrid" not in step.episode,
    "min_steps=7&max_steps=11": lambda step, length: 7 <= length <= 11,
    "tenth=5": lambda step, length: 0.5 <= step.episode_step / length < 0.6,
    "has_point=true": lambda step, length: step.points,
    "text=TASK 2 OF&side=S": lambda step, length: step.episode.startswith("Task 2 of") and step.side == "S",
}


@pytest.mark.parametrize("query", CONDITIONS)
def test_each_condition_chooses_its_steps(dataset, query):
    lengths = Counter(step.episode for step in dataset.steps)
    expected = [at for at, step in enumerate(dataset.steps) if CONDITIONS[query](step, lengths[step.episode])]
    assert 0 < len(expected) < len(dataset.steps)
    assert matching_steps(open_catalog(dataset.folder), Filter.parse([query])).tolist() == expected


@given(
    st.builds(
        Filter, action=st.lists(st.text()).map(tuple), masked=st.none() | st.booleans(), text=st.text(max_size=20)
    )
)
def test_a_filter_survives_its_query(wanted):
    assert Filter.parse([wanted.to_query()]) == wanted


def test_a_plus_and_a_lone_percent_sign_are_themselves():
    assert Filter.parse(["text=C++ 100%"]).text == "C++ 100%"


def test_one_name_needs_no_tuple():
    assert Filter(action="double_click", config=["a"]) == Filter(action=("double_click",), config=("a",))


@pytest.mark.parametrize(
    "query",
    ["colour=red", "side=X", "tenth=10", "masked=maybe", "text=" + "x" * (MAX_TEXT_LENGTH + 1)],
)
def test_a_bad_filter_lists_the_keys(query):
    with pytest.raises(DataError, match=r"Bad filter.*The keys are config"):
        Filter.parse([query])


def test_a_second_value_never_replaces_the_first():
    assert Filter.parse(["side=o", "side=O"]) == Filter(side="O")
    with pytest.raises(DataError, match='"text" has two values'):
        Filter.parse(["text=a", "text=b"])
