"""The record that `webtraj prepare` leaves of what it wrote, and whether that still matches the files."""

from pathlib import Path

import yaml

from webtraj.errors import DataError
from webtraj.storage.source import Source

CARD_NAME = ".huggingface.yaml"
PARQUET_FOLDER = "webtraj-prepared"
SIGNATURE = "# Written by `webtraj prepare`.\n"


def parquet_prefix(source: Source, config: str) -> str:
    """Holds the fingerprint, since stock `datasets` tells one snapshot from another by file names alone."""
    return f"{PARQUET_FOLDER}/{source.only(config).fingerprint}-"


def prepared_files(folder: Path) -> dict[str, list[str]]:
    """The Parquet files of each prepared config. Empty when the folder has no card of ours."""
    card = folder / CARD_NAME
    text = card.read_text("utf-8", "replace") if card.is_file() else ""
    if not text.startswith(SIGNATURE):
        return {}
    try:
        return {config["config_name"]: config["data_files"][0]["path"] for config in yaml.safe_load(text)["configs"]}
    except (yaml.YAMLError, LookupError, TypeError):
        raise DataError(f"{card} is damaged. Remove it, and run `webtraj prepare` again.") from None


def stale_configs(source: Source) -> list[str]:
    """The configs for which the plain `datasets.load_dataset` would return old rows, or none."""
    folder = Path(source.root)
    return [
        config
        for config, names in prepared_files(folder).items()
        if config in source.configs
        and not all(name.startswith(parquet_prefix(source, config)) and (folder / name).exists() for name in names)
    ]
