"""Finds screenshots that are missing or are not images, reading only a few bytes of a sound PNG."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from webtraj.checks.findings import Finding, finding, shortened
from webtraj.checks.text import step_at
from webtraj.errors import AmbiguousError, DataError, RemoteError
from webtraj.images.decode import decode_image
from webtraj.parallel import batch_by_size, parallel_map, progress_bar
from webtraj.records.model import Row, config_of
from webtraj.storage.imagefiles import END_BYTES, is_sound_png
from webtraj.storage.screenshots import Scope, Screenshots, is_data_uri, screenshots_in
from webtraj.storage.source import Source
from webtraj.storage.tars import Location

_BATCH = 2000


class ImageUse(Struct, array_like=True, gc=False):
    row: str
    step: int | None  # the first that sees it
    reference: str


def image_uses(row: Row) -> list[ImageUse]:
    """One for each distinct image of the row."""
    if not row.images:
        return []
    holders = [index for index, message in enumerate(row.messages) for part in message.content if part.type == "image"]
    uses: dict[str, ImageUse] = {}
    for reference, index in zip(row.images, holders, strict=True):
        uses.setdefault(reference, ImageUse(row.id, step_at(row, index), reference))
    return list(uses.values())


def screenshot_findings(source: Source, uses: list[ImageUse]) -> Iterator[Finding]:
    if not uses:
        return
    for tars in (file.screenshots.tars for file in source.files):
        for tar in tars.all():  # before the workers start, so that they inherit the indexes
            tars.index(tar)
    configs = groupby(uses, lambda use: config_of(use.row))
    jobs = [(source.file(config).scope, batch) for config, own in configs for batch in batch_by_size(own, _BATCH)]
    is_remote = any(file.screenshots.folder.is_remote for file in source.files)
    with progress_bar("Checking screenshots", len(jobs), "batch") as bar:
        for findings in parallel_map(check_images, jobs, 1 if is_remote else None):
            yield from findings
            bar.update()


def check_images(job: tuple[Scope, list[ImageUse]]) -> list[Finding]:
    screenshots, uses = screenshots_in(job[0]), job[1]
    problems = {name: _problem(screenshots, name) for name in dict.fromkeys(use.reference for use in uses)}
    return [finding(found[0], use.row, use.step, found[1]) for use in uses if (found := problems[use.reference])]


def _problem(screenshots: Screenshots, reference: str) -> tuple[str, str] | None:
    """The check that the screenshot fails, and why."""
    try:
        location = None if is_data_uri(reference) else screenshots.locate(reference)
    except RemoteError:
        raise
    except (DataError, OSError) as error:
        return "ambiguous_screenshot" if isinstance(error, AmbiguousError) else "missing_screenshot", str(error)
    try:
        if location is None or not _seems_sound(screenshots, location):
            decode_image(screenshots.read(reference), shortened(reference))
    except DataError as error:
        return "broken_screenshot", str(error)
    if location and location.offset:
        for other in screenshots.tars.every(screenshots.name_of(reference)):
            if other != location and screenshots.read_at(other) != screenshots.read_at(location):
                return (
                    "shadowed_screenshot",
                    f"{reference} is read from {location.blob.name}, not from {other.blob.name}.",
                )
    return None


def _seems_sound(screenshots: Screenshots, location: Location) -> bool:
    if screenshots.folder.is_remote:  # looking inside would take two requests for each screenshot
        return True
    offsets = location.offset, location.offset + max(location.size - END_BYTES, 0)
    return location.size > END_BYTES and is_sound_png(*(location.blob.read(offset, END_BYTES) for offset in offsets))
