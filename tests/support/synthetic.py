"""Builds a dataset in the published layout, of any size, together with what a reader should find in it."""

import hashlib
import io
import itertools
import json
import random
import struct
import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from PIL import Image

from tests.support import rows as make

NAME = "hybrid-web-agent-train-v2"


@dataclass(frozen=True)
class Size:
    episodes: dict
    steps: dict  # the mean for an episode
    observation: int  # characters, on the S side
    reasoning: int
    steps_per_row: int  # where a search episode is cut
    screen: tuple
    noise_lines: dict  # of random pixels, which set a PNG's size


SMALL = Size(
    episodes={"search": 5, "operation": 6, "hybrid": 5},
    steps={"search": 12, "operation": 6, "hybrid": 10},
    observation=200,
    reasoning=60,
    steps_per_row=8,
    screen=(320, 180),
    noise_lines={"operation": 2, "hybrid": 1},
)


def published_size(scale):
    """Close to the published dataset's counts and bytes, times `scale`."""
    counts = {"search": 7000, "operation": 3343, "hybrid": 1572}
    return Size(
        episodes={config: max(2, round(count * scale)) for config, count in counts.items()},
        steps={"search": 72, "operation": 17, "hybrid": 32},
        observation=5000,
        reasoning=600,
        steps_per_row=90,
        screen=(1280, 720),
        noise_lines={"operation": 143, "hybrid": 54},
    )


@dataclass
class TrueStep:
    row: str
    step: int
    episode: str  # its task
    episode_step: int
    side: str
    action: str
    loss: int
    image: str | None
    points: list


@dataclass
class Synthetic:
    folder: Path
    steps: list = field(default_factory=list)

    def steps_of(self, config):
        return [step for step in self.steps if config in ("all", step.row.partition("/")[0])]

    def row_ids(self, config="all"):
        return list(dict.fromkeys(step.row for step in self.steps_of(config)))


def build_dataset(folder, size=SMALL, seed=0, with_ids=True, shards=0):
    """With `shards`, hybrid alone is written, as `data/train.jsonl` with its screenshots spread over that many tars."""
    dataset = Synthetic(Path(folder))
    words = _Words(random.Random(seed), size)
    for kind in ["hybrid"] if shards else size.episodes:
        config, names = "train" if shards else kind, []
        path = dataset.folder / ("data" if shards else "") / f"{config}.jsonl"
        make.write_jsonl(path, _rows(kind, config, size, words, with_ids, dataset.steps, names))
        names.sort(key=lambda name: (hashlib.md5(name.rpartition("/")[0].encode()).digest(), name))
        tars = [f"images_shards/{number:02}.tar" for number in range(shards)] or [f"{kind}_images.tar"]
        for number, tar in enumerate(tars if names else []):
            members = ((name, _screenshot(name, kind, size)) for name in names[number :: len(tars)])
            make.write_tar(dataset.folder / tar, members)
    return dataset


