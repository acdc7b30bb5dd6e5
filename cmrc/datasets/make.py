"""`cmrc data make-cloze` and `make-questions`: training files from stories."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cmrc.datasets.writing import check_prefix, write_with_note
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.doc_query import labelled_paths
from cmrc.preprocess.formats.sources import Source
from cmrc.preprocess.formats.stories import (
    SHORTEST_PASSAGE,
    Sentences,
    Story,
    passages,
    read_stories,
    story_of,
)
from cmrc.preprocess.synthesis.cloze import make_cloze
from cmrc.preprocess.synthesis.questions import make_questions
from cmrc.preprocess.text.dictionary import tag
from cmrc.preprocess.text.overlap import StoryIndex
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import sha256
from cmrc.support.parts import join_parts
from cmrc.support.progress import progress, say

Maker = Callable[[Sentences, int, random.Random], Iterator[Example]]
MAKERS: dict[str, Maker] = {"make-cloze": make_cloze, "make-questions": make_questions}


class _Statistics:
    """The figures by which made questions can be compared with the official ones."""

    def __init__(self) -> None:
        self._sums = Counter[str]()
        self._count = self._longest = 0

    def add(self, example: Example) -> None:
        words, answer = example.passage.source.split(), example.answer or ""
        self._count += 1
        self._longest = max(self._longest, len(words))
        holds = {
            "answer occurs once, %": words.count(answer) == 1,
            "answer is in the question, %": answer in example.question.source.split(),
            "answer of 1 character, %": len(answer) == 1,
            "answer of 2 characters, %": len(answer) == 2,
            "answer of 3 characters, %": len(answer) == 3,
            "answer is a noun or name, %": tag(answer).startswith("n"),
            "answer is not in jieba's dictionary, %": not tag(answer),
        }
        self._sums.update(
            {
                "passage words": len(words),
                "passage characters": sum(map(len, words)),
                "distinct words": len(set(words)),
                **{name: 100 if true else 0 for name, true in holds.items()},
            }
        )

    def means(self) -> dict[str, float]:
        means = {name: round(total / self._count, 1) for name, total in self._sums.items()}
        return {"questions": self._count, "longest passage, words": self._longest, **means}


def make(
    command: str,
    paths: Sequence[Path],
    prefix: Path,
    *,
    answers: Path | None = None,
    exclude: Sequence[Path] = (),
    per_passage: int = 10,
    limit: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    strict: bool = False,
    force: bool = False,
) -> dict[str, float]:
    """Write PREFIX.doc_query, PREFIX.answer and PREFIX.sources.json, and return statistics."""
    paths, exclude = join_parts(paths), join_parts(exclude)
    question_path, answer_path = labelled_paths(prefix)
    check_prefix(prefix, [*paths, *exclude, *filter(None, [answers])], force, has_note=True)
    faults = Faults(strict)
    stories = [story for path in paths for story in _read(path, answers, faults, encoding)]
    excluded = StoryIndex()
    for path in exclude:
        for story in read_stories(path, faults, encoding):
            excluded.add(story.text)
    # A question file repeats a story for each of its questions.
    stories = list({story.text: story for story in stories}.values())
    generator = random.Random(seed)
    if limit:
        generator.shuffle(stories)
    statistics, counts = _Statistics(), Counter[str]()

    def examples() -> Iterator[Example]:
        with progress(command, None if limit else len(stories), "stories") as bar:
            for story in stories:
                bar.update()
                if excluded.matches(story.text):
                    counts["overlapping"] += 1
                    continue
                for passage in passages(story.sentences(), generator):
                    for example in MAKERS[command](passage, per_passage, generator):
                        statistics.add(example)
                        yield replace(example, qid=f"<qid_{counts['made']}>")
                        counts["made"] += 1
                        if counts["made"] == limit:
                            return
        if not counts["made"]:
            raise InputError(
                f"{paths[0]}:1: no question could be made ({counts['overlapping']} of "
                f"{len(stories)} stories are excluded). Use Chinese stories of at least "
                f"{SHORTEST_PASSAGE} words, in which nouns recur."
            )

    made = {
        "command": command,
        "seed": seed,
        "per_passage": per_passage,
        "limit": limit,
        "from": {path.name: sha256(path) for path in paths},
        "excluding": {path.name: sha256(path) for path in exclude},
    }
    write_with_note(prefix, examples(), force, made)
    say(
        f"wrote {counts['made']:,} questions to {question_path} and {answer_path}. "
        f"Stories left out for overlap: {counts['overlapping']:,}.{faults.summary()}"
    )
    return statistics.means()


def _read(path: Path, answers: Path | None, faults: Faults, encoding: str | None) -> list[Story]:
    if answers is None:
        return read_stories(path, faults, encoding)
    examples = Source(path, answers, encoding).examples(faults)
    return [story_of(example, example.answer) for example in examples]
