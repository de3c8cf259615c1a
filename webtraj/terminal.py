"""Text for a terminal, where control codes from the data must stay text."""

from collections.abc import Sequence


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def aligned(table: Sequence[Sequence[str]]) -> str:
    """Lines of cells, the header first. The first column is set left and the others right."""
    lines = [[printable(cell) for cell in line] for line in table]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines)
