"""A release of `datasets` that stopped calling one of our overrides would otherwise go unnoticed."""

import ast
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import datasets
from datasets.distributed import split_dataset_by_node

import webtraj
from tests.support.streams import ids, stream
from webtraj.loading.hooks import Builder, Examples


def test_every_override_is_called(own_dataset):
    spies = {}
    with ExitStack() as stack:
        for owner in (Builder, Examples):
            for name, method in list(vars(owner).items()):
                if callable(method):
                    assert hasattr(owner.__base__, name), name
                    spies[name] = stack.enter_context(mock.patch.object(owner, name, autospec=True, side_effect=method))
        webtraj.load_dataset(own_dataset.folder)
        list(split_dataset_by_node(stream(own_dataset.folder).shuffle().reshard(), 0, 2))
    assert len(spies) > 10
    assert [name for name, spy in spies.items() if not spy.called] == []


def test_filter_takes_few_rows_at_a_time(dataset):
    rows = webtraj.load_dataset(dataset.folder, split="train")
    with mock.patch.object(datasets.Dataset, "map", autospec=True, side_effect=datasets.Dataset.map) as spy:
        rows.add_column("mark", [0] * len(rows)).filter(bool)
        datasets.Dataset.from_dict({"id": [1]}).filter(bool)
    assert [call.kwargs["batch_size"] for call in spy.call_args_list] == [32, 1000]


def test_a_stream_encodes_its_rows_only_for_other_features(dataset):
    rows = stream(dataset.folder)
    with mock.patch.object(datasets.Features, "encode_example", side_effect=AssertionError):
        assert type(next(iter(rows))) is dict
    assert type(next(iter(rows.cast_column("num_steps", datasets.Value("float32"))))["num_steps"]) is float


def test_other_streams_keep_their_shuffle_buffer():
    rows = datasets.Dataset.from_dict({"id": list(range(50))}).to_iterable_dataset().shuffle(seed=0, buffer_size=5)
    rows.load_state_dict(rows.state_dict())
    assert sorted(ids(rows)) == list(range(50)) != ids(rows)


def test_one_module_imports_the_inner_parts_of_datasets():
    public = {"datasets", "datasets.exceptions", "datasets.distributed"}
    users = {
        path.name
        for path in Path(webtraj.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("datasets") and node.module not in public
    }
    assert users == {"hooks.py"}
