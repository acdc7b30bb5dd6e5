"""What the reader is given, in training as in use: the selected sentences and the claim."""

import re
from collections.abc import Sequence
from itertools import groupby

from cmrc.preprocess.example import Example, Task, Text
from cmrc.preprocess.formats.fever import unescaped
from cmrc.verification.matching import Matcher
from cmrc.verification.search_terms import normalised, terms
from cmrc.verification.selection import Selected, readable

_CHINESE_STOP = re.compile("[。！？][”’」』）]*$")


def premise(chosen: Sequence[Selected], claim: str) -> str:
    """A line for each document. Its title goes first if it names what the sentences omit."""
    lines: list[str] = []
    for (_, title), group in groupby(chosen, lambda one: (one.document, one.title)):
        sentences = (readable(one.sentence) for one in group)
        text = "".join(s if _CHINESE_STOP.search(s) else f"{s} " for s in sentences).rstrip()
        mentioned = Matcher(terms(normalised("\n".join([claim, *lines]))))
        is_needed = (mentioned.title(title) > mentioned.whole(text)).any()
        lines.append(unescaped(f"{title}: {text}" if is_needed else text))
    return "\n".join(lines)


def to_example(chosen: Sequence[Selected], claim: str) -> Example:
    return Example("", Text(premise(chosen, claim)), Text(claim), task=Task.CLAIMS)
