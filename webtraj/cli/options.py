"""Arguments that several commands share."""

from typing import Annotated

import typer

Data = Annotated[str, typer.Argument(metavar="DATA", help="A folder, a JSONL or JSON file, or owner/name on the Hub.")]
Config = Annotated[str | None, typer.Option(metavar="NAME", help="One config instead of all.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="A Browse filter, such as side=O or 'action=click&masked=true'."),
]
