"""Write PREFIX.doc_query and PREFIX.answer, and never over a user's own questions or labels.

Those look just like ours. So a file is replaced only if PREFIX.sources.json has its checksum, or if
it already holds what would be written.
"""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import sources_path
from cmrc.support.files import check_output, sha256, write_atomically
from cmrc.support.outputs import check_replaceable

_KIND = "as an earlier run of this command left it"
_CHECKSUMS = ("sha256", "answers_sha256")  # of the two files, in the note


def _read_note(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        if path.is_file() and isinstance(note := json.loads(path.read_bytes()), dict):
            return note if "sha256" in note and set(note) <= {*_CHECKSUMS, "made"} else {}
    return {}


def check_prefix(prefix: Path, inputs: Sequence[Path], force: bool, *, has_note: bool) -> None:
    """Refuse what can be told before the work. `has_note`: every earlier run has left one."""
    paths = labelled_paths(prefix)
    note = sources_path(paths[0])
    for path in paths:
        check_output(path, inputs)
        if has_note and not note.exists():
            check_replaceable(path, kind=_KIND, is_own=lambda _: False, force=force)
    check_replaceable(note, inputs, kind=_KIND, is_own=lambda p: bool(_read_note(p)), force=force)


@contextmanager
def drafted(
    prefix: Path, examples: Iterable[Example], force: bool, own: Sequence[object] = ()
) -> Iterator[list[str]]:
    """Give the two files' checksums once they may be replaced, and replace them at the end.

    `own` are the checksums of an earlier run's files.
    """
    targets = labelled_paths(prefix)
    with tempfile.TemporaryDirectory(".partial", ".cmrc-", targets[0].parent) as scratch:
        write_labelled(Path(scratch, "draft"), examples)
        drafts = labelled_paths(Path(scratch, "draft"))
        checksums = list(map(sha256, drafts))
        known = [*checksums, *own]
        for target in targets:
            check_replaceable(target, kind=_KIND, is_own=lambda p: sha256(p) in known, force=force)
        with ExitStack() as stack:
            for draft, target in zip(drafts, targets, strict=True):
                stream = stack.enter_context(write_atomically(target))
                with draft.open("rb") as content:
                    shutil.copyfileobj(content, stream)
                stream.flush()  # a full disk must show before either file is replaced
            yield checksums


def write_with_note(
    prefix: Path, examples: Iterable[Example], force: bool, made: Mapping[str, Any] | None = None
) -> None:
    """`made` says which stories the questions were made from, for a model's record."""
    path = sources_path(labelled_paths(prefix)[0])
    earlier = _read_note(path)
    is_same_kind = ("made" in earlier) == (made is not None)
    own = [earlier.get(name) for name in _CHECKSUMS if is_same_kind]
    with drafted(prefix, examples, force, own) as checksums, write_atomically(path) as stream:
        note = dict(zip(_CHECKSUMS, checksums, strict=True))
        stream.write(json.dumps(note | ({"made": made} if made else {})).encode())
