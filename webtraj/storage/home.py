"""Where we keep what cannot be derived again: verdicts and models' answers."""

import os
from pathlib import Path

import platformdirs


def home_folder() -> Path:
    return Path(os.environ.get("WEBTRAJ_HOME") or platformdirs.user_data_dir("webtraj"))
