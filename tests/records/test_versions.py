"""Derived caches must not outlive a change to the parser. What users stored must."""

import json

import msgspec
import pytest
import xxhash

import webtraj
from tests.records.test_dialects import SPELLINGS, acting, read
from tests.support import rows as make
from tests.support.recordings import LAYOUTS, write
from webtraj.demo import DEMO_FOLDER
from webtraj.records.former_keys import aliases_of, present_key
from webtraj.records.keys import content_key
from webtraj.storage.cache import SCHEMA_VERSION

# If the parser's output changes, raise SCHEMA_VERSION and put the new pair here.
PARSED = (4, "cd1980f6f24d9b7e")


def test_the_cache_version_rises_with_the_parsers_output(tmp_path):
    folders = [DEMO_FOLDER, *(write(tmp_path / name, files) for name, files in LAYOUTS.items())]
    rows = [row for folder in folders for file in webtraj.open(folder).files for row in file.rows()]
    rows += map(read, SPELLINGS.values())
    for row in rows:
        row.images = [image[:22] if image.startswith("data:") else image for image in row.images]  # zlib may differ
    assert (SCHEMA_VERSION, xxhash.xxh3_64_hexdigest(msgspec.json.encode(rows))) == PARSED


GPT = {"role": "gpt", "content": "Earlier."}
# Each key is what release 0.1 computed for the row. `step` is the present number of its step 0.
RELEASED = {
    "published": (make.operation_row(make.answer()), "65991c22885f29a5-0d92be85b3eceeead54cb9f45a4e0119", 0),
    "weight": ({"messages": acting("Hi.", weight=0)}, "519059323e044e93-a4a3a9fac508a59dc4069bfb1eda8bb5", 0),
    "value parts": (SPELLINGS["llama-factory"], "e3b0c44298fc1c14-c51879071c50511337588f88cc77b50d", 0),
    "anthropic": ({"messages": SPELLINGS["anthropic"]}, "5261db7edc77377e-4801b515c3194b2585f5f8a76a55dc5c", 0),
    "a new step": (
        {"messages": [acting("")[0], GPT, *acting("Hi.")]},
        "519059323e044e93-70d72383d6b09305373bc43f29e3a111",
        1,
    ),
    "one image": (
        {"messages": [{"role": "user", "content": "<image>Go."}, make.answer()], "image": "a.png"},
        "37ae0265d870c62d-e7a9c4f8389a14b1a4023285cfc23f56",
        0,
    ),
}


@pytest.mark.parametrize(("record", "key", "step"), RELEASED.values(), ids=RELEASED)
def test_a_released_key_still_finds_its_step(record, key, step):
    row = read(record)
    assert present_key(aliases_of(json.dumps(record).encode(), row), key, 0) == (content_key(row), step)
