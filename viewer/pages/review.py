"""Chooses what to review. The reviewing itself runs in the browser, without reruns."""

import msgspec
import streamlit as st

from viewer.page import Page, mount, ready_catalog
from viewer.pages.review_report import show_report
from webtraj.catalog.filters import UNPARSED, Filter
from webtraj.catalog.tables import Catalog
from webtraj.queues import KINDS, SAMPLE, Queue

_WITH_WIDGETS = ("config", "side", "action", "text")


def show() -> None:
    catalog = ready_catalog()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = st.segmented_control(
            "View",
            ["Review", "Report"],
            default="Review",
            required=True,
            label_visibility="collapsed",
            key="view",
            bind="query-params",
        )
        part = _choose_part(catalog)
        if view == "Review":
            queue = _choose_queue(catalog, part)
            blind = st.toggle("Blind", True, key="blind", bind="query-params")
    if view == "Review":
        mount("review/review", {"queue": msgspec.to_builtins(queue), "blind": blind})
    else:
        show_report(catalog, part)


def _choose_part(catalog: Catalog) -> Filter:
    """The URL has Browse's keys, so any of its filters can be reviewed, with or without a widget here."""
    actions = sorted(action or UNPARSED for action in catalog.actions)
    configs = st.multiselect("Config", catalog.source.configs, placeholder="All", key="config", bind="query-params")
    side = st.selectbox("Side", ["S", "O"], None, placeholder="Both", key="side", bind="query-params", width=110)
    chosen = st.multiselect("Action", actions, placeholder="All", key="action", bind="query-params")
    text = st.text_input("Text", placeholder="Any", key="text", bind="query-params")
    pairs = [("config", name) for name in configs] + [("action", name) for name in chosen]
    pairs += [(key, value) for key, value in (("side", side), ("text", text)) if value]
    others = [key for key in Filter.__struct_fields__ if key in st.query_params and key not in _WITH_WIDGETS]
    return Filter.from_pairs(pairs + [(key, st.query_params[key]) for key in others])


def _choose_queue(catalog: Catalog, part: Filter) -> Queue:
    kind = st.selectbox("Queue", list(KINDS), key="queue", bind="query-params", width=130)
    choice, seed = "", 0
    if choices := KINDS[kind].choices:
        choice = st.selectbox("Which", choices(catalog), key="which", bind="query-params", width=210) or ""
    if kind == SAMPLE:
        seed = st.number_input("Seed", 0, step=1, key="seed", bind="query-params", width=90)
    return Queue(kind, part.to_query(), choice, seed)


PAGE = Page("Review", "review", 50, show)
