"""One claim, from its text to its verdict."""

from cmrc.inference.system import System
from cmrc.preprocess.example import Example, Task, Text
from cmrc.preprocess.formats.fever import NOT_ENOUGH_INFO
from cmrc.support.errors import InputError, Problem
from cmrc.support.files import has_surrogate
from cmrc.verdict import Citation, Verdict
from cmrc.verification.index import Index
from cmrc.verification.premise import to_example
from cmrc.verification.search_terms import normalised
from cmrc.verification.selection import select

_MOST_CLAIM_BYTES = 1_000
UNDECIDED = Verdict(NOT_ENOUGH_INFO, 1.0, ())


def why_unreadable(claim: str, system: System | None = None) -> str | None:
    if len(claim.encode(errors="replace")) > _MOST_CLAIM_BYTES:
        return Problem(
            f"the claim is over {_MOST_CLAIM_BYTES:,} characters long, counting a Chinese one as "
            "three. Check a part of it.",
            "long_claim",
            most=_MOST_CLAIM_BYTES // 3,
        )
    if has_surrogate(claim):
        return Problem(
            "the claim holds bytes that are not text. Give it in UTF-8.", "broken_character"
        )
    if not any(map(str.isalnum, normalised(claim))):
        return Problem("the claim has no words. Give a statement to check.", "empty_claim")
    asked = Example("", Text("。"), Text(claim), task=Task.CLAIMS)
    return system.why_unreadable(asked) if system else None


def check_claim(claim: str) -> None:
    if not isinstance(claim, str):
        raise TypeError(f"the claim is of type {type(claim).__name__}. Pass a str.")
    if problem := why_unreadable(claim):
        raise InputError(problem)


def judge(system: System, index: Index, claim: str) -> Verdict:
    if problem := why_unreadable(claim, system):
        raise InputError(problem)
    if not (chosen := select(index, claim)):
        return UNDECIDED
    found = system.answer(example := to_example(chosen, claim))
    best = found.ranked()[0]
    cited = (chosen[example.sentences.index(span)] for span in found.evidence(best))
    evidence = (
        Citation(document, number, start, start + len(text), text)
        for document, _, (number, start, text) in cited
    )
    return Verdict(best.text, float(best.probability), tuple(evidence))
