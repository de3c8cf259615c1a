from hypothesis import given
from hypothesis import strategies as st

from tests.support import rows as make
from webtraj.records.episodes import join_rows, link_of


def piece(first_step, num_steps, is_last=False, **keys):
    steps = [make.call("search", query=["q"])] * (num_steps - is_last) + [make.answer()] * is_last
    return link_of(make.parsed(make.search_row(*steps, first_step=first_step, **keys)))


def joined(*links):
    return [(chain.rows, chain.gap) for chain in join_rows(links)]


@given(st.permutations(range(5)))
def test_the_order_of_the_rows_does_not_matter(order):
    links = [piece(0, 2), piece(2, 3), piece(5, 1, True), piece(0, 2, task="Other"), piece(2, 1, True, task="Other")]
    chains = join_rows([links[index] for index in order])
    assert sorted([order[at] for at in chain.rows] for chain in chains) == [[0, 1, 2], [3, 4]]


def test_two_starts_of_one_task_are_two_episodes():
    assert joined(piece(0, 2, True), piece(0, 2), piece(2, 1, True)) == [([0], None), ([1, 2], None)]


def test_an_ambiguous_chain_is_reported_and_left_apart():
    assert joined(piece(0, 2), piece(0, 2), piece(2, 1, True)) == [([at], "ambiguous") for at in range(3)]


def test_a_missing_row_is_not_bridged_without_ids():
    assert joined(piece(0, 2), piece(5, 1, True)) == [([0], None), ([1], "incomplete")]


def test_ids_settle_what_counts_cannot():
    links = [piece(2 * segment, 2, task_id=name, segment=segment) for segment in (1, 0) for name in "ab"]
    assert joined(*links) == [([2, 0], None), ([3, 1], None)]
    assert joined(piece(0, 2, traj_id=1, seg=0), piece(5, 1, traj_id=1, seg=2)) == [([0, 1], "incomplete")]


def test_an_id_used_twice_falls_back_to_counts():
    links = [
        piece(0, 2, task_id="a", segment=0),
        piece(0, 3, task_id="a", segment=0),
        piece(3, 1, task_id="a", segment=1),
    ]
    assert joined(*links) == [([0], None), ([1, 2], None)]
