"""Recognises the stub that a clone without Git LFS leaves in place of a large file."""

from webtraj.errors import DataError


def refuse_lfs_pointer(head: bytes, name: object) -> None:
    if head.startswith(b"version https://git-lfs"):
        raise DataError(f"{name} is a Git LFS pointer, not the file itself. Run `git lfs pull`, or download it again.")
