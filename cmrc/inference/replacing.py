"""What `cmrc predict` may replace, and the copy that it keeps of what may be reference answers."""

import glob
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields
from itertools import count
from pathlib import Path

from cmrc.answer import Answer
from cmrc.preprocess.formats.layouts.detect import holds_questions
from cmrc.preprocess.formats.predictions import is_own_table
from cmrc.support.errors import InputError, warn
from cmrc.support.files import MOST_DOCUMENT_CHARACTERS, check_output, sha256, write_atomically
from cmrc.support.outputs import (
    check_replaceable,
    every_line,
    every_object,
    has_content,
    starts_with,
)

_ANSWER_LINE = re.compile(r"(?!\d+\.? )[^|]+ \|\|\| (?!.* \|\|\| ).*")
_DETAILS = frozenset(["qid", *(field.name for field in fields(Answer))])
_COPY = re.compile(r".*\.answer\.bak\d*", re.DOTALL)


def _is_details(path: Path) -> bool:
    return every_object(path, lambda row: {"qid", "answer", "probability"} <= set(row) <= _DETAILS)


def _is_answer(value: object) -> bool:
    return isinstance(value, str) or (
        isinstance(value, dict) and set(value) == {"answer", "evidence"}
    )


def _is_answer_file(path: Path) -> bool:
    """In any of the layouts that `predict` writes."""
    if is_own_table(path):
        return True
    if not starts_with(path, b"{"):
        return not _COPY.fullmatch(path.resolve().name) and every_line(path, _ANSWER_LINE.fullmatch)
    with suppress(ValueError):
        if _is_details(path):
            return True
    with path.open(encoding="utf-8") as text:
        answers = json.loads(text.read(MOST_DOCUMENT_CHARACTERS))
    # One line of JSON Lines, such as a document, is an object of strings too.
    return "id" not in answers and all(map(_is_answer, answers.values()))


def _is_twin(output: Path, questions: Path) -> bool:
    """Tell NAME.answer beside these questions as NAME.*, or beside any NAME.doc_query."""
    for path in (output, output.resolve()):
        if path.suffix == ".answer":
            is_beside = path.parent.resolve() == questions.parent.resolve()
            if is_beside and f"{questions.name}.".startswith(f"{path.stem}."):
                return True
            if any(path.parent.glob(f"{glob.escape(path.stem)}.doc_query*")):
                return True
    return False


def check_outputs(
    questions: Path, output: Path, details: Path | None, encoding: str | None, force: bool
) -> None:
    def check(path: Path, kind: str, is_own: Callable[[Path], bool]) -> None:
        check_output(path, [questions])
        if not force and has_content(path) and _holds_questions(path, encoding):
            raise InputError(
                f"{path}:1: holds questions, and is not overwritten. Name the question file "
                "first and then the answer file to write, or pass --force."
            )
        check_replaceable(path, kind=kind, is_own=is_own, force=force)

    if details and os.path.realpath(details) == os.path.realpath(output):
        raise InputError(f"{details}: is also the answer file. Name another file for --details.")
    check(output, "an earlier answer file", lambda p: _is_twin(p, questions) or _is_answer_file(p))
    if details:
        check(details, "an earlier --details file", _is_details)


def _holds_questions(path: Path, encoding: str | None) -> bool:
    with suppress(InputError):  # such as a damaged archive, which is no output of ours either
        return holds_questions(path, encoding)
    return False


def write_answers(output: Path, content: Iterable[bytes], questions: Path) -> str:
    """Return a sentence for the last line if the file that was there has been kept, or nothing.

    Reference answers cannot be told from an earlier run's, except by where they lie.
    """
    digest = hashlib.sha256()
    with write_atomically(output) as stream:
        for chunk in content:
            digest.update(chunk)
            stream.write(chunk)
        if not (has_content(output) and _is_twin(output, questions)):
            return ""
        if (old := sha256(output)) == digest.hexdigest():
            return ""
        copy = _keep(output, old)
    warn(f"{output}: may have held the right answers. Score against its copy, and not this file.")
    return f" The earlier {output.name} is kept as {copy}."


def _keep(path: Path, checksum: str) -> Path:
    """Copy it to NAME.bak, or NAME.bak2 and so on, unless one of those holds it already."""
    path = path.resolve() if path.is_symlink() else path
    numbers = count(2)
    copy = Path(f"{path}.bak")
    while not (copy.is_file() and sha256(copy) == checksum):
        try:
            copy.touch(0o600, exist_ok=False)  # so that two runs cannot take one name
        except FileExistsError:
            copy = Path(f"{path}.bak{next(numbers)}")
            continue
        try:
            with path.open("rb") as old, write_atomically(copy) as stream:
                shutil.copyfileobj(old, stream)
        except BaseException:
            copy.unlink()
            raise
        with suppress(OSError):  # some disks have no modes
            shutil.copystat(path, copy)
        break
    return copy
