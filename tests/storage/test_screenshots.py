import base64
import itertools
import os

import pytest

from tests.support import rows as make
from webtraj.errors import DataError, NotFoundError
from webtraj.storage import screenshots
from webtraj.storage.cells import cells_of, read_bytes
from webtraj.storage.screenshots import Scope, Screenshots

POINTER = b"version https://git-lfs.github.com/spec/v1\n"


def screenshots_of(root, *allowed):
    return Screenshots(Scope(str(root), allowed=tuple(map(str, allowed))))


@pytest.fixture
def root(tmp_path):
    (tmp_path / "secret.png").write_bytes(b"secret")
    make.write_tar(tmp_path / "my [数据]::1" / "images.tar", {"./images/图 1%.png": b"packed", "images/b.png": b"b"})
    return tmp_path / "my [数据]::1"


def test_every_spelling_of_a_reference_gives_the_bytes_through_a_cell(root):
    references = ["images/图 1%.png", "./images//图 1%.png", "images\\图 1%.png", f"{root}/images/图 1%.png"]
    cells = cells_of(Scope(str(root)), [*references, "data:image/png;base64," + base64.b64encode(b"packed").decode()])
    assert [read_bytes(cell) for cell in cells] == [b"packed"] * 5
    assert not any("::" in cell["path"] for cell in cells[:4])


@pytest.mark.parametrize(
    "reference", ["../secret.png", "images/../../secret.png", "..\\secret.png", "{above}/secret.png", "C:/a.png", "a\0"]
)
def test_a_path_that_leaves_the_folder_is_refused(root, reference):
    with pytest.raises(DataError, match="leads outside"):
        screenshots_of(root).read(reference.format(above=root.parent))


def test_a_link_that_leaves_the_folder_is_refused(root):
    (root / "images").mkdir()
    (root / "images" / "a.png").symlink_to(root.parent / "secret.png")
    (root / "up").symlink_to(root.parent)
    for reference in ("images/a.png", "up/secret.png"):
        with pytest.raises(DataError, match="leads outside"):
            screenshots_of(root).read(reference)


def test_a_tar_or_an_images_folder_that_is_linked_in_is_followed(root, tmp_path):
    for name in ("linked", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "elsewhere" / "a.png").write_bytes(b"a")
    (tmp_path / "linked" / "images").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "linked" / "images.tar").symlink_to(root / "images.tar")
    assert [screenshots_of(tmp_path / "linked").read(f"images/{name}.png") for name in "ab"] == [b"a", b"b"]


@pytest.mark.parametrize("url", ["https://example.org/a.png", "file:///a.png", "hf://datasets/a/b/c.png"])
def test_a_url_is_never_fetched(root, url):
    with pytest.raises(DataError, match="never fetched"):
        read_bytes(cells_of(Scope(str(root)), [url])[0])


def test_a_tar_that_is_replaced_added_or_removed_is_noticed(root):
    reader = screenshots_of(root)
    before = reader.fingerprint
    assert reader.read("images/b.png") == b"b"
    make.write_tar(root / "images.tar", {"images/c.png": bytes(20_000), "images/b.png": b"new"})
    make.write_tar(root / "more.tar", {"images/d.png": b"d"})
    assert [reader.read("images/b.png"), reader.read("images/d.png")] == [b"new", b"d"]
    assert reader.fingerprint != before
    (root / "more.tar").unlink()
    with pytest.raises(NotFoundError, match="is missing"):
        reader.read("images/d.png")


def test_lfs_pointers_are_named(root):
    (root / "images.tar").write_bytes(POINTER)
    (root / "a.png").write_bytes(POINTER)
    for reference in ("images/b.png", "a.png"):
        with pytest.raises(DataError, match="Git LFS pointer"):
            screenshots_of(root).read(reference)


def test_a_screenshot_past_the_limit_is_refused(root, monkeypatch):
    monkeypatch.setattr(screenshots, "MAX_IMAGE_BYTES", 3)
    with pytest.raises(DataError, match="larger than the limit"):
        screenshots_of(root).read("images/图 1%.png")


@pytest.mark.parametrize("store", ["datasets--owner--name/blobs", "blobs/ab"])
def test_the_links_of_a_hub_download_are_followed(tmp_path, store):
    snapshot = tmp_path / "datasets--owner--name" / "snapshots" / "commit"
    for folder in (snapshot / "images", tmp_path / store):
        folder.mkdir(parents=True)
    (tmp_path / store / "abc").write_bytes(b"a")
    (snapshot / "images" / "a.png").symlink_to(tmp_path / store / "abc")
    assert screenshots_of(snapshot).read("images/a.png") == b"a"


@pytest.mark.parametrize(("blocks", "expected"), [(1, [b"second", b"third"]), (0, [])])
def test_a_read_from_disk_asks_the_kernel_once_for_those_that_follow(tmp_path, monkeypatch, blocks, expected):
    monkeypatch.setattr("webtraj.storage.prefetch._disk_activity", itertools.count(0, blocks).__next__)
    make.write_tar(tmp_path / "images.tar", {"c.png": b"third", "a.png": b"first", "b.png": b"second"})
    reader, advised = screenshots_of(tmp_path), []
    reader.locate("a.png")
    monkeypatch.setattr("os.posix_fadvise", lambda file, offset, size, _: advised.append(os.pread(file, size, offset)))
    reader.expect(["a.png", "b.png", "missing.png", "../secret.png", "c.png"])
    assert [reader.read(name) for name in ("a.png", "b.png", "c.png")] == [b"first", b"second", b"third"]
    assert advised == expected
