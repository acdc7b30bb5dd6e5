"""Where in its passage an answer stands, when a file gives no offset or a wrong one."""

import re

from cmrc.preprocess.example import Example, Span, Text

_NEAR = 30  # characters on each side, in which the question's own are looked for


def occurrences(passage: Text, answer: str) -> list[Span]:
    """Everywhere that the passage has this text, or else has it in another script or spacing."""
    if not answer.strip():
        return []
    if exact := [Span(*match.span()) for match in re.finditer(re.escape(answer), passage.source)]:
        return exact
    pattern = r"\s*".join(map(re.escape, "".join(Text(answer).folded.split())))
    matches = re.finditer(pattern, passage.folded) if pattern else ()
    return [Span(*passage.cleaned.to_source(*match.span())) for match in matches]


def distance(one: Span, other: Span) -> tuple[bool, int]:
    """A key that sorts the nearest first. Two that overlap are the farthest."""
    gap = max(one.start - other.end, other.start - one.end)
    return gap < 0, gap


def locate(example: Example, answer: str, start: int | None = None) -> Span | None:
    """The occurrence nearest to `start`, or without one, that which best fits the question."""
    source, question = example.passage.source, example.question.source
    if start is not None and start >= 0:
        if source.startswith(answer, start):
            return Span(start, start + len(answer))
        spans = occurrences(example.passage, answer)
        return min(spans, key=lambda span: abs(span.start - start), default=None)
    pairs = {question[index : index + 2] for index in range(len(question) - 1)}
    cited = [one for text in example.evidences for one in occurrences(example.passage, text)]

    def fit(span: Span) -> tuple[bool, bool, int]:
        before = source[max(span.start - _NEAR, 0) : span.start]
        after = source[span.end : span.end + _NEAR]
        # The 2 of 2012 is not the answer 2.
        is_part = (before[-1:] + answer[0]).isdigit() and bool(before)
        is_part |= (answer[-1] + after[:1]).isdigit() and bool(after)
        is_cited = any(one.start <= span.start < one.end for one in cited)
        return not is_part, is_cited, sum(pair in before or pair in after for pair in pairs)

    return max(occurrences(example.passage, answer), key=fit, default=None)
