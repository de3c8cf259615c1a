"""Reads and sets the star of a row's episode."""

from msgspec import Struct

from webtraj.catalog.stars import set_star, starred_episodes

from ..data import row_catalog
from ..web import route


class Star(Struct):
    row: str
    starred: bool = False


def star(asked: Star) -> Star:
    catalog = row_catalog(asked.row).soon()
    return Star(asked.row, bool(starred_episodes(catalog)[catalog.row_episodes[catalog.row_index(asked.row)]]))


def change_star(asked: Star) -> Star:
    set_star(row_catalog(asked.row).result(), asked.row, asked.starred)
    return asked


ROUTES = [route("/star", Star, star), route("/set-star", Star, change_star, "POST")]
