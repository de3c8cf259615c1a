"""Refuses what is no whole image, which would otherwise fail in the middle of training."""

from webtraj.images.decode import decode_image
from webtraj.storage.imagefiles import is_sound_png
from webtraj.storage.screenshots import Screenshots


def read_image(screenshots: Screenshots, reference: str) -> bytes:
    data = screenshots.read(reference)
    suffix_of(data, reference)
    return data


def suffix_of(data: bytes, reference: str) -> str:
    return "png" if is_sound_png(data, data) else str(decode_image(data, reference[:200]).format).lower()
