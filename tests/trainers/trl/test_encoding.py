"""The fast path beside the processor that it stands in for."""

import io

import pytest
import torch
import transformers
from PIL import Image, ImageOps
from torch.utils.data import DataLoader

from tests.support.images import image_files, noise, saved
from tests.training.test_tokens import TEXTS
from webtraj.errors import DataError
from webtraj.images.lazy import LazyImage
from webtraj.storage.cells import Cell
from webtraj.training.collator import Collator
from webtraj.training.dataset import training_dataset
from webtraj.training.encoding import Encoder
from webtraj.training.plan import plan_samples
from webtraj.training.processors import as_processor, load_processor, max_pixels_of

IMAGE = "<|vision_start|><|image_pad|><|vision_end|>"
FILES = [*image_files().values(), saved(noise((1280, 720))), saved(noise((64, 64))), saved(noise((31, 1001)))]


@pytest.fixture(scope="module")
def qwen3(qwen):
    return load_processor(qwen, "qwen3_vl")


def assert_same(ours, stock):
    assert list(ours) == list(stock)
    assert all(ours[key].dtype == stock[key].dtype and torch.equal(ours[key], stock[key]) for key in stock)


@pytest.mark.parametrize("max_pixels", [None, 200_000])
@pytest.mark.parametrize("kind", ["Qwen2VLProcessor", "Qwen2_5_VLProcessor", "Qwen3VLProcessor"])
def test_the_tensors_are_the_processors(qwen3, kind, max_pixels):
    settings = {"patch_size": 16, "image_mean": [0.5] * 3, "image_std": [0.5] * 3} if "3" in kind else {}
    parts = transformers.Qwen2VLImageProcessor(**settings), qwen3.tokenizer, qwen3.video_processor
    processor = as_processor(getattr(transformers, kind)(*parts), max_pixels)
    texts, files = [f"{TEXTS[0]}{IMAGE}{IMAGE}", TEXTS[1], f"{IMAGE}가" * (len(FILES) - 2)], [FILES[:2], [], FILES[2:]]
    opened = [[ImageOps.exif_transpose(Image.open(io.BytesIO(file))) for file in own] for own in files]
    stock = processor(text=texts, images=opened, padding=True, return_tensors="pt")
    encoder = Encoder(processor)
    assert encoder.is_fast
    assert_same(encoder(texts, [[LazyImage(Cell(bytes=file, path=None)) for file in own] for own in files]), stock)
    assert_same(encoder(texts, opened), stock)
    assert_same(encoder(TEXTS[:5], [[]] * 5), processor(text=TEXTS[:5], padding=True, return_tensors="pt"))


def test_a_text_only_models_tensors_are_its_tokenizers(qwen3):
    encoder = Encoder(qwen3.tokenizer)
    assert encoder.is_fast
    assert_same(encoder(TEXTS[:5], [[]] * 5), qwen3.tokenizer(TEXTS[:5], padding=True, return_tensors="pt"))


def test_a_screenshot_that_was_drawn_on_is_not_read_again(qwen3):
    image = LazyImage(Cell(bytes=FILES[0], path=None))
    image.paste("red", (0, 0, 30, 30))
    assert_same(Encoder(qwen3)([IMAGE], [[image]]), qwen3(text=[IMAGE], images=[image], return_tensors="pt"))


def test_what_the_processor_refuses_is_refused(qwen3):
    with pytest.raises(DataError, match="aspect ratio"):
        Encoder(qwen3)([IMAGE], [[noise((1, 300))]])
    with pytest.raises(DataError, match="number of images"):
        Encoder(qwen3)([IMAGE], [[noise(), noise()]])


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_give_the_same_batches(dataset, qwen3, start):
    samples, collator = training_dataset(plan_samples(dataset.folder, "hybrid")).take(4), Collator(qwen3)
    loader = DataLoader(samples, 2, num_workers=1, collate_fn=collator, multiprocessing_context=start, timeout=120)
    for ours, alone in zip(loader, DataLoader(samples, 2, collate_fn=collator), strict=True):
        assert_same(ours, alone)


def test_max_pixels_shrinks_screenshots_is_saved_and_leaves_the_original_alone(qwen3, tmp_path):
    before = max_pixels_of(qwen3)
    as_processor(qwen3, 640 * 384).save_pretrained(tmp_path)
    saved_processor = transformers.AutoProcessor.from_pretrained(tmp_path)
    assert saved_processor(text=[IMAGE], images=[noise((1280, 768))])["image_grid_thw"].tolist() == [[1, 24, 40]]
    assert max_pixels_of(saved_processor) == 640 * 384 != before == max_pixels_of(qwen3)
    with pytest.raises(DataError, match="is an area"):
        as_processor(qwen3, 720)
