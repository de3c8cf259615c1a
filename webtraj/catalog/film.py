"""An episode as captioned pictures: an animated GIF, or a filmstrip for a paper."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import msgspec
from PIL import Image, ImageDraw, ImageFont, ImageOps

from webtraj.catalog.views import EpisodeView, StepView
from webtraj.errors import DataError, RemoteError
from webtraj.images.marks import marked
from webtraj.limits import MAX_FILM_STEPS
from webtraj.records.calls import without_action
from webtraj.terminal import printable

logger = logging.getLogger("webtraj")

FRAME_MILLISECONDS = 1500
_GIF_WIDTH, _TILE_WIDTH, _COLUMNS = 960, 640, 4
_FONT_SIZE, _LINE, _MARGIN = 20, 27, 12
_INK, _MUTED, _PAPER, _TRAINED, _MASKED = "#0f172a", "#475569", "#f1f5f9", "#334155", "#c2410c"
# Pillow looks for each in the system's font folders. Its own font has little more than ASCII.
_SYSTEM_FONTS = (
    *("DejaVuSans.ttf", "LiberationSans-Regular.ttf", "Arial.ttf", "arial.ttf"),
    *("NotoSansCJK-Regular.ttc", "wqy-zenhei.ttc", "Arial Unicode.ttf", "msyh.ttc", "malgun.ttf"),
)

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


@dataclass(frozen=True)
class Film:
    episode: EpisodeView
    numbers: list[int]  # of the steps to draw, counted through the episode
    font_file: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if len(self.numbers) > MAX_FILM_STEPS:
            raise DataError(f"A picture holds {MAX_FILM_STEPS:,} steps at most. Choose some with --steps or steps=.")

    def write_gif(self, file: IO[bytes]) -> None:
        """Each frame has the task above it. The last stays longer, so that the loop has an end."""
        title = self._text_block(self.episode.task, _GIF_WIDTH, "white", _INK, 2)
        frames = (_stacked(title, tile).quantize(256, Image.Quantize.FASTOCTREE) for tile in self._tiles(_GIF_WIDTH))
        durations = [FRAME_MILLISECONDS] * (len(self.numbers) - 1) + [2 * FRAME_MILLISECONDS]
        next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)

    def write_filmstrip(self, file: IO[bytes]) -> None:
        columns, rows = min(len(self.numbers), _COLUMNS), -(-len(self.numbers) // _COLUMNS)
        pitch_x, pitch_y = _TILE_WIDTH + _MARGIN, self._picture_height(_TILE_WIDTH) + _block_height(3) + _MARGIN
        title = self._text_block(self.episode.task, columns * pitch_x - _MARGIN, "white", _INK, 2)
        strip = Image.new("RGB", (title.width, title.height + rows * pitch_y - _MARGIN), "white")
        strip.paste(title)
        for at, tile in enumerate(self._tiles(_TILE_WIDTH)):
            strip.paste(tile, (at % _COLUMNS * pitch_x, title.height + at // _COLUMNS * pitch_y))
        strip.save(file, "PNG")

    def _tiles(self, width: int) -> Iterator[Image.Image]:
        size = width, self._picture_height(width)
        for number in self.numbers:
            step = self.episode.steps[number]
            heading = f"Step {number + 1} of {len(self.episode.steps)}{'' if step.loss else ' · MASKED'}"
            caption = f"{heading}\n{_action_text(step)}"
            picture = ImageOps.expand(self._picture(step, (size[0] - 2, size[1] - 2)), 1, _TRAINED)
            yield _stacked(picture, self._text_block(caption, width, _TRAINED if step.loss else _MASKED, "white", 3))

    def _picture(self, step: StepView, size: tuple[int, int]) -> Image.Image:
        """The marked screenshot or, for a step without one, its words."""
        words = _words(step)
        if step.image is not None:
            try:
                fitted = ImageOps.contain(step.image.convert("RGB"), size, Image.Resampling.LANCZOS)
                return ImageOps.pad(marked(fitted, step.points), size, color=_PAPER)
            except RemoteError:
                raise
            except DataError as error:
                logger.warning(printable(f"webtraj: {step.row}, step {step.step} has no picture. {error}"))
                words = "Screenshot not available"
        page = Image.new("RGB", size, _PAPER)
        page.paste(self._text_block(words, size[0], _PAPER, _MUTED, max((size[1] - 2 * _MARGIN) // _LINE, 1)))
        return page

    def _picture_height(self, width: int) -> int:
        """By the shape of the first screenshot, between a wide screen's and a square."""
        for number in self.numbers:
            with suppress(DataError):  # it is reported when the step is drawn
                if (image := self.episode.steps[number].image) is not None:
                    return min(max(width * image.height // image.width, width // 3), width)
        return width * 9 // 16

    def _text_block(self, text: str, width: int, background: str, colour: str, count: int) -> Image.Image:
        block = Image.new("RGB", (width, _block_height(count)), background)
        draw = ImageDraw.Draw(block)
        for at, line in enumerate(_wrapped(text, self._font, width - 2 * _MARGIN, count)):
            draw.text((_MARGIN, _MARGIN + at * _LINE), line, colour, self._font)
        return block

    @cached_property
    def _font(self) -> Font:
        """The user's, or else the system's that has most of the captions' characters."""
        steps = [self.episode.steps[number] for number in self.numbers]
        texts = [self.episode.task, *map(_action_text, steps), *(_words(it) for it in steps if it.image is None)]
        wanted = {character for text in texts for character in text[:300] if character.isprintable()} - {" "}
        fonts: list[Font] = []
        for name in [self.font_file] if self.font_file else _SYSTEM_FONTS:
            with suppress(OSError):
                fonts.append(ImageFont.truetype(name, _FONT_SIZE))
        if self.font_file and not fonts:
            raise DataError(f"{self.font_file} is not a font. Name a .ttf, .otf or .ttc file.")
        font = min(fonts or [ImageFont.load_default(_FONT_SIZE)], key=lambda font: len(_missing(font, wanted)))
        if missing := _missing(font, wanted):
            remedy = "Install Noto Sans CJK, or name a font with --font or font=."
            logger.warning(f"webtraj: No font here has {''.join(missing[:10])}, so captions show boxes. {remedy}")
        return font


def _words(step: StepView) -> str:
    return step.answer or step.observation or step.think


def _action_text(step: StepView) -> str:
    if step.answer is not None:
        return f"answer: {' '.join(step.answer.split())}"
    shown = without_action(step.arguments, step.action)
    arguments = (f"{name}={msgspec.json.encode(value).decode()}" for name, value in shown.items())
    return " ".join([step.action or "unparsed", *arguments])


def _missing(font: Font, characters: set[str]) -> list[str]:
    """A font draws every character that it lacks as the same box."""
    box = bytes(font.getmask("\uffff"))
    return sorted(character for character in characters if bytes(font.getmask(character)) == box)


def _wrapped(text: str, font: Font, width: int, count: int) -> list[str]:
    """At most `count` lines, broken at a space where there is one. An ellipsis stands for the rest."""
    lines: list[str] = []
    rest = text.strip()
    while rest and len(lines) < count:
        line = rest[:width].partition("\n")[0]
        length, end = font.getlength("…"), 0
        while end < len(line) and (length := length + font.getlength(line[end])) <= width:
            end += 1
        if end < len(line) and (space := line.rfind(" ", end // 2, end + 1)) > 0:
            end = space
        lines.append("".join(it if it.isprintable() else " " for it in line[:end]))
        rest = rest[max(end, 1) :].lstrip()
    return [*lines[:-1], f"{lines[-1]}…"] if rest else lines


def _block_height(lines: int) -> int:
    return lines * _LINE + 2 * _MARGIN


def _stacked(upper: Image.Image, lower: Image.Image) -> Image.Image:
    both = Image.new("RGB", (upper.width, upper.height + lower.height))
    both.paste(upper)
    both.paste(lower, (0, upper.height))
    return both
