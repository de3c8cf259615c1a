from pathlib import Path
from typing import Annotated

import typer


def demo(out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder.")]) -> None:
    """Write the demo data, in the dataset's own layout."""
    from webtraj.demo import write_demo

    write_demo(out)
    print(f"Wrote the demo data to {out}.")
