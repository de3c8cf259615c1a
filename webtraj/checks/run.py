"""Runs every check, in one pass over the rows."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby

import msgspec
import xxhash
from msgspec import Struct

from webtraj.checks.calls import call_findings
from webtraj.checks.comparisons import PromptUse, duplicate_findings, prompt_findings, quick_digest, undated_prompt
from webtraj.checks.findings import CHECKS, Finding, finding
from webtraj.checks.masks import mask_findings, repeats_across_rows
from webtraj.checks.repeats import Request, requests_of
from webtraj.checks.screenshots import ImageUse, check_images, image_uses, screenshot_findings
from webtraj.checks.text import image_tag_findings, marker_findings, unread_findings
from webtraj.errors import DataError
from webtraj.parallel import batch_by_size, parallel_map, progress_bar
from webtraj.records.episodes import Link, join_rows, link_of
from webtraj.records.model import Row, config_of, row_id, row_number
from webtraj.storage.cache import cached, fingerprint
from webtraj.storage.datafile import Chunk, DataFile
from webtraj.storage.screenshots import is_data_uri
from webtraj.storage.snapshot import stale_configs
from webtraj.storage.source import Configs, Data, Source, open_source

_RULES_VERSION = 2  # raise it when a check changes, so that cached findings are not read
_EPISODES_PER_BATCH = 100


class RowFindings(Struct):
    """All that depends on the rows alone, and so can be cached until they change."""

    findings: list[Finding] = []
    images: list[ImageUse] = []


class _RowSummary(Struct, array_like=True, gc=False):
    """What is kept of a row for the checks that compare rows."""

    id: str
    config: str
    link: Link
    digest: int
    prompt: PromptUse | None
    requests: bytes  # MessagePack, since a full dataset has half a million


ChunkFindings = tuple[RowFindings, list[_RowSummary]]
ReadChunks = Callable[[list[Chunk]], Iterable[ChunkFindings]]


def check(data: Data, config: Configs = None) -> list[Finding]:
    """Looks for wrong masks, broken lines and missing screenshots.

    Args:
        data: The dataset.
        config: One config instead of all.

    Returns:
        The findings in the files' order, each with `check`, `level`, `row`, `step` and `message`.
    """
    return run_checks(data, config)


def run_checks(
    data: Data, config: Configs = None, advance: Callable[[int], object] | None = None, read: ReadChunks | None = None
) -> list[Finding]:
    """Every finding, in the files' order. `advance` replaces the progress bar: it gets counts of bytes read.

    `read` gives each chunk's `check_chunk`, for a caller that has them from a pass of its own.
    """
    source = open_source(data, config)
    rows = check_rows(source, advance, read)
    findings = [*_file_findings(source), *rows.findings, *screenshot_findings(source, rows.images)]
    return sorted(findings, key=partial(_position, {name: at for at, name in enumerate(source.configs)}))


def check_rows(
    source: Source, advance: Callable[[int], object] | None = None, read: ReadChunks | None = None
) -> RowFindings:
    stamp = fingerprint(source.fingerprint, _RULES_VERSION, list(CHECKS))
    subject = (source.root, source.configs)
    with progress_bar("Checking rows", sum(file.size for file in source.files)) as bar:
        build = partial(_check_rows, source, advance or bar.update, read or partial(parallel_map, check_chunk))
        return cached("findings", subject, stamp, RowFindings, build)


def _check_rows(source: Source, advance: Callable[[int], object], read: ReadChunks) -> RowFindings:
    result, chunks = RowFindings(), source.chunks()
    summaries: list[_RowSummary] = []
    for chunk, (found, its_summaries) in zip(chunks, read(chunks), strict=True):
        result.findings += found.findings
        result.images += found.images
        summaries += its_summaries
        advance(chunk.size)
    episodes = [episode for _, rows in groupby(summaries, lambda row: row.config) for episode in _episodes_of([*rows])]
    for findings in parallel_map(_check_episodes, batch_by_size(episodes, _EPISODES_PER_BATCH)):
        result.findings += findings
    result.findings += prompt_findings(source, [summary.prompt for summary in summaries if summary.prompt])
    result.findings += duplicate_findings(source, {summary.id: summary.digest for summary in summaries})
    return result


def check_chunk(chunk: Chunk) -> ChunkFindings:
    result, summaries = RowFindings(), []
    for span, line, row in chunk.parsed():
        if isinstance(row, DataError):
            result.findings.append(finding("broken_line", row_id(chunk.file.config, span.number), None, str(row)))
        else:
            summaries.append(_check_row(chunk.file, line, row, result))
    return result, summaries


def _check_row(file: DataFile, line: bytes, row: Row, result: RowFindings) -> _RowSummary:
    requests, images = requests_of(row), image_uses(row)
    result.findings += mask_findings(row, requests)
    result.findings += call_findings(row, file.screenshots)
    result.findings += marker_findings(row)
    result.findings += unread_findings(row)
    result.findings += image_tag_findings(row, line)
    result.findings += check_images((file.scope, [use for use in images if is_data_uri(use.reference)]))
    result.images += [use for use in images if not is_data_uri(use.reference)]
    prompt = None
    if row.dialect == "harness":  # elsewhere each row may rightly have its own
        prompt = PromptUse(row.id, row.side, xxhash.xxh3_64_hexdigest(undated_prompt(row).encode()))
    packed = msgspec.msgpack.encode(requests) if requests else b""
    return _RowSummary(row.id, row.source, link_of(row), quick_digest(row), prompt, packed)


def _episodes_of(rows: list[_RowSummary]) -> Iterator[list[bytes]]:
    """The requests of each episode of one config that searches or visits in more than one row."""
    for chain in join_rows([summary.link for summary in rows]):
        if len(episode := [rows[index].requests for index in chain.rows if rows[index].requests]) > 1:
            yield episode


def _check_episodes(episodes: list[list[bytes]]) -> list[Finding]:
    unpack = msgspec.msgpack.Decoder(list[Request]).decode
    return [found for episode in episodes for found in repeats_across_rows([unpack(row) for row in episode])]


def _file_findings(source: Source) -> Iterator[Finding]:
    for skipped in source.not_read():
        yield finding("file_not_read" if skipped.may_be_data else "other_file", None, None, str(skipped))
    for config in stale_configs(source):
        message = f'"{config}" has changed or moved since it was prepared. Run `webtraj prepare` again.'
        yield finding("stale_prepare", None, None, message)


def _position(configs: dict[str, int], found: Finding) -> tuple[int, int, int]:
    if found.row is None:
        return -1, -1, -1
    return configs[config_of(found.row)], row_number(found.row), -1 if found.step is None else found.step
