"""Questions as people type them, with no spaces between words, made ready for the reader.

Only the words change. The source stays the user's own, so offsets hold.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from cmrc.preprocess.example import BLANK_KEY, Example, Text, Word
from cmrc.preprocess.text.gaps import HAN, Counts, log_odds

# About as long as the longest segmented passage and question.
MOST_RAW_PASSAGE_CHARACTERS = 30_000
MOST_RAW_QUESTION_CHARACTERS = 1_500

_TOUCHING = re.compile(f"{HAN}(?={HAN})")
_SPACED = re.compile(rf"{HAN}[^\S\n]+(?={HAN})")


class Cut(NamedTuple):
    example: Example
    odds: Mapping[int, float] | None  # of the passage's gaps, unless the user segmented it


def is_unsegmented(text: Text) -> bool:
    """Segmented text has a space after over half its characters, and raw text next to none."""
    touching = len(_TOUCHING.findall(text.source))
    spaced = _SPACED.subn("", text.source, touching // 4 + 1)[1]  # counted no further than needed
    return 4 * spaced < touching


def why_too_long(example: Example) -> str | None:
    """The limits in words say little about a text that is not yet cut into them."""
    for name, text, most in (
        ("passage", example.passage, MOST_RAW_PASSAGE_CHARACTERS),
        ("question", example.question, MOST_RAW_QUESTION_CHARACTERS),
    ):
        if len(text.source) > most and is_unsegmented(text):
            return f"the {name} is unsegmented and over {most:,} characters long. Shorten it."
    return None


def _with_blanks(text: Text) -> Text:
    words = (w._replace(key=BLANK_KEY) if w.key.startswith("__") else w for w in text.words)
    return Text(text.source, tuple(words))


def with_typed_blanks(example: Example) -> Example:
    """Read a row of underscores as the blank, unless the question has XXXXX."""
    if example.is_cloze or not any(key.startswith("__") for key in example.question.keys):
        return example
    passage, question = _with_blanks(example.passage), _with_blanks(example.question)
    return replace(example, passage=passage, question=question)


def _cut_at(text: Text, odds: Mapping[int, float]) -> Text:
    words = []
    for run in text.words:
        cuts = [offset for offset in range(run.start + 1, run.end) if odds.get(offset, 0) > 0]
        for start, end in pairwise([run.start, *cuts, run.end]):
            # A blank's key is not as long as its underscores.
            key = run.key[start - run.start : end - run.start] if cuts else run.key
            words.append(Word(key, start, end))
    return Text(text.source, tuple(words))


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
    counts, odds = Counts(passage), None
    if is_raw:
        odds = log_odds(passage, counts)
        passage = _cut_at(passage, odds)
    question = _cut_at(question, log_odds(question, counts))
    return Cut(replace(example, passage=passage, question=question), odds)
