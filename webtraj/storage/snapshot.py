"""The record that `webtraj prepare` leaves of what it wrote, and whether that still matches the files."""

import json
import os
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec
import yaml

from webtraj.errors import DataError, NotFoundError
from webtraj.storage.discovery import ALL
from webtraj.storage.screenshots import SCHEME
from webtraj.storage.source import Source, open_source

CARD_NAME = ".huggingface.yaml"
PARQUET_FOLDER = "webtraj-prepared"
SIGNATURE = "# Written by `webtraj prepare`.\n"


class Guard(msgspec.Struct):
    """What a config was prepared from. The card lists it among the config's files, as a pattern with our scheme."""

    root: str
    config: str
    fingerprint: str
    in_place: bool  # the card lies in `root`, and is copied with it
    coordinates: str | None = None
    allow_folders: tuple[str, ...] = ()

    @property
    def pattern(self) -> str:
        return f"{SCHEME}{quote(json.dumps(msgspec.to_builtins(self)), safe='')}/*"

    @classmethod
    def from_pattern(cls, pattern: str) -> "Guard":
        return cls(**json.loads(unquote(pattern.removeprefix(SCHEME).removesuffix("/*"))))

    def is_current(self) -> bool:
        try:
            source = open_source(self.root, self.config, coordinates=self.coordinates, allow_folders=self.allow_folders)
            return source.only(self.config).fingerprint == self.fingerprint
        except NotFoundError:
            return False

    def check(self, card_folder: str | None) -> None:
        """Never raises FileNotFoundError, which `datasets` would take for a pattern without matches."""
        if not self.is_current() or (self.in_place and card_folder and not os.path.samefile(card_folder, self.root)):
            subject = "The dataset" if self.config == ALL else f'"{self.config}"'
            raise DataError(
                f"{subject} has changed, moved or been copied since it was prepared from {self.root}. "
                "Run `webtraj prepare` again, or use webtraj.load_dataset, which needs no preparing."
            )


def parquet_prefix(source: Source, config: str) -> str:
    """Holds the fingerprint, since stock `datasets` tells one snapshot from another by file names alone."""
    return f"{PARQUET_FOLDER}/{source.only(config).fingerprint}-"


def prepared_files(folder: Path) -> dict[str, list[str]]:
    """The files and guards of each prepared config. Empty when the folder has no card of ours."""
    card = folder / CARD_NAME
    text = card.read_text("utf-8", "replace") if card.is_file() else ""
    if not text.startswith(SIGNATURE):
        return {}
    try:
        return {config["config_name"]: config["data_files"][0]["path"] for config in yaml.safe_load(text)["configs"]}
    except (yaml.YAMLError, LookupError, TypeError):
        raise DataError(f"{card} is damaged. Remove it, and run `webtraj prepare` again.") from None


def stale_configs(source: Source) -> list[str]:
    """The configs that were prepared, and that the plain `datasets.load_dataset` would now refuse."""
    folder = Path(source.root)

    def is_current(config: str, name: str) -> bool:
        return name.startswith(SCHEME) or (name.startswith(parquet_prefix(source, config)) and (folder / name).exists())

    return [
        config
        for config, names in prepared_files(folder).items()
        if config in source.configs and not all(is_current(config, name) for name in names)
    ]
