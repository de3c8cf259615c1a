"""How this viewer was started."""

import argparse
import os
import secrets
import socket
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlencode

import streamlit as st

from webtraj.demo import DEMO_FOLDER

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Settings:
    data: str
    config: str | None
    open_browser: bool
    address: str
    base: str  # "" or "/some/path"
    token: str | None

    @property
    def url(self) -> str:
        host = socket.gethostname() if self.address in ("", "0.0.0.0", "::") else self.address
        query = f"?{urlencode({'token': self.token})}" if self.token else ""
        return f"http://{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}{self.base}/{query}"


@cache
def settings() -> Settings:
    parser = argparse.ArgumentParser(prog="streamlit run viewer/app.py --")
    parser.add_argument("data", nargs="?", default=str(DEMO_FOLDER))
    parser.add_argument("--config")
    parser.add_argument("--open-browser", action="store_true")
    options = parser.parse_args()
    address = st.get_option("server.address") or ""
    base = st.get_option("server.baseUrlPath").strip("/")
    return Settings(
        data=options.data,
        config=options.config,
        open_browser=options.open_browser,
        address=address,
        base=f"/{base}" if base else "",
        token=os.environ.get("WEBTRAJ_TOKEN") or (None if address in LOOPBACK_NAMES else secrets.token_urlsafe(24)),
    )
