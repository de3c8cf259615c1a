"""Options that `export` and `show` share."""

from typing import Annotated, Literal

from typer import Option

KeepImages = Annotated[int | None, Option(metavar="K", help="At most K screenshots in a sample: the latest.")]
MaxLength = Annotated[int | None, Option(metavar="TOKENS", help="A sample's limit, images included.")]
Overlong = Annotated[
    Literal["error", "drop", "window", "window-or-drop"], Option(help="What happens to a row past --max-length.")
]
ChatTemplate = Annotated[
    str | None,
    Option(metavar="TEMPLATE", help="A Jinja file, the name of one that TRL ships, or keep-reasoning."),
]
