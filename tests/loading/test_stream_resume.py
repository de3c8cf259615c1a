"""Ranks and restarts, which need no torch."""

import json
import shutil
from itertools import islice

import pytest
from datasets.distributed import split_dataset_by_node

from tests.support import rows as make
from tests.support.streams import every_order, ids, plain, stream, watching_parser
from webtraj.errors import DataError
from webtraj.storage import cache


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


def stopped(rows, count=5):
    return ids(islice(rows, count)), json.loads(json.dumps(rows.state_dict()))


def resumed(rows, state):
    rows.load_state_dict(state)
    return ids(rows)


@every_order
def test_a_state_is_refused_after_two_lines_changed_places(tmp_path, order):
    rows = [make.search_row(make.answer(), task=f"Task {number:02}") for number in range(40)]
    seen, state = stopped(stream(make.write_jsonl(tmp_path / "a.jsonl", rows), order=order), 20)
    used = int(seen[10].removeprefix("a/"))
    unused = next(number for number in range(25, 40) if f"a/{number}" not in seen)
    rows[used], rows[unused] = rows[unused], rows[used]
    with pytest.raises(DataError, match="changed or moved since this state was saved"):
        resumed(stream(make.write_jsonl(tmp_path / "a.jsonl", rows), order=order), state)


@every_order
def test_a_state_fits_a_copy_of_the_files_under_another_cache_version(dataset, tmp_path, monkeypatch, order):
    seen, state = stopped(stream(dataset.folder, "hybrid", order=order))
    monkeypatch.setattr(cache, "SCHEMA_VERSION", cache.SCHEMA_VERSION + 1)
    copy = shutil.copytree(dataset.folder, tmp_path / "copy", copy_function=shutil.copyfile)
    assert seen + resumed(stream(copy, "hybrid", order=order), state) == ids(stream(copy, "hybrid", order=order))


def test_a_stored_state_keeps_its_meaning(tmp_path):
    rows = [{"messages": [{"role": "user", "content": f"Task {number}"}]} for number in range(6)]
    rows = stream(make.write_jsonl(tmp_path / "a.jsonl", rows), order="shuffled", seed=5)
    stored = {
        "stream": "5a7c41470a8ed1d0",
        "files": "elsewhere",
        "checksum": 4598962350179971,
        "rows": 2,
        "file": 0,
        "after": None,
    }
    assert resumed(rows, {"epoch": 0, "examples_iterable": stored}) == ["a/5", "a/4", "a/0", "a/2"]


@pytest.mark.parametrize("world_size", [1, 2, 11])
@pytest.mark.parametrize("kind", [None, "numpy", "arrow"])
def test_resuming_after_the_stock_shuffle(dataset, world_size, kind):
    def start():
        rows = split_dataset_by_node(stream(dataset.folder).map(dict).filter(bool), 0, world_size)
        return rows.shuffle(seed=1, buffer_size=10).select_columns("id").with_format(kind)

    seen, state = stopped(start(), 1)
    assert seen + resumed(start(), state) == ids(start())
    assert ids(stream(dataset.folder).shuffle(seed=1)) != dataset.row_ids()


@pytest.mark.parametrize("order", ["tar", "rows"])
def test_a_shuffle_buffer_resumes_only_at_the_next_epoch(dataset, order):
    def start(epoch):
        rows = stream(dataset.folder, order=order)
        rows = (rows if order == "tar" else rows.map(dict, batched=True, batch_size=2)).shuffle(buffer_size=4)
        rows.set_epoch(epoch)
        return rows

    _, state = stopped(start(0))
    with pytest.raises(DataError, match="shuffle buffer"):
        resumed(start(0), state)
    assert sorted(resumed(start(1), state)) == sorted(dataset.row_ids())


def test_a_state_of_a_later_epoch_is_refused(dataset):
    rows = stream(dataset.folder)
    rows.set_epoch(2)
    with pytest.raises(DataError, match=r"set_epoch\(2\)"):
        resumed(stream(dataset.folder), stopped(rows)[1])


def test_a_loaded_state_is_reported_at_once(dataset):
    first, second = (split_dataset_by_node(stream(dataset.folder), 0, 2) for _ in range(2))
    _, state = stopped(first)
    second.load_state_dict(state)
    assert second.state_dict() == state
