"""What the reader is given, in training as in use: the selected sentences and the claim."""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise, starmap

from cmrc.preprocess.example import Example, Span, Task, Text
from cmrc.preprocess.formats.fever import unescaped
from cmrc.verification.index import Selected
from cmrc.verification.matching import Matcher
from cmrc.verification.search_terms import normalised, terms
from cmrc.verification.sections import Context, Sentence
from cmrc.verification.selection import readable

_CHINESE_STOP = re.compile("[。！？][”’」』）]*$")


def _line(context: Context, sentences: Sequence[Sentence]) -> list[str]:
    texts = list(map(readable, sentences))
    if not context.is_table:
        return [*(s if _CHINESE_STOP.search(s) else f"{s} " for s in texts[:-1]), texts[-1]]
    if context.header and context.header.number != sentences[0].number:
        texts[0] = f"{context.header.text}\n{texts[0]}"
    return [texts[0], *(f"\n{text}" for text in texts[1:])]


def premise(chosen: Sequence[Selected], claim: str) -> list[str]:
    """Each sentence as it is read, with what parts it from the one before.

    A section has a line, which its headings open. The document's title goes before them if it
    names what the rest omits. A table's rows have a line each, below its header.
    """
    parts: list[str] = []
    for (_, context), group in groupby(chosen, lambda one: (one.document, one.context)):
        sentences = [one.sentence for one in group]
        line = _line(context, sentences)
        numbers = {sentence.number for sentence in sentences}
        names = [one.text for one in context.headings if one.number not in numbers]
        mentioned = Matcher(terms(normalised(f"{claim}\n{''.join(parts)}")))
        if (mentioned.title(context.title) > mentioned.whole("\n".join([*names, *line]))).any():
            names.insert(0, context.title)
        if names:
            line[0] = f"{' '.join(names)}: {line[0]}"
        line[0] = f"\n{line[0]}" if parts else line[0]
        parts += map(unescaped, line)
    return parts


def to_example(chosen: Sequence[Selected], claim: str) -> Example:
    """Its `sentences` are the chosen ones, in their order."""
    parts = premise(chosen, claim)
    spans = tuple(starmap(Span, pairwise(accumulate(map(len, parts), initial=0))))
    return Example("", Text("".join(parts)), Text(claim), task=Task.CLAIMS, sentences=spans)
