"""The sentences of a text, as runs of words, for the evidence of an answer that is a word."""

from cmrc.preprocess.example import Text, is_answerable
from cmrc.preprocess.text.punctuation import CLOSERS, STOPS


def sentences(text: Text) -> list[range]:
    """The words of each sentence. One ends with its stop and closing marks, or with its line."""
    found, first, stopped, quoting = [], 0, False, False
    for position, word in enumerate(text.words):
        is_stop = word.key[0] in STOPS or word.key == "."
        closes = word.key[0] in CLOSERS or (word.key == '"' and quoting)
        quoting ^= word.key == '"'
        if position in text.line_starts or (stopped and not (is_stop or closes)):
            found.append(range(first, position))
            first, stopped = position, False
        # In the contest's files, the quote that closes one line's sentence opens the next line.
        if closes and first == position:
            first += 1
        stopped |= is_stop
    found.append(range(first, len(text.words)))
    return [words for words in found if any(is_answerable(text.keys[p]) for p in words)]


def offsets(text: Text, words: range) -> tuple[int, int]:
    return text.words[words[0]].start, text.words[words[-1]].end
