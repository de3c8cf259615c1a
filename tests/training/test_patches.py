"""What can be tested without torchvision. tests/trainers compares the pixel values with the processor's."""

import pytest
import torch

from webtraj.training.patches import _joined, _joined_in_shared_memory


@pytest.mark.parametrize("join", [_joined, _joined_in_shared_memory])
def test_blocks_are_joined_as_torch_joins_them(join):
    seeded = torch.Generator().manual_seed(0)
    blocks = [torch.rand(count, 3, 1, 256, generator=seeded).expand(-1, 3, 2, 256) for count in (128, 1, 7)]
    joined = join(iter(blocks), (136, 3, 2, 256))
    assert torch.equal(joined, torch.cat(blocks))
    assert joined.is_shared() == (join is _joined_in_shared_memory)
