"""The few stretches of the documents that a reader is given for a question, found with no model."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cmrc.preprocess.example import Span
from cmrc.preprocess.formats.fever import MOST_EVIDENCE
from cmrc.preprocess.query import question_word
from cmrc.preprocess.text.punctuation import CLOSERS, STOPS
from cmrc.preprocess.text.sentences import within
from cmrc.verification.index import Index, Passage
from cmrc.verification.matching import Matcher, Shares, misplaced
from cmrc.verification.search_terms import normalised, terms
from cmrc.verification.sections import Sentence
from cmrc.verification.selection import OPENING_BYTES, readable, term_weights

MOST_WINDOWS = 3
_PASSAGES = 12  # that the search gives
_WINDOW_BYTES = 1_750  # about 600 Chinese characters, which the reader takes in one pass
_LEAD_BYTES = 300
_CONTEXT = 0.6  # the credit for a term that is elsewhere in the window
_SUBJECT = 0.5  # the further credit for one in its title, its headings or the first words
# Of the question's weight, below which a window is about something else. Most options are wrong.
_LEAST_COVERED, _LEAST_WITH_OPTIONS = 0.4, 0.2
_RIVAL = 0.7  # of the best window's score, below which another is not read
_RIVAL_ROW = 0.9  # likewise, of a table's best row
_STOP = re.compile(f"[{STOPS}][{CLOSERS}]*$")


class Window(NamedTuple):
    document: str
    text: str  # as it is read
    sentences: tuple[tuple[int, Sentence], ...]  # with where each starts in that text
    score: float
    labels: tuple[Sentence, ...]  # those of its sentences that are headings or a header

    def overlapping(self, start: int, end: int) -> list[Sentence]:
        return [one for at, one in self.sentences if at < end and start < at + len(one.text)]

    def in_document(self, start: int, end: int) -> Span | None:
        """None for a span of the title, or one that joins what the document has apart."""
        found = [(at, one) for at, one in self.sentences if one in self.overlapping(start, end)]
        if not found or found[-1][1].number - found[0][1].number != len(found) - 1:
            return None
        (first_at, first), (last_at, last) = found[0], found[-1]
        if start < first_at or end > last_at + len(last.text):
            return None
        return Span(first.start + start - first_at, last.start + end - last_at)


def _gap(before: Sentence, after: Sentence) -> str:
    """A blank line is never taken for a wrap."""
    if before.end == after.start:
        return ""
    return "\n" if _STOP.search(before.text) else " " if before.text[-1] == "." else "\n\n"


def _window(passage: Passage, body: Sequence[Sentence], match: Matcher, score: float) -> Window:
    """The title and the first sentence go first if they name what the rest omits."""
    context, lead = passage.context, passage.lead.sentence
    header = [context.header] if context.header and context.header.number < body[0].number else []
    text, placed = "", []

    def add(sentence: Sentence, after: str) -> None:
        nonlocal text
        placed.append((len(text), sentence))
        text += sentence.text + after

    held = match.whole("\n".join(one.text for one in [*context.labels, *body]))
    opening = match.whole(within(lead.text, OPENING_BYTES))
    has_lead = not context.headings and lead not in body and (opening > held).any()
    if (match.title(context.title) > np.maximum(held, opening * has_lead)).any():
        text = f"{context.title}: "
    if has_lead:
        add(lead._replace(text=within(lead.text, _LEAD_BYTES)), "\n\n")
    headings = [heading for heading in context.headings if heading.number != body[0].number]
    for heading in headings:
        add(heading, ": " if heading == headings[-1] else " ")
    sentences = [*header, *body]
    for sentence, following in zip(sentences, [*sentences[1:], None], strict=True):
        add(sentence, _gap(sentence, following) if following else "")
    return Window(passage.document, text, tuple(placed), score, (*headings, *header))


def _around(sizes: Sequence[int], gains: Shares, free: set[int]) -> list[int]:
    """The best sentence, and as many of its neighbours as fit."""
    first = last = max(sorted(free), key=gains.__getitem__)
    best, size = first, sizes[first]
    while True:
        beside = [n for n in (last + 1, first - 1) if 0 <= n < len(sizes)]
        if not (fitting := [n for n in beside if size + sizes[n] <= _WINDOW_BYTES]):
            return list(range(first, last + 1))
        nearest = min(fitting, key=lambda n: (n not in free, abs(n - best)))
        first, last, size = min(first, nearest), max(last, nearest), size + sizes[nearest]


def _rows(sizes: Sequence[int], gains: Shares) -> list[int]:
    """Other rows look alike, and would only mislead."""
    order = np.argsort(-gains, kind="stable")
    fits = np.cumsum(np.array(sizes)[order]) <= _WINDOW_BYTES
    return sorted(order[fits & (gains[order] >= _RIVAL_ROW * gains.max())].tolist())


def _windows(passage: Passage, match: Matcher, weights: Shares, least: float) -> Iterator[Window]:
    context = passage.context
    body = [one._replace(text=readable(one)) for one in passage.body]
    matches = np.array([match(one.text) for one in body])  # (sentence, term)
    subject = np.maximum(match.title(context.title), match.labels(context))
    if not context.headings:
        opening = match.whole(within(passage.lead.sentence.text, OPENING_BYTES))
        subject = np.maximum(subject, opening)
    # A term that is all over a passage, such as its subject, tells no sentence from another.
    gains = matches @ (weights / np.sqrt(np.maximum(np.floor(matches).sum(axis=0) + subject, 1)))
    sizes, free = [len(one.text.encode()) for one in body], set(range(len(body)))
    while free:
        chosen = _rows(sizes, gains) if context.is_table else _around(sizes, gains, free)
        own = matches[[n for n in chosen if n in free]]
        around = np.maximum(_CONTEXT * own.max(axis=0), subject)
        covered = float((np.maximum(own, around) @ weights).max())
        if covered >= least:
            score = covered + _SUBJECT * float(subject @ weights)
            yield _window(passage, [body[n] for n in chosen], match, score)
        free = set() if context.is_table else free.difference(chosen)


def find_windows(
    index: Index, question: str, options: Sequence[str] = (), must_match: bool = False
) -> list[Window]:
    """The best first. Unless they `must_match`, a few sentences are read whatever their words."""
    text = normalised(question)
    if asking := question_word(text):
        text = f"{text[: asking.start()]} {text[asking.end() :]}"
    by_term = term_weights(index, text)
    offered = normalised("\n".join(options))
    for term, weight in term_weights(index, offered).items():  # only one option need be there
        by_term.setdefault(term, weight / len(options))
    is_small = index.sentences <= MOST_EVIDENCE
    words = terms(f"{text}\n{offered}", with_parts=True)
    passages = index.passages() if is_small else index.search(words, _PASSAGES)
    match = Matcher(by_term)
    weights = np.array(list(by_term.values())) / (sum(by_term.values()) or 1)
    least = _LEAST_WITH_OPTIONS if options else _LEAST_COVERED
    least = 0 if is_small and not must_match else least
    wrong = misplaced(passages, match) if not options else []
    found = (w for p in passages if p not in wrong for w in _windows(p, match, weights, least))
    ranked = sorted(found, key=lambda window: -window.score)
    distinct = {window.text: window for window in reversed(ranked)}  # of copies, the first
    kept = [w for w in ranked if distinct[w.text] is w and w.score >= _RIVAL * ranked[0].score]
    return kept[:MOST_WINDOWS]
