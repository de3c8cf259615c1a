"""How a dataset on the Hub is named: `owner/name`, `owner/name@revision`, or either behind `hf://datasets/`."""

import re

from msgspec import Struct

HUB_PREFIX = "hf://datasets/"
_ADDRESS = re.compile(rf"(?:{HUB_PREFIX})?(\w[\w.-]*/\w[\w.-]*)(?:@(.+))?", re.ASCII)

Token = str | bool | None  # as in huggingface_hub: None is the saved one if there is one, and False is none


class Address(Struct, frozen=True):
    repo: str
    revision: str | None

    def __str__(self) -> str:
        return f"{HUB_PREFIX}{self.repo}{f'@{self.revision}' if self.revision else ''}"


def hub_address(text: str) -> Address | None:
    match = _ADDRESS.fullmatch(text)
    return Address(match[1], match[2]) if match else None


def is_remote(root: str) -> bool:
    return root.startswith(HUB_PREFIX)
