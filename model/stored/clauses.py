"""The clauses of a text, of which evidence is made."""

import re
from typing import NamedTuple

from cmrc.preprocess.example import Text
from cmrc.preprocess.text.punctuation import CLOSERS, STOPS, sentence_ends

# On folded text. The marks inside 1,200 and 8:45 and 3.5 end nothing.
_PAUSE = re.compile(r";|(?<!\d)[,:]|[,:](?!\d)")
_CLOSING = f"{STOPS}{CLOSERS} "


class Clause(NamedTuple):
    start: int  # in the source
    end: int
    folded: str
    ends_sentence: bool


def clauses(text: Text) -> list[Clause]:
    """Each has its closing marks, and no space around it."""
    folded = text.folded
    ends = [(match.end(), False) for match in _PAUSE.finditer(folded)]
    ends += [(end, True) for end in sentence_ends(text.cleaned.text)]
    found: list[Clause] = []
    start = 0
    for end, is_stop in [*sorted(ends), (len(folded), True)]:
        end = max(start, end)
        while end < len(folded) and folded[end] in _CLOSING:
            end += 1
        piece = folded[start:end]
        if any(map(str.isalnum, piece)):
            first, last = end - len(piece.lstrip()), start + len(piece.rstrip())
            found.append(Clause(*text.cleaned.to_source(first, last), piece.strip(), is_stop))
        elif found and is_stop:
            found[-1] = found[-1]._replace(ends_sentence=True)
        start = end
    return found
