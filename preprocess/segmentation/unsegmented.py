"""Questions as people type them, with no spaces between words, made ready for the reader.

Only the words change. The source stays the user's own, so offsets hold.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from cmrc.preprocess.example import Example, Text, Word
from cmrc.preprocess.query import Query, to_query
from cmrc.preprocess.segmentation.gaps import Counts, log_odds, runs_of
from cmrc.preprocess.text.blanks import with_typed_blanks
from cmrc.preprocess.text.grids import grids
from cmrc.preprocess.text.terms import NUMBER, UNIT, inside_dotted_names, shape
from cmrc.preprocess.text.words import Run
from cmrc.support.errors import Problem

# About as long as the longest segmented passage and question.
MOST_RAW_PASSAGE_CHARACTERS = 30_000
MOST_RAW_QUESTION_CHARACTERS = 1_500

_MEASURE = re.compile(rf"(?<!\d)({NUMBER}) ?({UNIT})")
_UNIT = re.compile(UNIT)
_INSIDE_DATE = re.compile(r"(?<=\d[年月日])(?=\d)")
_DOUBTFUL = -1.0  # log odds that a word ends


class Cut(NamedTuple):
    example: Example
    # Of the passage's gaps, by offset in its cleaned text, unless the user segmented it.
    odds: Mapping[int, float] | None


def is_unsegmented(text: Text) -> bool:
    return text.cleaned.is_unsegmented


def why_too_long(example: Example) -> str | None:
    """The limits in words say little about a text that is not yet cut into them."""
    for name, text, most in (
        ("passage", example.passage, MOST_RAW_PASSAGE_CHARACTERS),
        ("question", example.question, MOST_RAW_QUESTION_CHARACTERS),
    ):
        # Cleaning only shortens a text, so a short one need not be cleaned yet.
        if len(text.source) > most and len(text.cleaned.text) > most and is_unsegmented(text):
            return Problem(
                f"the {name} is unsegmented and over {most:,} characters long. Shorten it.",
                code=f"long_{name}",
                most=most,
            )
    return None


def _split(word: Word, cuts: list[int]) -> Iterator[Word]:
    if not cuts:
        yield word  # a blank's key is not as long as its underscores
        return
    for start, end in pairwise([word.start, *cuts, word.end]):
        part = word.key[start - word.start : end - word.start]
        if key := part.strip():  # 5 月 20 日 has spaces
            first = start + part.index(key)
            yield Word(key, first, first + len(key))


def _words(runs: Iterable[Run], odds: Mapping[int, float]) -> Iterator[Word]:
    for run, _ in runs:
        yield from _split(run, [o for o in range(run.start + 1, run.end) if odds.get(o, 0) > 0])


def _cut(text: Text, counts: Counts) -> tuple[list[Word], dict[int, float]]:
    runs = runs_of(text)
    odds = log_odds(text, runs, counts)
    edges = {offset for word in _words(runs, odds) for offset in (word.start, word.end)}
    for offset in inside_dotted_names(shape(text.cleaned.text, is_segmented=False), edges):
        odds.pop(offset, None)
    return list(_words(runs, odds)), odds


def _asked_part(word: Word, query: Query) -> list[int]:
    """Where to cut a number of which the question gives a part: 5月____日, 哪一年."""
    if not _MEASURE.search(word.key):
        return []
    before = "".join(query.keys[: query.blank])
    unit = _UNIT.match("".join(query.keys[query.blank + 1 :]))
    cuts = set()
    for index, measure in enumerate(_MEASURE.finditer(word.key)):
        start = measure.start() if index else 0  # the first keeps its sign
        if unit and unit[0] == measure[2]:
            # 几月几日 and 几点 ask for the whole, and 多少元 is answered well by it.
            if query.kind == "which" or (query.kind == "number" and unit[0] in ("年", "月")):
                cuts |= {start, measure.end()}
            elif query.kind in ("cloze", "what"):
                cuts |= {start, measure.end(1), measure.end()}
        elif index and before.endswith(word.key[:start]):
            cuts.add(start)
    return [word.start + offset for offset in sorted(cuts) if 0 < offset < len(word.key)]


def cut(example: Example) -> Cut:
    """Cut whichever of the passage and the question has not been."""
    example = with_typed_blanks(example)
    passage, question = example.passage, example.question
    is_raw = is_unsegmented(passage)
    # A short line of a segmented passage may have no space between two characters.
    if not is_raw and (
        not is_unsegmented(question) or question.source in passage.source.split("\n")
    ):
        return Cut(example, None)
    # The question is cut by the passage's counts too, so that a name is one word in both.
    counts = Counts(passage)
    example = replace(example, question=question.with_words(_cut(question, counts)[0]))
    if not is_raw:
        return Cut(example, None)
    words, odds = _cut(passage, counts)
    query = to_query(example)
    parts = (part for word in words for part in _split(word, _asked_part(word, query)))
    return Cut(replace(example, passage=passage.with_words(parts)), odds)


def cut_finely(example: Example) -> Example:
    """For spans, whose ends must be those of words: cut dates, cells and doubtful gaps."""
    example, odds = cut(example)
    passage = example.passage
    gaps = {offset for offset, value in (odds or {}).items() if value > _DOUBTFUL}
    gaps |= {match.start() for match in _INSIDE_DATE.finditer(passage.cleaned.text)}
    cells = (cell for rows in grids(passage.cleaned.text) for row in rows for cell in row)
    gaps |= {edge for cell in cells for edge in (cell.start, cell.end)}
    parts = (
        part
        for word in passage.clean_words
        for part in _split(word, sorted(gaps.intersection(range(word.start + 1, word.end))))
    )
    return replace(example, passage=passage.with_words(parts))
