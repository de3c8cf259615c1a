import os
import re
import signal
import socket
import sys

import psutil
import pytest
from playwright.sync_api import expect
from webtraj.viewer.data import Build

import webtraj
from tests.support.manual import CHECKOUT
from tests.support.viewer import UPGRADE, free_port, running_server, running_viewer, status


def listening_on(viewer):
    return {it.laddr.ip for it in psutil.Process(viewer.process.pid).net_connections() if it.status == "LISTEN"}


@pytest.mark.parametrize(
    ("path", "headers", "allowed"),
    [("/", {}, 200), ("/webtraj/row?row=search/0", {}, 200), ("/_stcore/stream", UPGRADE, 101)],
)
def test_a_foreign_host_or_origin_is_refused(viewer, path, headers, allowed):
    assert status(viewer, path, **headers, Host="other.example") == 403
    assert status(viewer, path, **headers, Origin="http://other.example") == 403
    assert status(viewer, path, **headers, Origin="http://127.0.0.1:1") == 403
    # An SSH tunnel changes the port.
    assert status(viewer, path, **headers, Host="localhost:9000", Origin="http://localhost:9000") == allowed


def test_a_tab_that_closes_amid_a_request_leaves_no_traceback(dataset):
    head = b"POST /webtraj/set-star HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
    with running_viewer(dataset.folder) as viewer:
        with socket.create_connection((viewer.host, viewer.port)) as tab:
            tab.sendall(head)
            assert tab.recv(100).startswith(b"HTTP/1.1 100")  # the route now waits for the body
        assert status(viewer, "/webtraj/row?row=search/0") == 200


def test_it_listens_on_this_machine_only(viewer):
    assert listening_on(viewer) == {"127.0.0.1"}


def test_streamlit_run_is_as_safe_and_labels_the_demo(page, tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "streamlit", "run", CHECKOUT / "viewer/app.py", "--server.port", port]
    with running_server(command, port, cwd=tmp_path) as viewer:
        page.goto(viewer.url)
        expect(page.get_by_test_id("screenshot")).to_be_visible()
        expect(page.get_by_test_id("dataset")).to_contain_text("Demo")
        assert (listening_on(viewer), status(viewer, "/", Host="other.example")) == ({"127.0.0.1"}, 403)


def test_a_token_and_a_base_path(page, dataset):
    with running_viewer(dataset.folder, "--base-path", "a/b", env={**os.environ, "WEBTRAJ_TOKEN": "s3cret"}) as viewer:
        assert [status(viewer, f"/a/b/{query}") for query in ("", "?token=wrong", "webtraj/row?row=search/0")] == [
            403
        ] * 3
        page.goto(f"{viewer.url}/a/b/?row=operation/0&step=1&token=s3cret")
        expect(page.get_by_test_id("screenshot")).to_be_visible()
        assert page.url == f"{viewer.url}/a/b/?row=operation/0&step=1"


@pytest.mark.parametrize("route", ["answers?", "text?part=step&"])
def test_a_step_that_does_not_exist_is_not_found(viewer, route):
    assert {status(viewer, f"/webtraj/{route}row=search/0&step={step}") for step in (-1, 10**30)} == {404}


def test_every_file_that_the_first_step_needs_is_preloaded(page, viewer):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.route("**/webtraj/row?*", lambda route: None)
    with page.expect_request("**/webtraj/row?*"):
        hints = page.goto(viewer.url).headers["link"]
    needed = {
        url.removeprefix(f"{viewer.url}/") for url in asked if "/webtraj/" in url and url.endswith((".js", ".css"))
    }
    assert needed == set(re.findall("<(.*?)>", hints))


def test_background_work_that_timed_out_is_a_failure(dataset):
    def work(advance):
        raise TimeoutError("The disk did not answer.")

    with pytest.raises(TimeoutError, match="disk"):
        Build(webtraj.open(dataset.folder), work).wait(60)


def test_missing_data_is_an_error_and_not_the_demo(cli, tmp_path):
    assert "was not found" in cli("view", tmp_path / "nothing", "--no-browser", "--port", free_port(), code=2).stderr


def test_a_bad_port_is_named(cli):
    for port in ("70000", "-1", "http"):
        assert "--port" in cli("view", "--no-browser", "--port", port, code=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in cli("view", "--no-browser", "--port", taken.getsockname()[1], code=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_it_with_a_tab_open(stop, page):
    with running_viewer(preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as viewer:
        page.goto(viewer.url)
        expect(page.get_by_test_id("screenshot")).to_be_visible()
        viewer.process.send_signal(stop)
        assert viewer.process.wait(60) == 128 + stop
