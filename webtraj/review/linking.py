"""Gives a corrected copy its screenshots without copying them."""

import logging
import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from webtraj.errors import DataError
from webtraj.storage.exports import shards_in
from webtraj.storage.screenshots import is_data_uri
from webtraj.storage.source import Source
from webtraj.terminal import printable

logger = logging.getLogger("webtraj")
_NOT_PICTURES = (".json", ".jsonl", ".md", ".parquet", ".txt", ".yaml")


def link_screenshots(source: Source, folder: Path) -> None:
    root = Path(source.root)
    tars = [root / name for name in {it.name for it in (*source.screenshots.tars.all(), *shards_in(source.folder))}]
    for path in [*tars, *([root / "images"] if (root / "images").is_dir() else [])]:
        _link(path.resolve(), folder / path.relative_to(root))
    needed = list(source.allow_folders)
    if _may_have_loose_pictures(root, tars) and _copy_loose_pictures(source, folder):
        needed.append(source.root)
    if needed:
        options = shlex.join(word for it in needed for word in ("--allow-folder", it))
        logger.warning(printable(f"webtraj: the copy names screenshots outside its folder. Open it with {options}"))


def _link(original: Path, link: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        link.symlink_to(original, original.is_dir())
    except OSError:  # Windows lets few users make symbolic links
        if original.is_dir():
            shutil.copytree(original, link, copy_function=os.link)
        else:
            os.link(original, link)


def _may_have_loose_pictures(root: Path, tars: list[Path]) -> bool:
    """Saves reading every row of a dataset in the published layout."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and Path(folder, name) != root / "images"]
        others = (name for name in names if not name.startswith(".") and not name.lower().endswith(_NOT_PICTURES))
        if any(Path(folder, name) not in tars for name in others):
            return True
    return False


def _copy_loose_pictures(source: Source, folder: Path) -> bool:
    """Those outside `images/`. A link would not do, since only that folder and the tars may lead elsewhere.

    Returns whether any of them is named by its absolute path, which still leads to the original.
    """
    has_absolute = False
    for file in source.files:
        for reference in (it for row in file.rows() for it in row.images if not is_data_uri(it)):
            with suppress(DataError):  # one that the source cannot read either
                name = file.screenshots.name_of(reference)
                is_inside = (folder / name).resolve().is_relative_to(folder.resolve())
                if is_inside and os.path.isabs(reference):
                    has_absolute = True
                elif is_inside and not (folder / name).exists() and (location := file.screenshots.loose(name)):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(location.blob.download(), folder / name)
    return has_absolute
