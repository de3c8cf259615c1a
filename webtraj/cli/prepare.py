from pathlib import Path
from typing import Annotated

import typer

from webtraj.cli.options import Config, Data


def prepare(
    data: Data,
    config: Config = None,
    out: Annotated[Path | None, typer.Option(help="Write here, when the dataset's folder is read-only.")] = None,
) -> None:
    """Make the plain datasets.load_dataset(DATA) work."""
    from webtraj.loading.prepare import prepare_snapshot
    from webtraj.storage.source import open_source

    source = open_source(data, config)
    folder = prepare_snapshot(source, out)
    print(f"datasets.load_dataset({str(folder)!r}) now returns the rows of {', '.join(source.configs)}.")
    print("They are a snapshot: prepare again after a JSONL file changes or the folder moves.")
