import sys
from pathlib import Path
from typing import Annotated

import typer

from webtraj.cli.options import Config, Data
from webtraj.errors import WriteError
from webtraj.terminal import printable


def index(
    data: Data,
    config: Config = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the index here, not beside the dataset's files.")
    ] = None,
) -> None:
    """Find every row and screenshot ahead of time, and write an index to upload to the Hub."""
    from webtraj.storage.indexing import build_sidecar, write_sidecar
    from webtraj.storage.sidecar import SIDECAR_NAME
    from webtraj.storage.source import open_source

    source = open_source(data, config)
    sidecar = build_sidecar(source)
    for entry in sidecar.entries:
        count = f"{len(entry.tar.members):,} members" if entry.tar else f"{len(entry.spans or []):,} rows"
        print(printable(f"{entry.path}: {count}"))
        if entry.tar and entry.tar.problem:
            print(printable(entry.tar.problem), file=sys.stderr)
    path = out or Path("." if source.is_remote else source.root)
    path = path / SIDECAR_NAME if path.is_dir() else path
    try:
        write_sidecar(sidecar, path)
    except WriteError as error:
        if out:
            raise
        print(f"{error} Use --out FILE. The indexes for reading from this disk are in the cache.")
    else:
        print(
            f"Wrote {path}. Upload it as {SIDECAR_NAME}, at the top of the dataset, to speed up reading from the Hub."
        )
