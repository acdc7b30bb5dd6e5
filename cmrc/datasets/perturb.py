"""`cmrc data perturb`: a question file again, changed in a way that should not matter."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from cmrc.datasets.perturb_extraction import perturb_texts
from cmrc.datasets.writing import check_prefix, write_with_note
from cmrc.evaluation.compare import number_stories
from cmrc.evaluation.diagnose import check_pairing, places
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.doc_query import labelled_paths
from cmrc.preprocess.formats.extraction import holds_extractions
from cmrc.preprocess.formats.sources import Source
from cmrc.preprocess.synthesis.distract import Distractor
from cmrc.preprocess.synthesis.rewrite import rename, to_traditional
from cmrc.support.errors import Faults, InputError, warn
from cmrc.support.progress import say, tracked

KINDS = ("distract", "rename", "traditional")


def perturbed(
    examples: Sequence[Example], kind: str, sentences: int = 3, seed: int = 0
) -> Iterator[Example]:
    """Each labelled example in turn, changed if it can be."""
    if kind == "distract":
        stories = number_stories([example.passage.source for example in examples])
        distractor = Distractor([example.passage for example in examples], stories)
    for index, example in enumerate(examples):
        generator = random.Random(f"{seed} {example.qid}")
        if not example.readable:
            yield example
        elif kind == "distract":
            yield distractor.add(example, stories[index], sentences, generator)
        elif kind == "rename":
            yield rename(example, generator)
        else:
            yield to_traditional(example)


def perturb(
    questions: Path,
    answers: Path | None,
    kind: str,
    prefix: Path,
    *,
    sentences: int = 3,
    seed: int = 0,
    encoding: str | None = None,
    strict: bool = False,
    force: bool = False,
) -> None:
    if holds_extractions(questions, encoding):
        if answers or kind != "distract":
            raise InputError(
                f"{questions}: holds labelled texts. Use --kind distract, with no --answers."
            )
        perturb_texts(questions, prefix, sentences, seed, encoding, force)
        return
    if answers is None:
        raise InputError(f"{questions}: needs its right answers. Name their file with --answers.")
    question_path, answer_path = labelled_paths(prefix)
    check_prefix(prefix, [questions, answers], force, has_note=False)
    faults = Faults(strict)
    examples = list(Source(questions, answers, encoding).examples(faults))
    if not examples:
        raise InputError(f"{answers}:1: has no id of {questions}. Name the matching answer file.")
    absent = sum(not places(example.passage, example.answer or "") for example in examples)
    check_pairing(absent, len(examples), questions, faults)
    results = list(tracked(perturbed(examples, kind, sentences, seed), kind, len(examples)))
    write_with_note(prefix, results, force)

    pairs = list(zip(examples, results, strict=True))
    added = [new.passage.source.count("\n") - old.passage.source.count("\n") for old, new in pairs]
    if kind == "distract" and (short := sum(count < 2 * sentences for count in added)):
        warn(
            f"{questions}:1: {short:,} of the passages got under {sentences:,} sentences on a "
            "side. Use a file with more stories, or a lower --sentences."
        )
    say(
        f"wrote {question_path} and {answer_path}, with {sum(old != new for old, new in pairs):,} "
        f"of {len(results):,} questions changed.{faults.summary()}"
    )
