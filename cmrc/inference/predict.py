"""`cmrc predict`: from a question file to an answer file.

The file is read to its end first, to refuse it early if it is bad. A large one is never held, but
read again as it is answered.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cmrc import __version__
from cmrc.inference.journal import open_journal
from cmrc.inference.records import answer_all
from cmrc.inference.system import MORE_MEMORY, System, load_system
from cmrc.model.folder import MANIFEST
from cmrc.model.runtime.backend import explaining_memory
from cmrc.model.runtime.devices import CPU, Device
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.doc_query import holds_passages, read_questions, write_answers
from cmrc.preprocess.text.unsegmented import why_too_long
from cmrc.support.errors import Faults, InputError, counted
from cmrc.support.files import STANDARD, check_output, sha256, write_atomically
from cmrc.support.progress import progress, say

_MANY_QUESTIONS = 50
# Unless the reader is slow, fewer than this take only seconds to answer again.
_WORTH_RESUMING = 1_000
_MOST_CHARACTERS_HELD = 5_000_000  # about 6,000 questions


class _FilePass:
    """One pass over a question file. `content` is a digest of the questions read so far."""

    def __init__(self, path: Path, faults: Faults, encoding: str | None) -> None:
        self._examples, self._faults = read_questions(path, faults, encoding), faults
        self.content = hashlib.sha256()

    def __iter__(self) -> Iterator[Example]:
        for example in self._examples:
            texts = example.qid, example.passage.source, example.question.source, ""
            self.content.update("\0".join(texts).encode())
            if example.readable and (problem := why_too_long(example)):
                self._faults.report(example.place, f"in {example.qid}, {problem}")
                example = replace(example, readable=False)
            yield example


def predict(
    questions: Path,
    output: Path,
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    strict: bool = False,
    details: Path | None = None,
    device: Device = CPU,
) -> None:
    _check_outputs(questions, output, details, encoding)
    faults = Faults(strict)
    first = _FilePass(questions, faults, encoding)
    total, held = _count(first)

    system, title, note, device = load_system(systems, encoder_folder, device)
    slow = system.capabilities.slow
    hint = ""
    if slow and total >= _MANY_QUESTIONS and device.card is None:
        hint = " --system lite is far faster, and less accurate."
    say(f"answering with {title} on {device}.{hint}")

    # Evidence costs nothing beside a slow reader, and then one journal serves runs of both kinds.
    detailed = slow or details is not None
    resumable = slow or total >= _WORTH_RESUMING
    key = _key(first.content.hexdigest(), system, detailed) if resumable else None
    with open_journal(key) as journal, explaining_memory(device, MORE_MEMORY):
        if journal.count:
            say(f"resuming after {journal.count:,} of {total:,} questions.")
        second = _FilePass(questions, Faults(silent=True), encoding)
        examples = islice(second if held is None else held, journal.count, None)
        with progress("answering", total, done=journal.count) as bar:
            for record in answer_all(system, examples, total - journal.count, detailed):
                journal.add(record)
                bar.update()
        if held is None and second.content.digest() != first.content.digest():
            journal.discard()
            raise InputError(f"{questions}: changed during the run. Run the command again.")
        if details:
            with write_atomically(details) as stream:
                stream.writelines(journal.lines())
        write_answers(output, ((r["qid"], r["answer"]) for r in map(json.loads, journal.lines())))
        journal.discard()
    count = counted(total, "answer")
    where = "standard output" if output == STANDARD else output
    say(f"wrote {count} from {title} to {where}.{note}{faults.summary()}")


def _count(examples: Iterable[Example]) -> tuple[int, list[Example] | None]:
    """How many there are, and unless they are too many to hold, the examples."""
    total, characters, held = 0, 0, []
    for example in examples:
        total += 1
        characters += len(example.passage.source) + len(example.question.source)
        if characters <= _MOST_CHARACTERS_HELD:
            held.append(example)
    return total, held if len(held) == total else None


def _key(content: str, system: System, detailed: bool) -> str:
    """Name everything that the answers depend on. A manifest holds its model's checksums."""
    import onnxruntime

    models = [sha256(model.path / MANIFEST) for model in system.models]
    work = [content, models, detailed, system.in_keras, __version__, onnxruntime.__version__]
    return hashlib.sha256(json.dumps(work).encode()).hexdigest()[:32]


def _check_outputs(
    questions: Path, output: Path, details: Path | None, encoding: str | None
) -> None:
    for path in filter(None, (output, details)):
        check_output(path, [questions])
        _protect_questions(path, encoding)
    if details and os.path.realpath(details) == os.path.realpath(output):
        raise InputError(f"{details}: is also the answer file. Name another file for --details.")


def _protect_questions(output: Path, encoding: str | None) -> None:
    try:
        is_question_file = (
            output != STANDARD and output.is_file() and holds_passages(output, encoding)
        )
    except InputError:
        return  # not text that we can read, so not a question file
    if is_question_file:
        raise InputError(
            f"{output}:1: holds questions, and is not overwritten. "
            "Name the question file first, and then the answer file to write."
        )
