"""Evidence for a span, a choice or a verdict: the run of clauses that best supports it.

No model is asked. A run gains by the terms that it shares with the question and the chosen option,
and pays for its length. The weights were fitted on ExpMRC's `tune`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cmrc.model.stored.clauses import Clause, clauses
from cmrc.model.stored.matching import coverage, shares, terms
from cmrc.preprocess.example import Example, Span, Text

_MOST_CLAUSES = 8  # beyond those of the answer itself


class Features(NamedTuple):
    """Those of a run, or their weights."""

    question: float  # the share of its terms that the run has, the rarer counting more
    option: float  # likewise
    length: float  # in hundreds of characters
    stops: float  # sentences that end inside the run
    opens: float  # 1 if it begins a sentence
    closes: float  # 1 if it ends one


SPAN_WEIGHTS = Features(question=9.9, option=0.0, length=-3.4, stops=-3.6, opens=4.8, closes=3.0)
CHOICE_WEIGHTS = Features(
    question=11.1, option=11.9, length=-1.7, stops=-4.4, opens=6.4, closes=4.2
)


def _ranges(parts: list[Clause], answer: Span | None) -> Iterator[tuple[int, int]]:
    """The first and the last clause of every run to consider."""
    if answer is None:
        for first in range(len(parts)):
            yield from ((first, last) for last in range(first, len(parts))[:_MOST_CLAUSES])
        return
    inside = [
        i for i, part in enumerate(parts) if part.start < answer.end and answer.start < part.end
    ]
    for before in range(min(inside[0], _MOST_CLAUSES) + 1) if inside else ():
        lasts = range(inside[-1], len(parts))[: _MOST_CLAUSES + 1 - before]
        yield from ((inside[0] - before, last) for last in lasts)


def runs(example: Example, answer: Span | str) -> Iterator[tuple[Span, Features]]:
    """The runs that hold a span, or for an option's text all runs."""
    parts = clauses(example.passage)
    has = [terms(part.folded) for part in parts]
    span, option = (None, answer) if isinstance(answer, str) else (answer, "")
    asked, chosen = shares(example.question.folded, has), shares(Text(option).folded, has)
    has = [held & (asked.keys() | chosen.keys()) for held in has]
    for first, last in _ranges(parts, span):
        run, held = parts[first : last + 1], set[str]().union(*has[first : last + 1])
        start, end = run[0].start, run[-1].end
        features = Features(
            question=coverage(held, asked),
            option=coverage(held, chosen),
            length=sum(len(part.folded) for part in run) / 100,
            stops=sum(part.ends_sentence for part in run[:-1]),
            opens=first == 0 or parts[first - 1].ends_sentence,
            closes=run[-1].ends_sentence,
        )
        yield (
            Span(min(start, span.start), max(end, span.end)) if span else Span(start, end),
            features,
        )


def rationale(example: Example, answer: Span | str) -> Span:
    """`answer` is a span of the passage, an option, or "" where the question says it all."""
    is_span = isinstance(answer, Span)
    weights = SPAN_WEIGHTS if is_span else CHOICE_WEIGHTS

    def score(run: tuple[Span, Features]) -> float:
        return sum(weight * value for weight, value in zip(weights, run[1], strict=True))

    if best := max(runs(example, answer), key=score, default=None):
        return best[0]
    return answer if isinstance(answer, Span) else Span(0, len(example.passage.source))
