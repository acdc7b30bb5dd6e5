"""Judge a statement by two readings of a long passage: all of it, and its most similar sentences.

The reader learnt from short evidence. On a long passage alone, it says yes too readily.
"""

from dataclasses import replace

from cmrc.inference.system import System, average
from cmrc.model.prediction import Candidate
from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.text.matching import best_that_fit, coverage, shares, short_sentences, terms

_MOST_CHARACTERS, _MOST_SENTENCES = 250, 4  # of the second reading


def _similar_sentences(passage: Text, statement: Text) -> list[str]:
    sentences = list(short_sentences(passage))
    held = [terms(sentence.folded) for sentence in sentences]
    asked = shares(statement.folded, held)
    scores = [coverage(has, asked) for has in held]
    return best_that_fit(scores, lambda i: sentences[i].source, _MOST_SENTENCES, _MOST_CHARACTERS)


def rank_labels(system: System, example: Example) -> list[Candidate]:
    """The likeliest first."""
    whole = system.answer(example)
    if len(example.passage.folded) <= _MOST_CHARACTERS:
        return whole.ranked()
    similar = Text(" ".join(_similar_sentences(example.passage, example.question)))
    return average([whole, system.answer(replace(example, passage=similar))]).ranked()
