"""`cmrc data perturb` on labelled texts: irrelevant context, with every offset moved to match."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.extraction import Extraction
from cmrc.preprocess.formats.extraction import as_offset, read_labelled
from cmrc.preprocess.synthesis.distract import Distractor
from cmrc.preprocess.text.sentences import split_sentences
from cmrc.support.files import write_atomically
from cmrc.support.outputs import check_replaceable, every_object
from cmrc.support.progress import say

_MARK = "perturbed"  # a key of each line that we write


def _unlabelled(text: Extraction) -> Iterator[str]:
    """Any other sentence would bring items that the reference does not list."""
    mentions = {mention.text for mention in text.mentions()}
    for start, end in split_sentences(text.text):
        if not any(mention in text.text[start:end] for mention in mentions):
            yield text.text[start:end]


def _moved(value: Any, by: int) -> Any:
    if isinstance(value, list):
        return [_moved(one, by) for one in value]
    if not isinstance(value, dict):
        return value
    offsets = {key: as_offset(value.get(key)) for key in ("start", "end")}
    inner = {key: _moved(one, by) for key, one in value.items()}
    return inner | {key: one + by for key, one in offsets.items() if type(one) is int}


def perturb_texts(
    path: Path, prefix: Path, sentences: int, seed: int, encoding: str | None, force: bool
) -> None:
    out = prefix.with_name(f"{prefix.name.removesuffix('.jsonl')}.jsonl")
    check_replaceable(
        out,
        [path],
        kind="a file of perturbed texts",
        is_own=lambda old: every_object(old, lambda row: _MARK in row),
        force=force,
    )
    labelled = list(read_labelled(path, encoding))
    pool = [Text("\n".join(_unlabelled(text))) for text, _ in labelled]
    distractor = Distractor(pool, range(len(pool)))
    with write_atomically(out) as stream:
        for number, (text, record) in enumerate(labelled):
            # As the words of a question, what is to be found stays out of the added sentences.
            sought = Text(" ".join(mention.text for mention in text.mentions()))
            example = Example(text.id, Text(text.text), sought)
            generator = random.Random(f"{seed} {text.id}")
            chosen = distractor.choose(example, number, sentences, generator)
            before, after = ("".join("".join(side).split()) for side in (chosen[::2], chosen[1::2]))
            lists = {key: value for key, value in record.items() if isinstance(value, list)}
            changed = {"text": f"{before}\n{text.text}\n{after}", _MARK: "distract"}
            line = json.dumps(record | _moved(lists, len(before) + 1) | changed, ensure_ascii=False)
            stream.write(f"{line}\n".encode(errors="backslashreplace"))
    say(f"wrote {out}, with irrelevant sentences around each of {len(labelled):,} texts.")
