"""Keep validation apart from training: hold out some stories, or check the files named."""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cmrc.preprocess.formats.sources import Source
from cmrc.preprocess.text.overlap import StoryIndex
from cmrc.support.errors import Faults, InputError, warn
from cmrc.support.progress import say, tracked

_SHARE = 0.1
_ENOUGH_QUESTIONS = 500
_STRAY_SHARE = 0.01  # of validation questions, which a large training set may repeat by chance

Question = tuple[Source, str]  # with its id


def _passages(sources: Sequence[Source]) -> Iterator[tuple[Question, str]]:
    for source in sources:
        # Faults are reported when the files are loaded.
        for example in source.examples(Faults(source.strict, silent=True)):
            yield (source, example.qid), example.passage.source


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def hold_out(sources: Sequence[Source]) -> tuple[list[Source], list[Source]]:
    """What to train on, and what to validate on. The files alone decide, and not the seed."""
    distinct = list(dict.fromkeys(sources))
    # Only a sample of passages is indexed, so that memory does not grow with the files.
    texts = (text for _, text in tracked(_passages(distinct), "choosing stories to hold out"))
    index = StoryIndex()
    for text in dict.fromkeys(heapq.nsmallest(_ENOUGH_QUESTIONS, texts, key=_checksum)):
        index.add(text)
    qids: dict[Source, set[str]] = {source: set() for source in distinct}
    stories: defaultdict[int, set[Question]] = defaultdict(set)
    for (source, qid), text in tracked(_passages(distinct), "finding their questions"):
        qids[source].add(qid)
        for story in index.matches(text):
            stories[story].add((source, qid))

    total = sum(map(len, qids.values()))
    held: set[Question] = set()
    for story in sorted(stories):
        wanted = len(held) < min(total * _SHARE, _ENOUGH_QUESTIONS)
        if wanted and len(held | stories[story]) <= total * 2 / 3:
            held |= stories[story]
    if not held:
        raise InputError(
            "--train: has too few different stories to hold some out. Name other questions with "
            "--valid, and check that the answer file matches."
        )
    say(f"no --valid, so some stories are held out: {len(held):,} of {total:,} questions.")
    valid = {source: frozenset(qid for owner, qid in held if owner == source) for source in qids}
    kept = {source: frozenset(qids[source] - valid[source]) for source in qids}
    return (
        [replace(source, only=kept[source]) for source in sources if kept[source]],
        [replace(source, only=valid[source]) for source in distinct if valid[source]],
    )


def _questions(sources: Sequence[Source]) -> Iterator[tuple[str, str]]:
    """Each one's place, and what it asks, whatever its id, its spacing and its answer."""
    for source in dict.fromkeys(sources):
        for one in source.examples(Faults(silent=True)):
            if source.only is None or one.qid in source.only:
                texts = one.passage.source, one.question.source, *sorted(one.options)
                yield one.place, "".join("\0".join(texts).split())


def check_apart(train: Sequence[Source], valid: Sequence[Source]) -> None:
    """A score on the training questions would choose the weights that know them by heart."""
    places = {text: place for place, text in tracked(_questions(valid), "reading --valid")}
    trained = (text for _, text in tracked(_questions(train), "comparing --train with --valid"))
    if not (shared := list(dict.fromkeys(text for text in trained if text in places))):
        return
    finding = (
        f"{places[shared[0]]}: this validation question is in --train too, as {len(shared):,} of "
        f"{len(places):,} are."
    )
    if len(shared) > _STRAY_SHARE * len(places):
        raise InputError(f"{finding} Name other questions, or leave --valid out to hold some out.")
    warn(f"{finding} Their score is too high.")
