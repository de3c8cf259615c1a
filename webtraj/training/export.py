"""Writes a plan's samples to a new folder, which appears whole or not at all."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from tqdm import tqdm

from webtraj import __version__
from webtraj.errors import DataError
from webtraj.parallel import progress_bar
from webtraj.storage.atomic import atomic_folder, require_new_folder
from webtraj.storage.cache import fingerprint
from webtraj.storage.exports import MANIFEST
from webtraj.storage.source import Configs, Data, Source, open_source
from webtraj.training.formats import format_named
from webtraj.training.gui4b_prompt import FilePath
from webtraj.training.plan import SamplePlan, plan_samples
from webtraj.training.processors import max_pixels_of, tokenizer_of
from webtraj.training.report import PlanReport
from webtraj.training.shape import Shape
from webtraj.training.sizing import sized_splits

_HEADROOM = 1.05  # for the estimate's error and the file system's own overhead


class ExportManifest(Struct):
    """The content of `export.json`. Nothing in it depends on when or where it was written."""

    format: str
    webtraj: str
    source: dict[str, Any]
    options: dict[str, Any]
    estimated_bytes: int
    report: PlanReport

    def usage(self, out: FilePath) -> str | None:
        """How to train on this export, once it is written to `out`."""
        return format_named(self.format).usage(Path(out).expanduser().resolve())

    def __str__(self) -> str:
        return f"{self.report}\n\nThe export takes about {_format_size(self.estimated_bytes)}."


def export(
    data: Data,
    out: FilePath,
    format: str,
    config: Configs = None,
    shape: Shape | None = None,
    processor: Any = None,
    *,
    system_prompt: FilePath | None = None,
    tools: FilePath | None = None,
    max_pixels: int | None = None,
    dry_run: bool = False,
    announce: Callable[[ExportManifest], object] = id,
) -> ExportManifest:
    """Writes the samples for a trainer, with their masks intact. The folder appears whole or not at all.

    Args:
        data: The dataset: anything that `webtraj.open` takes, or returns.
        out: A new or empty folder.
        format: "jsonl" (the dataset's own layout), "ms-swift", "llama-factory", "gui4b", "parquet" or "webdataset".
        config: The configs to read. By default, all.
        shape: Which steps to train, and how to cut, split and mix the rows.
        processor: A model's processor or its name, to count tokens with.
        system_prompt: GUI_4B's `system_prompt.md`, for "gui4b".
        tools: GUI_4B's `tools.json`, for "gui4b".
        max_pixels: Replaces the processor's limit on a screenshot's area. The screenshots are written unchanged.
        dry_run: Plan and measure, and write nothing.
        announce: Is called with the manifest before anything is written.

    Returns:
        The manifest, with the plan's `report` and the `estimated_bytes`.
    """
    out, writer = Path(out).expanduser(), format_named(format.lower())
    sampler = writer.sampler(system_prompt, tools)
    source = open_source(data, config)
    if not dry_run:
        _require_outside(out, source)
        require_new_folder(out)
    plan = plan_samples(source, None, shape, processor, sampler, max_pixels=max_pixels)
    splits = sized_splits(plan, writer)
    size = sum(item.size for items in splits.values() for item in items)
    fingerprints = {"fingerprint": source.fingerprint, "screenshots_fingerprint": source.screenshots.fingerprint}
    described = {"name": source.name, "configs": source.configs, **fingerprints}
    manifest = ExportManifest(format.lower(), __version__, described, _options(plan, processor), size, plan.report)
    announce(manifest)
    if dry_run:
        return manifest
    with atomic_folder(out) as folder, progress_bar("Writing", size) as bar:
        if (free := shutil.disk_usage(folder).free) < size * _HEADROOM:
            raise DataError(
                f"The export needs about {_format_size(size)}, and the disk of {out} has {_format_size(free)} free. "
                "Make room, write to another disk, or choose fewer rows."
            )
        writer.write(plan, splits, folder, bar.update)
        (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return manifest


def _require_outside(out: Path, source: Source) -> None:
    root, target = Path(source.root), out.resolve()
    if target == root or target.is_relative_to((root / "data").resolve()):
        raise DataError(
            f"{out} is where the dataset keeps its rows, so an export there would be read as more of them. "
            "Name a folder outside the dataset."
        )


def _options(plan: SamplePlan, processor: Any) -> dict[str, Any]:
    options = plan.shape.options()
    if isinstance(processor, str | os.PathLike):
        options["processor"] = os.fspath(processor)
    elif processor is not None:
        options["processor"] = tokenizer_of(processor).name_or_path
        options["chat_template_fingerprint"] = fingerprint(processor.chat_template)
    if max_pixels := max_pixels_of(plan.processor):
        options["max_pixels"] = max_pixels
    options["sampler_fingerprint"] = fingerprint(plan.reader.sampler)
    return options


def _format_size(size: float) -> str:
    return tqdm.format_sizeof(size, "B")
