"""Select the few sentences that bear on a claim, by their terms and with no model.

A claim is a set of terms, each weighted by its rarity. The first step takes the document that
covers most of that weight, and those of its sentences that add most. The second looks in other
documents for what is still uncovered, led by the names in those sentences.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from cmrc.preprocess.formats.fever import MOST_EVIDENCE
from cmrc.preprocess.text.sentences import MOST_SENTENCE_BYTES, within
from cmrc.verification.index import Index, Passage, Selected
from cmrc.verification.matching import Matcher, Shares, misplaced
from cmrc.verification.search_terms import is_chinese, normalised, terms
from cmrc.verification.sections import Sentence

_PASSAGES = 8  # that each search gives
_MOST_BYTES = 1400  # of all the sentences, so that the reader takes them in one pass
OPENING_BYTES = 60  # of a document's first sentence, where its subject is looked for
_FROM_FIRST, _FROM_SECOND = 3, 2  # sentences in each step. The first document gets any left over
_LINK_WEIGHT = 3.4  # a name that leads to another document is in about 3% of passages at most
_BEFORE_NAME = re.compile(r"^\W*(?:the )?")
_LOWER_CASE_WORD = re.compile(r"\b[a-z]\w*", re.ASCII)

# These were chosen with `recipes.claims tune --evidence`. Gains are shares of the claim's weight.
_PHRASE = 0.5  # the weight of two neighbouring words, beside that of the rarer
_CONTEXT = 0.6  # the credit for a term that is elsewhere in the passage
_REPEAT = 0.3  # for a term that a chosen sentence already has
_NEIGHBOUR = 0.03  # the gain of standing next to a chosen sentence
_RIVAL = 0.85  # a runner-up with this share of the best document's gain gives a sentence too
_LEAST_GAIN = 0.06  # of a further sentence from the same document
# The least gain of a second document: if a chosen sentence names it, if they only share a name,
# and if they have nothing in common.
_NAMED_GAIN, _LINKED_GAIN, _UNLINKED_GAIN = 0.02, 0.25, 0.45


def readable(sentence: Sentence) -> str:
    """One that came with its number was not cut, however long."""
    return within(sentence.text, MOST_SENTENCE_BYTES)


class _Retrieved:
    """A document's first sentence, and those of its passages that a search found."""

    def __init__(self, passages: Sequence[Passage], match: Matcher) -> None:
        first = passages[0]
        self.document, self.title, self.lead = first.document, first.context.title, first.lead
        wrong = misplaced(passages, match)
        contexts = {s: p.context for p in passages if p not in wrong for s in p.body}
        if not self.lead.context.headings:
            contexts[self.lead.sentence] = self.lead.context
        self.sentences = sorted(contexts)
        self.selected = [Selected(self.document, contexts[s], s) for s in self.sentences]
        labels = {context: match.labels(context) for context in set(contexts.values())}
        self.in_text = np.array([match(readable(s)) for s in self.sentences])  # (sentence, term)
        self.matches = np.maximum(self.in_text, [labels[contexts[s]] for s in self.sentences])
        self.in_title = match.title(self.title)
        self.in_subject = self.subject(match)

    def subject(self, match: Matcher) -> Shares:
        """The terms that say what it is about, which any of its sentences may omit."""
        opening = within(self.lead.sentence.text, OPENING_BYTES)
        return np.maximum(match.title(self.title), match.whole(opening))

    def name_in(self, text: str) -> str:
        """Its title and the words that it opens with, as far as a normalised text has them."""
        title = normalised(self.title).partition("(")[0].strip()
        opening = _BEFORE_NAME.sub("", normalised(within(self.lead.sentence.text, OPENING_BYTES)))
        size = sum(opening[:end] in text for end in range(1, len(opening) + 1))
        # Two characters of a longer run are seldom the whole name.
        is_whole = size > 2 or not opening[size : size + 1].strip("是").isalnum()
        return f"{title if title in text else ''}\n{opening[:size] if is_whole else ''}"


def term_weights(index: Index, text: str) -> dict[str, float]:
    words = terms(text)
    weights = {word: index.weight(word) for word in words}
    for first, second in pairwise(words):
        if is_chinese(first) and is_chinese(second) and first + second in text:
            weights.setdefault(first + second, _PHRASE * max(weights[first], weights[second]))
    return weights


