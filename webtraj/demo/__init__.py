"""A few made-up episodes in the dataset's layout. `tools/record_demo` recorded them."""

import shutil
from pathlib import Path

from webtraj.storage.atomic import atomic_folder

DEMO_FOLDER = Path(__file__).parent / "demo-data"
NOTICE_NAME = "DEMO.txt"


def is_demo(root: str) -> bool:
    """True of a copy too, so that it is never taken for the dataset."""
    return Path(root, NOTICE_NAME).is_file()


def write_demo(out: Path) -> None:
    with atomic_folder(out) as draft:
        for path in DEMO_FOLDER.iterdir():
            shutil.copyfile(path, draft / path.name)
