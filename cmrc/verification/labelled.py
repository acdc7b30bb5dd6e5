"""Labelled claims in FEVER's layout, and their documents, as examples to train on."""

import hashlib
import json
import os
import reprlib
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.fever import MOST_EVIDENCE, NOT_ENOUGH_INFO, Claim, read_claims
from cmrc.preprocess.formats.sources import sources_path
from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import sha256
from cmrc.support.origins import note_origins
from cmrc.verification.documents import list_files
from cmrc.verification.index import Index, Selected
from cmrc.verification.judging import why_unreadable
from cmrc.verification.premise import to_example
from cmrc.verification.selection import select
from cmrc.verification.sources import index_of

_PAIRS = "pairs.jsonl"


def _find(index: Index, page: str, number: int) -> Selected | None:
    spellings = page, *(unicodedata.normalize(form, page) for form in ("NFC", "NFD"))
    passages = next(filter(None, map(index.passages, spellings)), [])
    found = (Selected(p.document, p.context, s) for p in passages for s in p.sentences)
    return next((one for one in found if one.sentence.number == number), None)


def _gold(index: Index, claim: Claim) -> list[Selected]:
    """Its smallest group that the documents hold."""
    for group in sorted(claim.groups, key=len):
        found = [one for ids in sorted(group) if (one := _find(index, *ids))]
        if len(found) == len(group):
            return found
    if not claim.groups:
        raise InputError(f'is {claim.label}, but has no "evidence". List its sentences.')
    raise InputError(
        f"has evidence that the documents lack, among {reprlib.repr(sorted(claim.groups[0]))}. "
        "Name the matching documents."
    )


def _sentences(index: Index, claim: Claim) -> list[Selected]:
    """Selected sentences fill up the gold ones, or else their number would give the label away."""
    selected = select(index, claim.text)
    if claim.label == NOT_ENOUGH_INFO:
        return selected
    gold = _gold(index, claim)
    room = max(min(len(selected), MOST_EVIDENCE) - len(gold), 0)
    chosen = gold + [one for one in selected if one not in gold][:room]
    documents = [one.document for one in [*selected, *gold]]
    return sorted(chosen, key=lambda one: (documents.index(one.document), one.sentence))


def labelled_examples(
    path: Path, documents: Sequence[Path], faults: Faults, encoding: str | None = None
) -> Iterator[Example]:
    """Each has its label as `answer`, and a passage like those that `cmrc verify` gives a reader.

    A faulty claim is reported and left out. So, silently, is one of NOT ENOUGH INFO for which
    nothing is retrieved, since no reader would be asked about it.
    """
    claims = read_claims(path, encoding, labelled=True)
    index = index_of(documents, encoding, faults)
    for claim in claims:
        if problem := why_unreadable(claim.text):
            faults.report(claim.place, problem)
            continue
        try:
            chosen = _sentences(index, claim)
        except InputError as error:
            faults.report(claim.place, f"claim {claim.id} {error}")
            continue
        if chosen:
            example = to_example(chosen, claim.text)
            gold = [] if claim.label == NOT_ENOUGH_INFO else _gold(index, claim)
            spans = (example.sentences[chosen.index(one)] for one in gold)
            texts = tuple(example.passage.source[start:end].strip() for start, end in spans)
            yield replace(
                example, qid=str(claim.id), place=claim.place, answer=claim.label, evidences=texts
            )


def _checksum(path: Path) -> str:
    """Of a folder, that of its files' checksums."""
    if not path.is_dir():
        return sha256(path)
    files = sorted(file for file in path.rglob("*") if file.is_file() and os.access(file, os.R_OK))
    return hashlib.sha256("".join(map(sha256, files)).encode()).hexdigest()


def as_pairs(path: Path, documents: Sequence[Path], encoding: str | None, strict: bool) -> Path:
    """Write those examples into the cache, as claims that carry their own evidence."""
    rows = (
        {"id": e.qid, "context": e.passage.source, "claim": e.question.source}
        | {"label": e.answer, "evidences": e.evidences}
        for e in labelled_examples(path, documents, Faults(strict), encoding)
    )
    content = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows).encode()
    # So that the model's record, and a bundle, name the user's own files.
    made = {"from": {one.absolute().name: _checksum(one) for one in (path, *documents)}}
    note = json.dumps({"sha256": hashlib.sha256(content).hexdigest(), "made": made}).encode()
    folder = cache_folder() / "questions" / hashlib.sha256(note).hexdigest()[:32]
    note_origins(folder.name, [path, *(f.path for f in list_files(documents, Faults(silent=True)))])
    if not is_built(folder):
        with building(folder) as partial:
            (partial / _PAIRS).write_bytes(content)
            sources_path(partial / _PAIRS).write_bytes(note)
    return folder / _PAIRS
