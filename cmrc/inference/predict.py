"""`cmrc predict`: from a question file to an answer file.

The file is read to its end first, to refuse it early if it is bad. A large doc_query file is never
held, but read again as it is answered.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cmrc.inference.journal import open_journal
from cmrc.inference.loading import MORE_MEMORY, key_of, load_system
from cmrc.inference.records import AnswerRecord, Wanted, answer_all, answer_in_threads
from cmrc.inference.replacing import check_outputs, write_answers
from cmrc.inference.system import System
from cmrc.inference.tasks import assign, to_unit, why_unanswerable
from cmrc.inference.uploads import as_file
from cmrc.model.runtime.backend import explaining_memory
from cmrc.model.runtime.devices import CPU, Device
from cmrc.preprocess.example import Example, Task
from cmrc.preprocess.formats.doc_query import answer_line, read_questions
from cmrc.preprocess.formats.examples import to_examples
from cmrc.preprocess.formats.layouts.detect import read_records
from cmrc.preprocess.formats.layouts.record import Layout
from cmrc.preprocess.formats.predictions import layout_for, suffix_of, to_bytes
from cmrc.preprocess.segmentation.unsegmented import why_too_long
from cmrc.support.errors import Faults, InputError, counted, prefixed
from cmrc.support.files import STANDARD, write_atomically
from cmrc.support.installation import require_libraries
from cmrc.support.origins import note_origins
from cmrc.support.progress import progress, say

_MANY_QUESTIONS = 50
# Unless the reader is slow, fewer than this take only seconds to answer again.
_WORTH_RESUMING = 1_000
_MOST_CHARACTERS_HELD = 5_000_000  # about 6,000 questions


class _FilePass:
    """One pass over a question file. `content` is a digest of the questions read so far."""

    def __init__(self, examples: Iterable[Example], faults: Faults) -> None:
        self._examples, self._faults = examples, faults
        self.content = hashlib.sha256()

    def __iter__(self) -> Iterator[Example]:
        for example in self._examples:
            texts = example.qid, example.passage.source, example.question.source
            self.content.update("\0".join([*texts, *example.options, ""]).encode())
            if example.readable and (problem := why_too_long(example)):
                self._faults.report(
                    example.place, prefixed(f"in {example.qid}, ", problem), unanswered=True
                )
                example = replace(example, readable=False)
            yield example


class _QuestionFile:
    """A file that has been checked to its end."""

    def __init__(self, path: Path, faults: Faults, encoding: str | None, unit: str | None) -> None:
        self._path, self._faults, self._encoding, self._unit = path, faults, encoding, to_unit(unit)
        self.layout, records = read_records(path, encoding)
        self._given: list[Example] = []
        if self.layout is Layout.DOC_QUERY:
            if self._unit is Task.SPANS:
                raise InputError(
                    f"{path}:1: a doc_query file gets one word for each question. "
                    "Leave out the unit, or give the questions as JSON, CSV or .xlsx."
                )
            first = _FilePass(read_questions(path, faults, encoding), faults)
            self.total, self._held = _count(first)
        else:
            unlabelled = (record._replace(references=()) for record in records)
            first = _FilePass(to_examples(path, self.layout, unlabelled, faults), faults)
            self._held = self._given = list(first)
            self.total = len(self._given)
        self.content = first.content.hexdigest()
        self._second: _FilePass | None = None

    def wanted(self, detailed: bool, top_k: int | None = None) -> Wanted:
        if self.layout is Layout.DOC_QUERY:
            return Wanted(detailed, top_k)
        return Wanted(True, top_k, self.layout.must_answer)

    def examples(self, system: System) -> Iterable[Example]:
        """With their tasks. What the system cannot do is refused now, before any is answered."""
        if self.layout is not Layout.DOC_QUERY:
            return [self._assigned(example, system) for example in self._given]
        system.require(Task.WORDS, f"{self._path}:1")
        if self._held is not None:
            return [self._read_whole(example, system) for example in self._held]
        silent = Faults(silent=True)
        self._second = _FilePass(read_questions(self._path, silent, self._encoding), silent)
        return (self._read_whole(example, system) for example in self._second)

    def _assigned(self, example: Example, system: System) -> Example:
        if not example.readable:
            return example
        example = assign(example, system, self._unit)
        return self._unless(why_unanswerable(example, system), example)

    def _read_whole(self, example: Example, system: System) -> Example:
        return self._unless(system.why_unreadable(example) if example.readable else None, example)

    def _unless(self, problem: str | None, example: Example) -> Example:
        if not problem:
            return example
        self._faults.report(
            example.place, prefixed(f"in {example.qid}, ", problem), unanswered=True
        )
        return replace(example, readable=False)

    def has_changed(self) -> bool:
        """Tell this once all its examples have been read."""
        return self._second is not None and self._second.content.hexdigest() != self.content

    def answer_file(self, records: Iterable[AnswerRecord], layout: Layout) -> Iterable[bytes]:
        if layout is Layout.DOC_QUERY:
            return (answer_line(record["qid"], record["answer"]) for record in records)
        return [to_bytes(layout, self._given, records)]


def predict(
    questions: Path,
    output: Path,
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    strict: bool = False,
    details: Path | None = None,
    device: Device = CPU,
    unit: str | None = None,
    top_k: int | None = None,
    force: bool = False,
) -> None:
    check_outputs(questions, output, details, encoding, force)
    faults = Faults(strict)
    file = _QuestionFile(questions, faults, encoding, unit)
    total, layout = file.total, layout_for(output, file.layout)
    if layout is Layout.XLSX and output == STANDARD and os.isatty(1):
        layout = Layout.CSV  # a terminal cannot show a workbook
    if layout is Layout.XLSX:
        require_libraries(output, "xlsxwriter")

    system, title, note, device = load_system(systems, encoder_folder, device, strict)
    examples = file.examples(system)
    slow = system.capabilities.slow
    hint = ""
    if slow and total >= _MANY_QUESTIONS and not device.card and file.layout is Layout.DOC_QUERY:
        hint = " --system lite is far faster, and less accurate."
    say(f"answering with {title} on {device}.{hint}")

    # Evidence costs nothing beside a slow reader, and then one journal serves runs of both kinds.
    wanted = file.wanted(slow or details is not None, top_k)
    resumable = slow or total >= _WORTH_RESUMING
    key = key_of(system, [file.content, file.layout, unit, wanted]) if resumable else None
    if key:
        note_origins(key, [questions])
    with open_journal(key) as journal, explaining_memory(device, MORE_MEMORY):
        if journal.count:
            say(f"resuming after {journal.count:,} of {total:,} questions.")
        remaining = islice(examples, journal.count, None)
        with progress("answering", total, done=journal.count) as bar:
            for record in answer_all(system, remaining, total - journal.count, wanted):
                journal.add(record)
                bar.update()
        if file.has_changed():
            journal.discard()
            raise InputError(f"{questions}: changed during the run. Run the command again.")
        if details:
            with write_atomically(details) as stream:
                stream.writelines(journal.lines())
        records = map(json.loads, journal.lines())
        kept = write_answers(output, file.answer_file(records, layout), questions)
        journal.discard()
    count = counted(total, "answer")
    where = "standard output" if output == STANDARD else output
    say(f"wrote {count} from {title} to {where}.{kept}{note}{faults.summary()}")


def predict_in_memory(
    system: System,
    content: bytes,
    unit: str | None,
    faults: Faults,
    on_progress: Callable[[int, int], object],
) -> tuple[bytes, str]:
    """The answer file and its suffix. It keeps no journal, and starts no process."""
    with as_file(content) as path:
        file = _QuestionFile(path, faults, None, unit)
        examples, records = file.examples(system), list[AnswerRecord]()
        on_progress(0, file.total)
        for record in answer_in_threads(system, examples, file.wanted(False)):
            records.append(record)
            on_progress(len(records), file.total)
        return b"".join(file.answer_file(records, file.layout)), suffix_of(file.layout)


def _count(examples: Iterable[Example]) -> tuple[int, list[Example] | None]:
    """How many there are, and unless they are too many to hold, the examples."""
    total, characters, held = 0, 0, []
    for example in examples:
        total += 1
        characters += len(example.passage.source) + len(example.question.source)
        if characters <= _MOST_CHARACTERS_HELD:
            held.append(example)
    return total, held if len(held) == total else None
