"""What shaping and exporting ask about a screenshot, answered without reading all of it."""

from webtraj.images.decode import decode_image
from webtraj.storage.imagefiles import is_sound_png
from webtraj.storage.source import Source


def pixel_size(source: Source, reference: str) -> tuple[int, int]:
    return source.screenshots.pixel_size(reference)


def read_image(source: Source, reference: str) -> bytes:
    """Refuses what is no whole image, which would otherwise fail in the middle of training."""
    data = source.screenshots.read(reference)
    suffix_of(data, reference)
    return data


def suffix_of(data: bytes, reference: str) -> str:
    return "png" if is_sound_png(data, data) else str(decode_image(data, reference[:200]).format).lower()
