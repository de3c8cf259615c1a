"""Starts the real viewer, and a real Chromium to look at it."""

import http.client
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

from playwright.sync_api import sync_playwright

BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
LAPTOP = {"width": 1440, "height": 900}
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@dataclass
class Viewer:
    url: str  # without a trailing slash
    port: int
    process: subprocess.Popen
    host: str


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def status(viewer, path, sock=None, **headers):
    """Of a GET, sent through `sock` if one is given."""
    with closing(http.client.HTTPConnection(viewer.host, viewer.port)) as connection:
        connection.sock = sock
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


def wait_until_noticed(page, url, text):
    """On a busy machine the viewer looks for edited files less often, so `url` may answer with `text` late."""
    deadline = time.monotonic() + 10
    while text not in (body := page.request.get(url).text()):
        assert time.monotonic() < deadline, body
        time.sleep(0.02)


@contextmanager
def running_server(command, port, host="127.0.0.1", **options):
    """Runs a command until the block ends, and fails if it printed a traceback."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        process = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log, **options)

        def printed():
            log.seek(0)
            return log.read()

        try:
            deadline = time.monotonic() + 120
            while not _is_listening(host, port):
                assert process.poll() is None, printed()
                assert time.monotonic() < deadline, printed()
                time.sleep(0.02)
            yield Viewer(f"http://{f'[{host}]' if ':' in host else host}:{port}", port, process, host)
        finally:
            process.kill()
            process.wait()
        assert "Traceback" not in printed(), printed()


def running_viewer(*arguments, port=None, **options):
    """`webtraj view ARGUMENTS`. `options` go to Popen."""
    port = port or free_port()
    command = [sys.executable, "-m", "webtraj", "view", *arguments, "--port", port, "--no-browser"]
    return running_server(command, port, **options)


@contextmanager
def chromium():
    """The one on PATH or, failing that, Playwright's own."""
    path = next(filter(None, map(shutil.which, BROWSER_NAMES)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, viewport=LAPTOP, theme="light"):
    """A tab that fails the test if a script throws, or if anything is asked of another server."""
    context = browser.new_context(viewport=viewport, color_scheme=theme)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack or error.message))
    local = ("http://127.0.0.1:", "http://localhost:", "data:", "blob:")
    context.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    try:
        yield page
    finally:
        context.close()
    assert not faults, faults


def _is_listening(host, port):
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        return probe.connect_ex((host, port)) == 0
