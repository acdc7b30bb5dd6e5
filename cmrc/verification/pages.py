"""The pages on which a verdict's sentences stand."""

from dataclasses import replace

from cmrc.verdict import Verdict
from cmrc.verification.index import Index


def with_pages(verdict: Verdict, index: Index) -> Verdict:
    cited = (replace(one, page=index.page(one.document, one.start)) for one in verdict.evidence)
    return replace(verdict, evidence=tuple(cited))
