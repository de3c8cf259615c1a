"""The replay's peer: what Streamlit alone gives, with the row cached and the mark drawn by Pillow."""

import sys

import streamlit as st

import webtraj
from hf_loader import load_dataset


@st.cache_resource
def load_row(data: str, row_id: str) -> dict:
    config, _, number = row_id.partition("/")
    return load_dataset(data, config, split="train")[int(number)]


st.set_page_config(layout="wide")
number = st.session_state.number = st.session_state.get("number", 0) + st.button("Next", shortcut="Right")
step = webtraj.step_of(load_row(*sys.argv[1:]), number)
picture, words = st.columns([2, 1])
picture.image(step.screenshot(marked=True))
words.text(f"{step.action} {step.arguments}\n\n{step.think}\n\n{step.observation}")