class _Words:
    def __init__(self, rng, size):
        self.rng = rng
        self.rare = ["".join(rng.choices("abcdefghiklmnoprstuvy", k=rng.randint(5, 9))) for _ in range(20_000)]
        vocabulary = ["the", "of", "Price", "价格", "가격", "naïve", '"so"', "100%", "\n", *self.rare]
        weights = list(itertools.accumulate(1 / rank for rank in range(8, 8 + len(vocabulary))))
        self.text = " ".join(rng.choices(vocabulary, cum_weights=weights, k=100 * size.observation))

    def prose(self, length):
        start = self.rng.randrange(len(self.text) - 2 * length)
        return self.text[start : start + self.rng.randint(length // 2, length * 3 // 2)].strip()

    def query(self):
        return " ".join(self.rng.sample(self.rare, 5))


def _rows(kind, config, size, words, with_ids, truth, screenshots):
    number = itertools.count()
    for index in range(size.episodes[kind]):
        episode = _Episode(kind, index, size, words)
        for segment, (messages, steps) in enumerate(episode.play()):
            row = f"{config}/{next(number)}"
            truth += [TrueStep(row, at, episode.task, *step) for at, step in enumerate(steps)]
            ids = {"task_id": f"task-{index}", "segment": segment} if with_ids and kind == "hybrid" else {}
            yield {"messages": messages, **ids}
        screenshots += episode.screenshots


class _Episode:
    def __init__(self, kind, index, size, words):
        self.kind, self.size, self.words, self.rng = kind, size, words, words.rng
        self.task = f"Task {index} of {kind}: {words.query()}?"
        self.folder, self.screenshots, self.history = f"images/{kind}-{index}", [], []
        self.side = {"search": "S", "operation": "O"}.get(kind, "SO"[index % 2])

    def play(self):
        """Yields each row's messages with its true steps."""
        mean = self.size.steps[self.kind]
        length, played = self.rng.randint(mean // 2, mean * 3 // 2), 0
        while played < length:
            if self.side == "O" and not self.screenshots:
                self._capture()
            shown = self.screenshots[-1] if self.side == "O" else None
            messages = [make.system(self.side), make.opening(self.task, self.side, shown, played, self.history[-40:])]
            steps, side, self.asked = [], self.side, []
            while played < length and self.side == side and len(steps) < self.size.steps_per_row:
                before = self.screenshots[-1] if side == "O" else None
                action, message, points = self._act(is_last=played == length - 1, must_switch=played == 2)
                steps.append((played, side, action, message["loss"], before, points))
                played += 1
                messages += [message, self._observe(side, action, played)]
            yield messages[:-1], steps

    def _act(self, is_last, must_switch):
        rng, think = self.rng, self.words.prose(self.size.reasoning)
        if is_last:
            return "answer", make.answer(self.words.query(), think=think), []
        if self.kind == "hybrid" and (must_switch or rng.random() < 0.03):
            self.side = "O" if self.side == "S" else "S"
            return "switch", make.call("switch", think=think), []
        if self.side == "S":
            fresh = ("search", {"query": [self.words.query()]})
            if rng.random() < 0.4:
                fresh = (
                    "visit",
                    {"url": f"https://example.org/{self.words.query().replace(' ', '/')}", "goal": "Read"},
                )
            repeats = bool(self.asked) and rng.random() < 0.12
            action, arguments = rng.choice(self.asked) if repeats else fresh
            self.asked.append((action, arguments))
            return action, make.call(action, int(not repeats), think, **arguments), []
        x, y, to_x, to_y = (rng.randrange(1000) for _ in range(4))
        action, arguments, points = rng.choice(
            [("click", {"x": x, "y": y}, [[x, y]])] * 5
            + [
                ("drag", {"from_x": x, "from_y": y, "to_x": to_x, "to_y": to_y}, [[x, y], [to_x, to_y]]),
                ("type", {"text": self.words.query()}, []),
                ("scroll", {"direction": "down"}, []),
            ]
        )
        return action, make.call(action, int(rng.random() > 0.15), think, **arguments), points

    def _observe(self, side, action, played):
        result = self.words.prose(self.size.observation if side == "S" else 60)
        after = self._capture() if side == "O" and action not in ("switch", "answer") else None
        quoted = (
            f"\n[step {played} · {side}] {json.dumps({'name': action})}\n<tool_response>{result[:300]}</tool_response>"
        )
        self.history += [make.text(quoted), *([make.image(after)] if after else [])]
        return make.response(result, after)

    def _capture(self):
        self.screenshots.append(f"{self.folder}/{len(self.screenshots)}.png")
        return self.screenshots[-1]


def _screenshot(name, kind, size):
    """One of a few pictures, with its name written into a text chunk: encoding each anew would take hours."""
    plain = _picture(zlib.crc32(name.encode()) % 16, size.screen, size.noise_lines[kind])
    chunk = b"tEXt" + b"member\0" + name.encode()
    after_header = plain.index(b"IHDR") + 21
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return plain[:after_header] + framed + plain[after_header:]


@cache
def _picture(number, screen, noise_lines):
    rng, buffer = random.Random(number), io.BytesIO()
    picture = Image.new("RGB", screen, tuple(rng.randrange(160, 256) for _ in range(3)))
    picture.paste(Image.frombytes("RGB", (screen[0], noise_lines), rng.randbytes(3 * screen[0] * noise_lines)))
    picture.save(buffer, "PNG")
    return buffer.getvalue()