class _Selection:
    def __init__(self, index: Index, text: str) -> None:
        weights = term_weights(index, text)
        self._index, self._match = index, Matcher(weights)
        self._weights = np.array(list(weights.values())) / (sum(weights.values()) or 1)
        self._covered = np.zeros(len(weights))
        self.chosen: list[Selected] = []

    def retrieve(self, words: Iterable[str]) -> list[_Retrieved]:
        """Documents that have no chosen sentence."""
        used = {one.document for one in self.chosen}
        found: dict[str, list[Passage]] = {}
        for passage in self._index.search(words, _PASSAGES):
            if passage.document not in used:
                found.setdefault(passage.document, []).append(passage)
        return [_Retrieved(passages, self._match) for passages in found.values()]

    def _uncovered(self, shares: Shares) -> Shares:
        return np.maximum(shares - self._covered, 0)

    def gain(self, found: _Retrieved) -> float:
        """That of its best sentence, read with what the rest supplies. Its subject counts twice."""
        around = np.maximum(_CONTEXT * found.matches.max(axis=0), found.in_subject)
        best = (self._uncovered(np.maximum(found.matches, around)) @ self._weights).max()
        return float(best + self._uncovered(found.in_subject) @ self._weights)

    def _take(self, found: _Retrieved, row: int) -> None:
        one = found.selected[row]
        labels = {label for other in [*self.chosen, one] for label in other.context.labels}
        read = [*labels, *(other.sentence for other in [*self.chosen, one])]
        size = sum(len(readable(sentence).encode()) for sentence in read)
        size = size if self.chosen else 0  # the first is read, however long its headings
        if one not in self.chosen and len(self.chosen) < MOST_EVIDENCE and size <= _MOST_BYTES:
            self.chosen.append(one)
            self._covered = np.max([self._covered, found.matches[row], found.in_title], axis=0)

    def _numbers(self, found: _Retrieved) -> set[int]:
        return {one.sentence.number for one in self.chosen if one.document == found.document}

    def _goes_on(self, found: _Retrieved) -> Shares:
        """1 for each sentence of a section that has given one. Any other must add something new."""
        begun = {one.context for one in self.chosen if not one.context.is_table}
        return np.array([one.context in begun for one in found.selected], float)

    def take_from(self, found: _Retrieved, most: int) -> None:
        """Its best sentence, and then each that adds enough, until it has given `most`."""
        # A term that is all over a document, such as its subject, tells no sentence from another.
        counts = np.floor(found.matches).sum(axis=0) + found.in_title
        weights = self._weights / np.sqrt(np.maximum(counts, 1))
        numbers = np.array([sentence.number for sentence in found.sentences])
        tried = np.isin(numbers, list(self._numbers(found)))
        while not tried.all() and len(taken := self._numbers(found)) < most:
            covered, repeated = self._covered, found.matches
            if taken:  # a claim that compares two things needs the same fact of each
                own = found.matches[np.isin(numbers, list(taken))]
                covered = np.maximum(own.max(axis=0), found.in_title)
                repeated = found.in_text * self._goes_on(found)[:, None]
            gains = (np.maximum(found.matches - covered, 0) + _REPEAT * repeated) @ weights
            gains += _NEIGHBOUR * np.isin(numbers, [n + step for n in taken for step in (-1, 1)])
            row = int(np.where(tried, -1, gains).argmax())
            if tried.any() and gains[row] < _LEAST_GAIN:
                return
            tried[row] = True
            self._take(found, row)

    def _links(self) -> Matcher:
        """The names, or other rare Chinese words, that the chosen sentences add to the claim."""
        text = "\n".join(_LOWER_CASE_WORD.sub(" ", readable(one.sentence)) for one in self.chosen)
        new = sorted(set(terms(normalised(text))).difference(self._match.terms))
        words = (term for term in new if len(term) > 1 and not term[0].isdigit())
        return Matcher(word for word in words if self._index.weight(word) >= _LINK_WEIGHT)

    def take_second_step(self) -> None:
        pairs = zip(self._match.terms, self._covered, strict=True)
        if not (missing := [term for term, covered in pairs if covered < 1]):
            return
        links = self._links()
        mentions = normalised("\n".join(readable(one.sentence) for one in self.chosen))
        ranked = []
        for found in self.retrieve([*missing, *links.terms]):
            best = found.sentences[(self._uncovered(found.matches) @ self._weights).argmax()]
            least = _UNLINKED_GAIN
            if is_named := bool(links.whole(found.name_in(mentions)).any()):
                least = _NAMED_GAIN
            elif (found.subject(links) + links.whole(readable(best))).any():
                least = _LINKED_GAIN
            if (gain := self.gain(found)) >= least:
                ranked.append((is_named, gain, found))
        if not ranked:
            return
        _, _, second = max(ranked, key=lambda one: one[:2])
        self.take_from(second, 1)
        # Of "She was born there", only the title or the first sentence says who.
        named = links.title(second.title) + links.whole(readable(self.chosen[-1].sentence))
        if second.subject(links).any() and not named.any() and second.lead in second.selected:
            self._take(second, 0)
        self.take_from(second, _FROM_SECOND)


def select(index: Index, claim: str) -> list[Selected]:
    """Up to five sentences: documents as they were found, and the sentences of each in order."""
    text = normalised(claim)
    if index.sentences <= MOST_EVIDENCE:
        passages = index.passages()
        wrong = misplaced(passages, Matcher(terms(text)))
        kept = (passage for passage in passages if passage not in wrong)
        return [Selected(p.document, p.context, sentence) for p in kept for sentence in p.body]
    selection = _Selection(index, text)
    if not (retrieved := selection.retrieve(terms(text, with_parts=True))):
        return []
    first, *others = sorted(retrieved, key=selection.gain, reverse=True)
    rivals = [one for one in others[:1] if selection.gain(one) >= _RIVAL * selection.gain(first)]
    selection.take_from(first, _FROM_FIRST)
    selection.take_second_step()
    if rivals and all(one.document == first.document for one in selection.chosen):
        selection.take_from(rivals[0], 1)
    selection.take_from(first, MOST_EVIDENCE)
    return sorted(selection.chosen, key=lambda one: (one.document != first.document, one.sentence))
