"""Ranks and restarts, which need no torch."""

import json
from itertools import islice

import pytest
from datasets.distributed import split_dataset_by_node

from tests.support.streams import every_order, ids, plain, stream, watching_parser
from webtraj.errors import DataError


@every_order
@pytest.mark.parametrize("world_size", [2, 3, 11, 64])
def test_ranks_share_the_rows_evenly_and_exactly(dataset, order, world_size):
    whole, shares = stream(dataset.folder, order=order), []
    for rank in range(world_size):
        share = split_dataset_by_node(whole, rank, world_size)
        share.set_epoch(3)
        shares.append(ids(share))
    assert sorted(row for share in shares for row in share) == sorted(dataset.row_ids())
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@every_order
def test_a_rank_parses_its_own_rows_alone(dataset, order):
    world_size = next(size for size in (3, 4, 5) if len(dataset.row_ids()) % size)
    list(split_dataset_by_node(stream(dataset.folder, order=order), 0, world_size))
    with watching_parser() as parsed:
        own = ids(split_dataset_by_node(stream(dataset.folder, order=order), 1, world_size))
    assert set(parsed()) == set(own)


@every_order
@pytest.mark.parametrize("world_size", [1, 2])
def test_resuming_again_and_again_loses_repeats_and_rereads_nothing(dataset, order, world_size):
    def start():
        rows = split_dataset_by_node(stream(dataset.folder, order=order), 0, world_size)
        rows = rows.filter(lambda row: row["id"] != "search/2")
        rows.set_epoch(world_size - 1)
        return rows

    seen, state = [], None
    while True:
        rows = start()
        if state:
            rows.load_state_dict(json.loads(state))
        with watching_parser() as parsed:
            taken = list(islice(rows, 4))
        assert not set(parsed()) & set(ids(seen))
        seen, state = seen + taken, json.dumps(rows.state_dict())
        assert len(seen) <= len(dataset.row_ids())
        if not taken:
            break
    assert ids(seen) == ids(start())
    assert plain(seen) == plain(start())


def test_a_state_from_another_stream_is_refused(dataset):
    rows, other = (stream(dataset.folder, order="shuffled", seed=seed) for seed in (1, 2))
    next(iter(rows))
    other.load_state_dict(rows.state_dict())
    with pytest.raises(DataError, match="saved from another stream"):
        next(iter(other))
