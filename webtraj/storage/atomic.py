"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from webtraj.errors import DataError, WriteError


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` if the block succeeds."""
    with _draft_beside(path) as draft:
        yield draft
        os.replace(draft, path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields a folder to fill, which becomes `path` if the block succeeds. Refuses to overwrite."""
    path = path.resolve()
    require_new_folder(path)
    with _draft_beside(path) as draft:
        draft.mkdir()
        yield draft
        if path.exists():
            path.rmdir()
        draft.rename(path)


def require_new_folder(path: Path) -> None:
    """An empty folder will do, if another can take its place."""
    if not path.exists():
        return
    if not path.is_dir() or any(path.iterdir()):
        raise DataError(f"{path} already exists. Name a new folder, or remove that one first.")
    if os.path.ismount(path.resolve()) or path.samefile("."):
        raise DataError(f"{path} is the current folder or a mount point. Name a new folder inside it.")


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    # The name is cut, since the output's own may be as long as the file system allows.
    draft = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.incomplete")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except DataError:
        raise
    except OSError as error:
        cause = error.strerror if draft.name in str(error) and error.strerror else error
        raise WriteError(f"Cannot write {path} ({cause}). Nothing was kept. Make room, or write elsewhere.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()
