"""Stands in front of the steps that ms-swift has no hook for. Each gives what the stock step would."""

from functools import partial
from typing import Any

import qwen_vl_utils
from PIL import Image
from qwen_vl_utils import vision_process
from swift.template import Template
from transformers import BatchFeature, Qwen2VLImageProcessor

from webtraj.images.decode import decode_image
from webtraj.images.lazy import read_screenshot
from webtraj.storage.cells import Cell, split_url
from webtraj.storage.screenshots import SCHEME
from webtraj.training.patches import can_patch, image_inputs
from webtraj.training.tokens import token_ids

_stock_load, _stock_tokenize = Template._load_image, Template._tokenize
_stock_preprocess = Qwen2VLImageProcessor.preprocess


def install_hooks(max_pixels: int | None) -> None:
    """ms-swift resizes for Qwen with `qwen_vl_utils`, which does not ask the processor for its `max_pixels`."""
    Template._load_image, Template._tokenize = staticmethod(_load_image), _tokenize
    Qwen2VLImageProcessor.preprocess = _preprocess
    qwen_vl_utils.fetch_image = partial(_fetch_image, max_pixels)


def _load_image(image: Any, load_images: bool) -> Any:
    if isinstance(image, dict) and (url := image.get("path") or "").startswith(SCHEME):
        image = decode_image(read_screenshot(Cell(bytes=None, path=url)), split_url(url)[1])
    return _stock_load(image, load_images)


def _fetch_image(max_pixels: int | None, element: dict[str, Any], image_patch_size: int = 14) -> Any:
    token = (image_patch_size * vision_process.SPATIAL_MERGE_SIZE) ** 2
    if max_pixels is not None and max_pixels < vision_process.IMAGE_MAX_TOKEN_NUM * token:
        min_pixels = min(max_pixels, vision_process.IMAGE_MIN_TOKEN_NUM * token)
        element = {"min_pixels": min_pixels, "max_pixels": max_pixels} | element
    return vision_process.fetch_image(element, image_patch_size)


def _tokenize(template: Any, context: Any, **options: Any) -> Any:
    if options or not isinstance(context, str):
        return _stock_tokenize(template, context, **options)
    return token_ids(template.tokenizer, [context])[0].tolist()


def _preprocess(image_processor: Any, images: Any, *args: Any, **options: Any) -> Any:
    is_usual = not args and options == {"return_tensors": "pt", "do_resize": False} and isinstance(images, list)
    if is_usual and can_patch(image_processor) and all(isinstance(image, Image.Image) for image in images):
        return BatchFeature(image_inputs(image_processor, images, resize=False))
    return _stock_preprocess(image_processor, images, *args, **options)
