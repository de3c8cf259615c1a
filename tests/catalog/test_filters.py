from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import webtraj
from tests.support.rows import answer, call, search_row, write_jsonl
from webtraj.catalog.filters import Filter, matching_steps, whole_episodes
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
    "action!=click&action!=answer&side!=s": lambda step, length: (
        step.action not in ("click", "answer") and step.side == "O"
    ),
    "text!=task 2 of": lambda step, length: not step.episode.startswith("Task 2 of"),
    "area=0,0,500.5,1000": lambda step, length: step.points and step.points[0][0] <= 500,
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
        Filter,
        action=st.lists(st.text()).map(tuple),
        masked=st.none() | st.booleans(),
        text=st.text(max_size=20),
        max_masked_share=st.none() | st.floats(0, 1),
        extra=st.dictionaries(st.text().filter(lambda key: not key.endswith("!")), st.text() | st.integers(0, 9)),
        exclude=st.dictionaries(st.sampled_from(["action", "text", "extra.a"]), st.text(max_size=20)),
    )
)
def test_a_filter_survives_its_query(wanted):
    assert Filter.parse([wanted.to_query()]) == wanted


def test_a_plus_and_a_lone_percent_sign_are_themselves():
    assert Filter.parse(["text=C++ 100%"]).text == "C++ 100%"


def test_one_name_needs_no_tuple():
    assert Filter(action="double_click", config=["a"]) == Filter(action=("double_click",), config=("a",))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("colour=red", 'no key "colour". The keys are config'),
        ("colour!=red", 'no key "colour"'),
        ("extra=1", "extra.KEY"),
        ("side=X", 'side is S or O, not "X"'),
        ("tenth=10", "from 0 to 9"),
        ("min_steps=2.5", 'min_steps is a whole number, not "2.5"'),
        ("masked!=maybe", 'masked is true or false, not "maybe"'),
        ("area=1,2", "left,top,right,bottom"),
        ("max_masked_share=20", "0.2 for 20%"),
        pytest.param("text=" + "x" * (MAX_TEXT_LENGTH + 1), "longer than the limit", id="long"),
    ],
)
def test_a_bad_filter_says_what_is_expected(query, message):
    with pytest.raises(DataError, match=f"^Bad filter: [^B]*{message}"):
        Filter.parse([query])


def test_a_second_value_never_replaces_the_first():
    assert Filter.parse(["side=o", "side=O"]) == Filter(side="O")
    with pytest.raises(DataError, match='"text" has two values'):
        Filter.parse(["text=a", "text=b"])


@pytest.mark.parametrize("function", ["steps_table", "episodes_table", "contact_sheet", "review_report"])
@pytest.mark.parametrize(("key", "typo", "meant"), [("action", "clik", "click"), ("config", "Hybrid", "hybrid")])
def test_a_typo_is_named(dataset, function, key, typo, meant):
    with pytest.raises(DataError, match=f'no {key} "{typo}". Did you mean "{meant}"'):
        getattr(webtraj, function)(dataset.folder, where=f"{key}={meant}&{key}={typo}")


def test_a_valid_name_without_steps_matches_nothing(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [search_row(answer())])
    write_jsonl(tmp_path / "b.jsonl", [search_row(call("teleport"))])
    for where in ("action=teleport", "action=click", "action=unparsed", "config=b"):
        assert webtraj.steps_table(tmp_path, "a", where).empty
        assert webtraj.episodes_table(tmp_path, "a", where).empty


def test_the_episodes_table_has_whole_episodes(dataset):
    table = webtraj.episodes_table(dataset.folder, where="action=switch")
    steps = webtraj.steps_table(dataset.folder, where="has_switch=true").groupby("episode")
    assert dict(zip(table.episode, table.steps, strict=True)) == steps.size().to_dict() != {}
    assert dict(zip(table.episode, map(set, table.rows), strict=True)) == steps.row.agg(set).to_dict()


def test_a_bad_side_or_sort_is_refused_in_python(dataset):
    with pytest.raises(DataError, match='not "operation"'):
        Filter(side="operation")
    with pytest.raises(DataError, match='no sort "random"'):
        webtraj.contact_sheet(dataset.folder, sort="random")


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """Rows 0 and 1 are one episode, which has its reward only at its end."""
    look, missed = call("search", query=["a"]), call("search", 0, query=["a"])
    rows = [
        search_row(missed, call("switch"), task="a", part=0),
        search_row(look, answer(), task="a", first_step=2, part=1, reward=1.0),
        search_row(missed, missed, answer(), task="b", reward=0, meta={"ok": True, "note": "n" * 99}),
        search_row(look, task="c", reward="1", meta={"ok": False}),
        search_row(look, answer(), task="d"),
    ]
    return write_jsonl(tmp_path_factory.mktemp("outcomes") / "rows.jsonl", rows)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("ends_with=answer", [0, 1, 2, 4]),
        ("ends_with=switch", []),
        ("ends_with!=answer", [3]),
        ("ends_with=answer&ends_with=search", [0, 1, 2, 3, 4]),
        ("max_masked_share=0.25", [0, 1, 3, 4]),
        ("max_masked_share=0", [3, 4]),
        ("max_masked_share!=0.25", [2]),
        ("extra.reward=1", [0, 1, 3]),
        ("extra.reward!=1", [2, 4]),
        ("extra.reward=0&extra.reward=null", [2, 4]),
        ("extra.part=0&extra.reward=1", [0]),
        ("extra.meta.ok=True", [2]),
        ("extra.meta.note=" + "n" * 99, [2]),
        (Filter(extra={"reward": 1}, exclude={"extra.meta.ok": False}), [0, 1]),
    ],
)
def test_filters_by_episode_keep_whole_rows(outcomes, where, rows):
    everything = webtraj.steps_table(outcomes).row.tolist()
    assert webtraj.steps_table(outcomes, where=where).row.tolist() == [it for it in everything if int(it[-1]) in rows]


@pytest.mark.parametrize(
    ("where", "meant"), [("extra.rewrad!=1", "reward"), ("ends_with=anwser", "answer"), ("action!=serch", "search")]
)
def test_a_typo_never_keeps_or_drops_everything(outcomes, where, meant):
    with pytest.raises(DataError, match=f'Did you mean "{meant}"'):
        webtraj.steps_table(outcomes, where=where)


def test_steps_widen_to_their_episodes(outcomes):
    catalog = open_catalog(outcomes)
    assert whole_episodes(catalog, matching_steps(catalog, Filter(action="switch"))).tolist() == [0, 1, 2, 3]


def test_a_loaded_dataset_is_filtered_by_whole_episodes(dataset):
    rows = webtraj.load_dataset(str(dataset.folder), "all", split="train").shuffle(0)
    rows = rows.add_column("score", [number % 2 for number in range(len(rows))])
    switching = {step.row for step in dataset.steps if "hybrid" in step.episode}
    assert list(webtraj.filter_episodes(rows, "action=switch")["id"]) == [it for it in rows["id"] if it in switching]
    scored = webtraj.filter_episodes(rows, "extra.score=1")
    assert set(scored["task"]) == set(rows.filter(lambda score: score, input_columns="score")["task"])
    assert len(rows) > len(scored) > sum(rows["score"])


def test_spaces_around_a_condition_do_not_count():
    assert Filter.parse(["action = click & masked != true&text=a b+c%20"]) == Filter(
        action="click", exclude={"masked": True}, text="a b+c "
    )
