"""Writes the Parquet files and the card that let stock `datasets.load_dataset` return our rows."""

import re
import tempfile
from pathlib import Path

import yaml
from filelock import FileLock

from webtraj.errors import DataError
from webtraj.loading.arrow import Shard, plan_shards, write_shards
from webtraj.storage.atomic import atomic_file
from webtraj.storage.snapshot import CARD_NAME, PARQUET_FOLDER, SIGNATURE, parquet_prefix, prepared_files
from webtraj.storage.source import ALL, Source


def prepare_snapshot(source: Source, out: Path | None = None) -> Path:
    """Returns the folder to load. The card is replaced last, so an interruption leaves the old snapshot whole."""
    if source.is_remote and out is None:
        raise DataError(f"{source.root} is on the Hub, where nothing is written. Use --out FOLDER.")
    folder = (out or Path(source.root)).resolve()
    if re.search(r"[\[*?]|::", str(folder)):
        raise DataError(f"datasets cannot load a path with [, *, ? or :: in it, like {folder}. Use --out FOLDER.")
    if (folder / CARD_NAME).exists() and not prepared_files(folder):
        raise DataError(f"{folder / CARD_NAME} was not written by webtraj, so it is left alone. Use --out FOLDER.")
    try:
        (folder / PARQUET_FOLDER).mkdir(parents=True, exist_ok=True)
        with FileLock(folder / PARQUET_FOLDER / ".lock"):
            # Configs prepared earlier from this same folder stay, as long as their files do.
            earlier = {} if out else prepared_files(folder)
            files = {config: names for config, names in earlier.items() if _still_has(folder, config)}
            files |= _write_parquet(source, folder)
            _write_card(folder, {config: names for config, names in files.items() if names})
            _remove_others(folder, {name for names in files.values() for name in names})
    except OSError as error:
        raise DataError(f"Cannot write to {folder} ({error}). Use --out FOLDER to write elsewhere.") from None
    return folder


def _still_has(folder: Path, config: str) -> bool:
    return any(path.stem == config for path in [*folder.glob("*.*"), *folder.glob("data/*.*")])


def _write_parquet(source: Source, folder: Path) -> dict[str, list[str]]:
    """Hidden until all are written: without a card, stock `datasets` would load whichever files it saw."""
    files: dict[str, list[str]] = {config: [] for config in source.configs}
    with tempfile.TemporaryDirectory(dir=folder / PARQUET_FOLDER, prefix=".") as draft:
        shards = []
        for config, names in files.items():
            for number, chunks in enumerate(plan_shards(source.only(config), None)):
                names.append(f"{parquet_prefix(source, config)}{number:05}.parquet")
                shards.append(Shard(Path(draft, Path(names[-1]).name), source.root, chunks))
        write_shards(shards, None)
        for shard in shards:
            shard.path.replace(folder / PARQUET_FOLDER / shard.path.name)
    return files


def _write_card(folder: Path, files: dict[str, list[str]]) -> None:
    if not files:
        raise DataError(f"{folder} has no rows to prepare. Download the files again.")
    everything = [name for names in files.values() for name in names]
    configs = [
        {"config_name": config, "default": config == ALL, "data_files": [{"split": "train", "path": names}]}
        for config, names in {**files, ALL: everything}.items()
    ]
    with atomic_file(folder / CARD_NAME) as draft:
        # An empty dataset_info overrides any that the owner's README has.
        draft.write_text(SIGNATURE + yaml.safe_dump({"configs": configs, "dataset_info": []}), "utf-8")


def _remove_others(folder: Path, kept: set[str]) -> None:
    """Older snapshots, and the drafts of a run that was killed."""
    parquet = folder / PARQUET_FOLDER
    for path in parquet.rglob("*.parquet"):
        if path.relative_to(folder).as_posix() not in kept:
            path.unlink()
    for path in parquet.iterdir():
        if path.is_dir():
            path.rmdir()
