"""Writes the Parquet files and the card that let stock `datasets.load_dataset` return our rows."""

import os
import re
import tempfile
from pathlib import Path

import yaml

from webtraj.errors import DataError
from webtraj.loading.arrow import Shard, plan_shards, write_shards
from webtraj.storage.atomic import atomic_file
from webtraj.storage.cache import locked
from webtraj.storage.discovery import ALL
from webtraj.storage.screenshots import SCHEME
from webtraj.storage.snapshot import CARD_NAME, PARQUET_FOLDER, SIGNATURE, Guard, parquet_prefix, prepared_files
from webtraj.storage.source import Configs, Data, Source, open_source
from webtraj.storage.splits import VALIDATION, held_out, with_held_out


def prepare(data: Data, config: Configs = None, *, out: str | os.PathLike[str] | None = None) -> Path:
    """Makes the stock `datasets.load_dataset` work, by writing the text as Parquet files and a card that lists them.

    Args:
        data: Anything that `webtraj.open` takes, or returns.
        config: Prepare this config alone. By default, all of them.
        out: Write to this folder instead of the dataset's own.

    Returns:
        The folder to give to `datasets.load_dataset`.
    """
    source = open_source(data, config)
    if source.folder.is_remote and out is None:
        raise DataError(f"{source.root} is remote, and nothing is written there. Use --out FOLDER.")
    folder = Path(out or source.root).resolve()
    if re.search(r"[\[*?]|::", str(folder)):
        raise DataError(f"datasets cannot load a path with [, *, ? or :: in it, like {folder}. Use --out FOLDER.")
    if (folder / CARD_NAME).exists() and not prepared_files(folder):
        raise DataError(f"{folder / CARD_NAME} was not written by webtraj, so it is left alone. Use --out FOLDER.")
    whole, in_place = source.whole(), folder == Path(source.root)

    def guard(name: str, of: Source) -> Guard:
        return Guard(source.root, name, of.only(name).fingerprint, in_place, source.coordinates, source.allow_folders)

    if not guard(source.configs[0], source).is_current():
        raise DataError(
            'Only a folder\'s own rows can be prepared. For a Dataset, use export with the format "parquet".'
        )

    try:
        (folder / PARQUET_FOLDER).mkdir(parents=True, exist_ok=True)
        with locked("prepare", folder):
            written = _write_parquet(source, folder)
            earlier = prepared_files(folder) if in_place else {}
            files = {name: paths for name, paths in earlier.items() if name in whole.configs and SCHEME in paths[-1]}
            files |= {name: [*paths, guard(name, source).pattern] if paths else [] for name, paths in written.items()}
            # A file that is added later belongs in "all", unless some were left out on purpose.
            _write_card(folder, files, [guard(ALL, whole).pattern] if set(files) == set(whole.configs) else [])
            _remove_others(folder, {path for paths in files.values() for path in paths})
    except OSError as error:
        raise DataError(f"Cannot write to {folder} ({error}). Use --out FOLDER to write elsewhere.") from None
    return folder


def _write_parquet(source: Source, folder: Path) -> dict[str, list[str]]:
    """Hidden until all are written: without a card, stock `datasets` would load whichever files it saw."""
    files: dict[str, list[str]] = {config: [] for config in source.configs}
    with tempfile.TemporaryDirectory(dir=folder / PARQUET_FOLDER, prefix=".") as draft:
        shards = []
        for config, names in files.items():
            for number, chunks in enumerate(plan_shards(source.only(config), None)):
                names.append(f"{parquet_prefix(source, config)}{number:05}.parquet")
                shards.append(Shard(Path(draft, Path(names[-1]).name), chunks))
        write_shards(shards, None)
        for shard in shards:
            shard.path.replace(folder / PARQUET_FOLDER / shard.path.name)
    return files


def _write_card(folder: Path, files: dict[str, list[str]], guards_of_all: list[str]) -> None:
    """Replaced last, so that an interruption leaves the old snapshot whole."""
    files = {config: names for config, names in files.items() if names}
    if not files:
        raise DataError(f"{folder} has no rows to prepare. Download the files again.")

    def entry(name: str, configs: list[str], guards: list[str]) -> dict[str, object]:
        validation = held_out(configs)
        splits = {"train": [path for it in configs if it not in validation for path in files[it]] + guards}
        splits |= {VALIDATION: [path for it in validation for path in files[it]]} if validation else {}
        data_files = [{"split": split, "path": paths} for split, paths in splits.items()]
        return {"config_name": name, "default": name == ALL, "data_files": data_files}

    configs = [entry(name, with_held_out([name], list(files)), []) for name in files]
    configs.append(entry(ALL, list(files), guards_of_all))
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
