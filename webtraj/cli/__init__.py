"""The `webtraj` command.

Each subcommand is a module here with a function, or a `typer.Typer`, of its own name. It imports
what it needs only when it runs, which keeps `--help` quick.
"""

import io
import pkgutil
import sys
from importlib import import_module

import typer

from webtraj.errors import DataError
from webtraj.terminal import printable

app = typer.Typer(
    help="Load, replay, check and export web-agent trajectories without unpacking them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for module in pkgutil.iter_modules(__path__):
    command = getattr(import_module(f"{__name__}.{module.name}"), module.name, None)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=module.name)
    elif command is not None:
        app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every script
    try:
        app()
    except (DataError, OSError) as error:
        print(printable(f"webtraj: {error}"), file=sys.stderr)
        sys.exit(2)
