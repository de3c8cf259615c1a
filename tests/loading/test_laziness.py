"""With the tars taken away, any read of a screenshot is an error, so passing shows that none was read."""

import copy
import pickle

import datasets
import numpy as np
import pytest
from PIL import Image, ImageDraw
from torch.utils.data import DataLoader

import webtraj
from hf_loader import load_dataset
from tests.support.truth import found_steps, true_steps


@pytest.fixture
def rows(dataset):
    return load_dataset(dataset.folder, "operation", split="train")


def test_text_work_needs_no_tar(own_dataset):
    tar = own_dataset.folder / "operation_images.tar"
    hidden = tar.rename(tar.with_suffix(".later"))
    rows = load_dataset(own_dataset.folder, "operation", split="train")
    rows = rows.filter(lambda row: row["num_steps"] > 0).shuffle(seed=0).select(range(len(rows)))
    rows = rows.map(lambda row: {**row, "note": 1}, num_proc=2).rename_column("note", "mark").flatten_indices()
    parts = rows.train_test_split(0.3, seed=0)
    batches = list(DataLoader(parts["train"], batch_size=2, num_workers=2, collate_fn=list))
    image = copy.deepcopy(batches[0][0]["images"][0])
    assert len(pickle.dumps(image)) < 1000
    with pytest.raises(FileNotFoundError, match="missing"):
        image.load()
    hidden.rename(tar)
    both = [row for batch in batches for row in batch] + list(parts["test"])
    assert sorted(found_steps(both)) == sorted(true_steps(own_dataset, "operation"))


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_pass_lazy_images(dataset, rows, start):
    loader = DataLoader(rows, num_workers=1, collate_fn=list, multiprocessing_context=start)
    assert found_steps(row for batch in loader for row in batch) == true_steps(dataset, "operation")


def test_it_behaves_as_a_pillow_image(rows):
    image = rows[0]["images"][0]
    assert isinstance(image, Image.Image)
    assert (image.format, image.mode, np.asarray(image).shape) == ("PNG", "RGB", (180, 320, 3))
    assert pickle.loads(pickle.dumps(image)).tobytes() == image.tobytes()


def test_map_keeps_a_drawing_and_copies_nothing_else(rows):
    def draw(row):
        ImageDraw.Draw(row["images"][0]).point((9, 9), "red")
        row["images"][1].getpixel((0, 0))
        return {"images": row["images"]}

    drawn = rows.select([0]).map(draw)
    assert drawn[0]["images"][0].getpixel((9, 9)) == (255, 0, 0)
    cells = drawn.cast_column("images", datasets.List(datasets.Image(decode=False)))[0]["images"]
    assert [cell["bytes"] is not None for cell in cells[:3]] == [True, False, False]
    assert webtraj.read_bytes(cells[1]).startswith(b"\x89PNG")


def test_the_features_equal_the_stock_ones(rows):
    assert rows.features["images"] == datasets.List(datasets.Image())
