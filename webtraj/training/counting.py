"""Counts a sample's tokens exactly as the collator would make them, without decoding its screenshots."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image

from webtraj.records.prompts import tools_of
from webtraj.storage.cache import fingerprint
from webtraj.storage.source import Source
from webtraj.training.processors import processor_errors
from webtraj.training.samples import Sample
from webtraj.training.templates import ChatTemplate
from webtraj.training.tokens import TokenCount, fast_tokenizer, token_ids


class TokenCounter:
    """No token spans a special token, so the text between two is tokenized once for all of a row's cuts."""

    def __init__(self, processor: Any, source: Source) -> None:
        self.template, self.source = ChatTemplate(processor), source
        fast_tokenizer(self.template.tokenizer)  # loaded now, so that forked workers share it
        self._row = ""
        self._ids: dict[str, np.ndarray] = {}
        self._size_of = lru_cache(4096)(lambda config, image: source.file(config).screenshots.pixel_size(image))
        self._image_tokens = lru_cache(None)(self._count_image)

    @property
    def fingerprint(self) -> str:
        processor, tokenizer = self.template.processor, self.template.tokenizer
        settings = processor.to_json_string() + repr(processor.image_processor) if self.template.has_vision else ""
        return fingerprint(processor.chat_template, sorted(tokenizer.get_vocab().items()), settings)

    def __call__(self, sample: Sample) -> TokenCount:
        rendered = self.template.render(sample.messages, tools_of(sample.extra), f"row {sample.id}")
        if sample.id != self._row:
            self._row, self._ids = sample.id, {}
        ids = self._tokenize(rendered.text)
        images = [self._image_tokens(self._size_of(sample.source, image)) for image in sample.images]
        by_step = [span.stop - span.start for span in self.template.trained_spans(rendered, ids)]
        return TokenCount(len(ids) + sum(it.total for it in images), sum(it.image for it in images), by_step)

    def _tokenize(self, text: str) -> np.ndarray:
        bounds = [0, *(found.start() for found in self.template.special_tokens.finditer(text)), len(text)]
        pieces = [text[start:end] for start, end in pairwise(bounds) if start < end]
        if new := list(set(pieces) - self._ids.keys()):
            self._ids.update(zip(new, token_ids(self.template.tokenizer, new), strict=True))
        return np.concatenate([self._ids[piece] for piece in pieces])

    def _count_image(self, size: tuple[int, int]) -> TokenCount:
        """`total` is what the processor adds to the template's placeholder."""
        processor, text = self.template.processor, self.template.image_prompt()
        with processor_errors():
            [ids] = processor(text=[text], images=[[Image.new("RGB", size)]], add_special_tokens=False)["input_ids"]
        image = int(np.isin(ids, processor.image_token_ids).sum())
        return TokenCount(len(ids) - len(self._tokenize(text)), image, [])
