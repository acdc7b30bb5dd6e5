"""`cmrc verify`: claims from the command line or from a file."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from cmrc.inference.loading import able_systems, load_system
from cmrc.preprocess.example import LABELS, Task
from cmrc.preprocess.formats.fever import Claim, prediction_line, read_claims
from cmrc.support.errors import Faults, InputError, counted, printable
from cmrc.support.files import STANDARD, write_atomically
from cmrc.support.outputs import check_replaceable, every_object
from cmrc.support.processes import map_in_order
from cmrc.support.progress import say, tracked
from cmrc.verdict import Verdict
from cmrc.verification.documents import from_record
from cmrc.verification.index import index_in_memory
from cmrc.verification.judging import UNDECIDED, check_claim, judge, why_unreadable
from cmrc.verification.pages import with_pages
from cmrc.verification.sources import index_of

_PREDICTION = {"id", "predicted_label", "predicted_evidence"}


def _show(verdict: Verdict) -> list[str]:
    evidence = [
        f"{one.document}, {f'page {one.page}, ' if one.page else ''}"
        f"sentence {one.sentence} [{one.start}:{one.end}] " + " ".join(one.text.splitlines())
        for one in verdict.evidence
    ]
    return [
        f"label:    {verdict.label} ({verdict.probability:.1%})",
        *(f"evidence: {line}" for line in evidence or ["none: no sentence decides it"]),
    ]


def verify(
    claims: Sequence[str],
    documents: Sequence[str],
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    as_json: bool = False,
    strict: bool = False,
) -> None:
    """Print the verdict on each claim in turn, once all have been checked."""
    several = len(claims) > 1
    for number, claim in enumerate(claims, 1):
        try:
            check_claim(claim)
        except InputError as error:
            raise InputError(f"--claim {number}: {error}" if several else str(error)) from None
    faults = Faults(strict)
    names, index = able_systems(systems, Task.CLAIMS), index_of(documents, encoding, faults)
    system = load_system(names, encoder_folder).system
    verdicts = map_in_order(lambda one: with_pages(judge(system, index, one), index), claims)
    for number, verdict in enumerate(verdicts):
        lines = [json.dumps(asdict(verdict), ensure_ascii=False)] if as_json else _show(verdict)
        if several and not as_json:
            lines = [*([""] if number else []), f"claim:    {claims[number]}", *lines]
        print("\n".join(map(printable, lines)), flush=True)
    if faults.count:
        say(f"checked {counted(len(claims), 'claim')}.{faults.summary()}")


def _is_predictions(path: Path) -> bool:
    return every_object(path, lambda row: set(row) == _PREDICTION)


def verify_file(
    path: Path,
    out: Path,
    documents: Sequence[str],
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    strict: bool = False,
    force: bool = False,
) -> None:
    """With no documents, each claim's only document is the text that it gives as `evidence`."""
    folders = set(map(str, Path(os.path.realpath(out)).parents)) if out != STANDARD else set()
    is_among_documents = any(os.path.realpath(name) in folders for name in documents)
    inputs = [path, *map(Path, documents), *([out] if is_among_documents else [])]
    kind = "an earlier file of predictions"
    check_replaceable(out, inputs, kind=kind, is_own=_is_predictions, force=force)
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
            record = {"id": claim.id, "title": " ", "text": claim.premise}  # its id is no title
            own[claim.place] = from_record(record, claim.place)
    names, shared = (
        able_systems(systems, Task.CLAIMS),
        index_of(documents, encoding, faults) if documents else None,
    )
    system = load_system(names, encoder_folder).system
    for claim in claims:
        if not why_unreadable(claim.text) and (problem := why_unreadable(claim.text, system)):
            faults.report(claim.place, problem)

    def verdict_on(claim: Claim) -> Verdict:
        if why_unreadable(claim.text, system):
            return UNDECIDED
        return judge(system, shared or index_in_memory([own[claim.place]]), claim.text)

    labels: Counter[str] = Counter()
    lines = []
    verdicts = zip(claims, map_in_order(verdict_on, claims), strict=True)
    for claim, verdict in tracked(verdicts, "verifying", len(claims), "claims"):
        evidence = [(one.document, one.sentence) for one in verdict.evidence]
        lines.append(prediction_line(claim.id, verdict.label, evidence))
        labels[verdict.label] += 1
    with write_atomically(out) as stream:
        stream.writelines(lines)
    counts = ", ".join(f"{labels[label]:,} {label}" for label in LABELS)
    say(f"checked {counted(len(claims), 'claim')}: {counts}.{faults.summary()}")
