"""A config's name says whether its rows are held out, so that they stay so in every copy and export."""

from collections.abc import Sequence

VALIDATION = "validation"


def is_held_out(config: str) -> bool:
    return config.rpartition("-")[2] == VALIDATION


def held_out_name(config: str) -> str:
    """The config that has this one's held-out rows."""
    return config if is_held_out(config) else f"{config}-{VALIDATION}"


def held_out(configs: Sequence[str]) -> list[str]:
    """The validation split's. Without any others beside them, they are just the rows that were asked for."""
    found = list(filter(is_held_out, configs))
    return found if len(found) < len(configs) else []


def with_held_out(wanted: Sequence[str], present: Sequence[str]) -> list[str]:
    """Asking for a config is asking for both of its splits."""
    return list(dict.fromkeys([*wanted, *(name for name in map(held_out_name, wanted) if name in present)]))
