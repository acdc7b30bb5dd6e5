"""What the reader is given, in training as in use: the selected sentences and the claim."""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise, starmap

from cmrc.preprocess.example import Example, Span, Task, Text
from cmrc.preprocess.formats.fever import unescaped
from cmrc.verification.matching import Matcher
from cmrc.verification.search_terms import normalised, terms
from cmrc.verification.selection import Selected, readable

_CHINESE_STOP = re.compile("[。！？][”’」』）]*$")


def premise(chosen: Sequence[Selected], claim: str) -> list[str]:
    """Each sentence as it is read, with what parts it from the one before.

    A document has a line. Its title goes first if it names what the sentences omit.
    """
    parts: list[str] = []
    for (_, title), group in groupby(chosen, lambda one: (one.document, one.title)):
        sentences = (readable(one.sentence) for one in group)
        line = [s if _CHINESE_STOP.search(s) else f"{s} " for s in sentences]
        line[-1] = line[-1].rstrip()
        mentioned = Matcher(terms(normalised(f"{claim}\n{''.join(parts)}")))
        if (mentioned.title(title) > mentioned.whole("".join(line))).any():
            line[0] = f"{title}: {line[0]}"
        line[0] = f"\n{line[0]}" if parts else line[0]
        parts += map(unescaped, line)
    return parts


def to_example(chosen: Sequence[Selected], claim: str) -> Example:
    """Its `sentences` are the chosen ones, in their order."""
    parts = premise(chosen, claim)
    spans = tuple(starmap(Span, pairwise(accumulate(map(len, parts), initial=0))))
    return Example("", Text("".join(parts)), Text(claim), task=Task.CLAIMS, sentences=spans)
