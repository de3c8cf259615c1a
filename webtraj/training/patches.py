"""Qwen-VL's `pixel_values`, bit for bit, with fewer passes over memory.

The stock image processor makes floats first, and then copies them three times. Here its own methods resize each image
and cut it into patches while it is still bytes, and the floats are written once, into the batch.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from webtraj.images.lazy import LazyImage

_BLOCK = 128  # patches at a time, so that their floats stay in the CPU's cache


def can_patch(image_processor: Any) -> bool:
    """A subclass may do anything, and the one without torchvision resizes differently."""
    steps = ("do_convert_rgb", "do_resize", "do_rescale", "do_normalize", "patchify")
    is_qwen = type(image_processor).__name__ == "Qwen2VLImageProcessor"
    return is_qwen and all(getattr(image_processor, step, None) for step in steps)


def image_inputs(
    image_processor: Any, images: Sequence[Image.Image], resize: bool = True, shared: bool = False
) -> dict[str, torch.Tensor]:
    """What `image_processor(images, do_resize=resize, return_tensors="pt")` returns, in shared memory if asked."""
    it = image_processor
    patches, grids = [], []
    for image in images:
        pixels = _channels(it, image)[None]
        if resize:
            pixels = it.resize(pixels, size=it.size, resample=it.resample, factor=it.patch_size * it.merge_size)
        flat, rows, columns = it.patchify(pixels, it.patch_size, it.merge_size, temporal_patch_size=1)
        patches.append(flat.reshape(rows * columns, 3, 1, -1))
        grids.append([1, rows, columns])
    shape = sum(map(len, patches)), 3, it.temporal_patch_size, it.patch_size**2
    blocks = (
        it.rescale_and_normalize(block, True, it.rescale_factor, True, it.image_mean, it.image_std).expand(
            -1, *shape[1:]
        )
        for own in patches
        for block in torch.split(own, _BLOCK)
    )
    is_file = shared and torch.multiprocessing.get_sharing_strategy() == "file_descriptor"  # type: ignore[no-untyped-call]
    values = (_joined_in_shared_memory if is_file else _joined)(blocks, shape)
    return {"pixel_values": values.flatten(1), "image_grid_thw": torch.tensor(grids)}


def _channels(image_processor: Any, image: Image.Image) -> torch.Tensor:
    """Transparency and other modes are left to the processor, whose releases treat them differently."""
    if isinstance(image, LazyImage) and (pixels := image.rgb_array()) is not None:
        return torch.from_numpy(pixels).permute(2, 0, 1)
    channels: torch.Tensor = image_processor.process_image(image, do_convert_rgb=True)
    return channels


def _joined(blocks: Iterable[torch.Tensor], shape: tuple[int, ...]) -> torch.Tensor:
    """Touching fresh memory costs more than all the arithmetic. NumPy asks for huge pages, which torch does not."""
    values, start = torch.from_numpy(np.empty(shape, np.float32)), 0
    for block in blocks:
        values[start : start + len(block)] = block
        start += len(block)
    return values


def _joined_in_shared_memory(blocks: Iterable[torch.Tensor], shape: tuple[int, ...]) -> torch.Tensor:
    """Allocated as torch's `default_collate` does. Writing to its file spares a page fault for every 4 KB."""
    storage = torch.UntypedStorage._new_shared(4 * math.prod(shape))  # type: ignore[no-untyped-call]
    with open(storage._get_shared_fd(), "wb", closefd=False) as file:
        file.seek(0)
        file.writelines(block.contiguous().numpy().data for block in blocks)
    return torch.empty(0, dtype=torch.float32).set_(storage).view(shape)
