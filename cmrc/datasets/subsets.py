"""Our `tune` and `report` parts of the official validation files."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from cmrc.datasets.writing import drafted
from cmrc.preprocess.formats.doc_query import labelled_paths, read_questions, read_reference
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import check_output
from cmrc.support.progress import say

TRACKS = ("cloze", "user")
PARTS = ("tune", "report")
_FOLDER = files("cmrc.datasets") / "splits"


def ids(track: str, part: str) -> list[str]:
    return (_FOLDER / f"{track}.{part}.ids").read_text(encoding="utf-8").split()


def digest(reference: Mapping[str, str], qids: list[str]) -> str:
    lines = "".join(f"{qid} ||| {reference.get(qid)}\n" for qid in qids)
    return hashlib.sha256(lines.encode()).hexdigest()


def _known_digests() -> dict[str, str]:
    known: dict[str, str] = json.loads((_FOLDER / "answers.sha256.json").read_bytes())
    return known


def _track_of(reference: Mapping[str, str], path: Path) -> str:
    """Both tracks number their ids from 0, so only the answers tell them apart."""
    known = _known_digests()
    for track in TRACKS:
        if any(digest(reference, ids(track, part)) == known[f"{track}.{part}"] for part in PARTS):
            return track
    raise InputError(
        f"{path}:1: these are not the official validation answers, which our subsets divide. "
        "Name cloze.valid.answer or user.valid.answer."
    )


def select(reference: Mapping[str, str], subset: str, path: Path) -> dict[str, str]:
    """Keep the `report` questions, or as `unseen` all that are not in `tune`."""
    track = _track_of(reference, path)
    wanted = (
        set(ids(track, "report")) if subset == "report" else reference.keys() - ids(track, "tune")
    )
    kept = {qid: answer for qid, answer in reference.items() if qid in wanted}
    if not kept:
        raise InputError(f"{path}:1: has only tune questions. Name {track}.valid.answer.")
    return kept


def split(validation: Path, out: Path, force: bool = False) -> None:
    """`cmrc data split`: write TRACK.PART.doc_query and .answer from the official files."""
    parts = {}
    for track in TRACKS:
        question_path, answer_path = labelled_paths(validation / f"{track}.valid")
        reference = read_reference(answer_path, Faults())
        if _track_of(reference, answer_path) != track:
            raise InputError(f"{answer_path}:1: is the other track's file. Fetch it again.")
        examples = {example.qid: example for example in read_questions(question_path, Faults())}
        for part in PARTS:
            qids = ids(track, part)
            if lost := [qid for qid in qids if qid not in examples or qid not in reference]:
                raise InputError(
                    f"{question_path}:1: {lost[0]} is missing. Fetch both files again."
                )
            parts[f"{track}.{part}"] = [replace(examples[q], answer=reference[q]) for q in qids]
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be made ({error.strerror}). Name another.") from None
    with ExitStack() as stack:  # so that a refusal of any file leaves them all
        for name, chosen in parts.items():
            for path in labelled_paths(out / name):
                check_output(path)
            stack.enter_context(drafted(out / name, chosen, force))
    say(f"wrote {', '.join(parts)} to {out}.")
