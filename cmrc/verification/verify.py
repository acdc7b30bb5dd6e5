"""`cmrc verify`: claims from the command line or from a file."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.formats.fever import Claim, prediction_line, read_claims
from cmrc.support.errors import Faults, InputError, counted, printable
from cmrc.support.files import check_output, write_atomically
from cmrc.support.processes import map_in_order
from cmrc.support.progress import progress, say
from cmrc.verdict import Verdict
from cmrc.verification.documents import from_record
from cmrc.verification.index import index_in_memory
from cmrc.verification.judging import UNDECIDED, check_claim, judge, load_judge, why_unreadable
from cmrc.verification.sources import index_of


def _show(verdict: Verdict) -> list[str]:
    evidence = [
        f"{one.document}, sentence {one.sentence} [{one.start}:{one.end}] "
        + " ".join(one.text.splitlines())
        for one in verdict.evidence
    ]
    return [
        f"label:    {verdict.label} ({verdict.probability:.1%})",
        *(f"evidence: {line}" for line in evidence or ["none: no document has the claim's words"]),
    ]


def verify(
    claims: Sequence[str],
    documents: Sequence[str],
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    as_json: bool = False,
) -> None:
    """Print the verdict on each claim in turn, once all have been checked."""
    several = len(claims) > 1
    for number, claim in enumerate(claims, 1):
        try:
            check_claim(claim)
        except InputError as error:
            raise InputError(f"--claim {number}: {error}" if several else str(error)) from None
    index = index_of(documents, encoding)
    system = load_judge(systems, encoder_folder)
    for number, verdict in enumerate(map_in_order(lambda one: judge(system, index, one), claims)):
        lines = [json.dumps(asdict(verdict), ensure_ascii=False)] if as_json else _show(verdict)
        if several and not as_json:
            lines = [*([""] if number else []), f"claim:    {claims[number]}", *lines]
        print("\n".join(map(printable, lines)), flush=True)


def verify_file(
    path: Path,
    out: Path,
    documents: Sequence[str],
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    strict: bool = False,
) -> None:
    """With no documents, each claim's only document is the text that it gives as `evidence`."""
    check_output(out, [path, *map(Path, documents)])
    claims, faults = read_claims(path, encoding), Faults(strict)
    own = {}
    for claim in claims:
        if problem := why_unreadable(claim.text):
            faults.report(claim.place, problem)
        if not documents:
            if claim.premise is None:
                raise InputError(
                    f"{claim.place}: there is nothing to check this claim against. "
                    "Name files or folders with --documents."
                )
            record = {"id": claim.id, "title": " ", "text": claim.premise}
            own[claim.id] = from_record(record, claim.place)
    shared = index_of(documents, encoding) if documents else None
    system = load_judge(systems, encoder_folder)

    def verdict_on(claim: Claim) -> Verdict:
        if why_unreadable(claim.text):
            return UNDECIDED
        return judge(system, shared or index_in_memory([own[claim.id]]), claim.text)

    labels: Counter[str] = Counter()
    lines = []
    with progress("verifying", len(claims), "claims") as bar:
        for claim, verdict in zip(claims, map_in_order(verdict_on, claims), strict=True):
            evidence = [(one.document, one.sentence) for one in verdict.evidence]
            lines.append(prediction_line(claim.id, verdict.label, evidence))
            labels[verdict.label] += 1
            bar.update()
    with write_atomically(out) as stream:
        stream.writelines(lines)
    counts = ", ".join(f"{labels[label]:,} {label}" for label in LABELS)
    say(f"checked {counted(len(claims), 'claim')}: {counts}.{faults.summary()}")
