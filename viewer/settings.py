"""How this viewer was started."""

import argparse
import os
import secrets
import shlex
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from urllib.parse import urlencode

import streamlit as st

from webtraj.demo import DEMO_FOLDER, DEMO_RUN
from webtraj.errors import DataError
from webtraj.storage.atomic import atomic_file
from webtraj.storage.combining import combine
from webtraj.storage.database import home_folder
from webtraj.storage.source import Source, open_source
from webtraj.terminal import printable

from .peers import can_tell_owners

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
TOKEN_FILE = "viewer-token"


@dataclass(frozen=True)
class Settings:
    data: str
    runs: list[str]  # further datasets
    configs: list[str]  # of `data`
    coordinates: str | None
    allow_folders: list[str]
    open_browser: bool
    address: str
    base: str  # "" or "/some/path"
    token: str
    admits_owner: bool  # whether this account's own connections pass without the token

    def open(self) -> Source:
        opened = partial(open_source, coordinates=self.coordinates, allow_folders=self.allow_folders)
        return combine(opened(self.data, self.configs), *map(opened, self.runs))

    def command(self, name: str, *arguments: str, data: str | None = None) -> str:
        """A command line that opens the same data, without the runs, from any folder."""
        data = data or (os.path.abspath(self.data) if os.path.exists(self.data) else self.data)
        options = [("--config", config) for config in self.configs]
        options += [("--coordinates", self.coordinates)] if self.coordinates else []
        options += [("--allow-folder", os.path.abspath(folder)) for folder in self.allow_folders]
        return shlex.join(["webtraj", *name.split(), data, *arguments, *(word for it in options for word in it)])

    @property
    def url(self) -> str:
        host = socket.gethostname() if self.address in ("", "0.0.0.0", "::") else self.address
        query = "" if self.admits_owner else f"?{urlencode({'token': self.token})}"
        return f"http://{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}{self.base}/{query}"


@cache
def settings() -> Settings:
    parser = argparse.ArgumentParser(prog="streamlit run viewer/app.py --")
    parser.add_argument("data", nargs="?")
    parser.add_argument("runs", nargs="*")
    parser.add_argument("--config", action="append", default=[])
    parser.add_argument("--coordinates")
    parser.add_argument("--allow-folder", action="append", default=[])
    parser.add_argument("--open-browser", action="store_true")
    options = parser.parse_args()
    address = st.get_option("server.address") or ""
    base = st.get_option("server.baseUrlPath").strip("/")
    chosen_token = os.environ.get("WEBTRAJ_TOKEN")
    admits_owner = not chosen_token and address in LOOPBACK_NAMES and can_tell_owners()
    return Settings(
        data=str(DEMO_FOLDER) if options.data is None else options.data,
        runs=[str(DEMO_RUN)] if options.data is None else options.runs,
        configs=options.config,
        coordinates=options.coordinates,
        allow_folders=options.allow_folder,
        # On Linux a browser gets its link as an argument, and every account can read those.
        open_browser=options.open_browser and (admits_owner or sys.platform != "linux"),
        address=address,
        base=f"/{base}" if base else "",
        token=chosen_token or _stored_token(),
        admits_owner=admits_owner,
    )


def _stored_token() -> str:
    """The same after a restart, so that open tabs keep working. One that others could read is replaced."""
    path = home_folder() / TOKEN_FILE
    with suppress(OSError, UnicodeError):
        stat = path.stat()
        is_private = sys.platform == "win32" or (stat.st_uid == os.geteuid() and not stat.st_mode & 0o077)
        if is_private and (token := path.read_text("utf-8").strip()):
            return token
    token = secrets.token_urlsafe(24)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with atomic_file(path) as draft:
            draft.touch(0o600)
            draft.write_text(token, "utf-8")
    except (DataError, OSError):
        print(printable(f"webtraj: Cannot write {path}, so the access token lasts for this run only."), file=sys.stderr)
    return token
