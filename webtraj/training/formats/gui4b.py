"""ms-swift's JSONL in GUI_4B's dialect. Its prompt holds one screenshot, so each O-side step is a sample."""

from collections.abc import Iterator

from msgspec.structs import replace

from webtraj.catalog.scan import RowEntry
from webtraj.errors import DataError
from webtraj.records.jsontext import to_json
from webtraj.records.model import NO_KEYS, Message, Part, Row, Step
from webtraj.storage.source import Source
from webtraj.training.formats.ms_swift import MsSwift
from webtraj.training.gui4b_prompt import FilePath, Gui4bFiles, Gui4bRow, read_gui4b_files
from webtraj.training.sampler import TOO_LONG, CountTokens, Cutter, RowCuts, Sampler
from webtraj.training.samples import Cut, Sample, sample_of
from webtraj.training.shape import Shape


class Gui4b(MsSwift):
    def sampler(self, system_prompt: FilePath | None, tools: FilePath | None) -> Sampler:
        if system_prompt is None or tools is None:
            raise DataError(
                "--format gui4b needs the model's own files: --system-prompt system_prompt.md --tools tools.json"
            )
        return Gui4bSampler(files=read_gui4b_files(system_prompt, tools))


class Gui4bSampler(Sampler, frozen=True, kw_only=True):
    """In its cuts, `trained` counts the source row's steps and `start` the prompt's, of which there may be more."""

    files: Gui4bFiles
    converts_actions = True

    def cuts_from_catalog(self, entry: RowEntry, trained: list[int]) -> RowCuts | None:
        return None if entry.side == "O" else RowCuts([], dict.fromkeys(trained, "no equivalent: on the S side"))

    def cuts(
        self, source: Source, row: Row, trained: list[int], shape: Shape, count_tokens: CountTokens | None
    ) -> RowCuts:
        if shape.keep_images not in (None, 1):
            raise DataError("A GUI_4B prompt always has one screenshot. Leave out --keep-images.")
        converted, result = Gui4bRow(row), RowCuts([], {})
        for step in trained:
            if reason := converted.no_equivalent(step):
                result.dropped[step] = f"no equivalent: {reason}"
            elif count_tokens is None:
                result.cuts.append(Cut(row.id, [step]))
            else:
                prompt = self._prompt_row(source, converted, step)
                cutter = Cutter(prompt, shape, count_tokens)
                result.cuts += [replace(cut, trained=[step]) for cut in cutter.cuts([prompt.num_steps - 1], False)]
                result.dropped |= {step: TOO_LONG} if cutter.dropped else {}
        return result

    def samples(self, source: Source, row: Row, cuts: list[Cut]) -> Iterator[Sample]:
        converted = Gui4bRow(row)
        for cut in cuts:
            prompt = self._prompt_row(source, converted, cut.trained[0])
            sample = sample_of(prompt, Cut(row.id, [prompt.num_steps - 1], cut.start))
            yield replace(sample, source_steps=cut.trained)

    def _prompt_row(self, source: Source, converted: Gui4bRow, step: int) -> Row:
        """The prompt and its reply as a row. Of its steps, only the message indexes are filled in."""
        row, image = converted.row, converted.row.steps[step].image
        assert image is not None
        size = source.screenshots_of(row.id).pixel_size(row.images[image])
        sample = converted.sample(step, self.files.system_prompt, size)
        messages = [*sample.prompt, Message("assistant", [Part("text", sample.reply)])]
        replies = [index for index, message in enumerate(messages) if message.role == "assistant"]
        steps = [Step(index, None, NO_KEYS, 1, False, 0 if index == replies[-1] else None, []) for index in replies]
        return replace(
            row,
            first_step=0,
            dialect="gui4b",
            messages=messages,
            images=[sample.screenshot],
            steps=steps,
            num_steps=len(steps),
            extra=to_json({"tools": self.files.tools}),
        )
