"""The arrays of labelled questions, made once for training and kept in the cache."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

import numpy as np

from cmrc.preprocess.features.inputs import SIDES, Inputs
from cmrc.preprocess.formats.sources import Source, checksums, made_from, usable_examples
from cmrc.preprocess.query import KINDS, Instance, Query, to_instance
from cmrc.support.arrays import Arrays, EncodedFile, write_encoded
from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import sha256
from cmrc.support.origins import note_origins
from cmrc.support.processes import map_in_chunks, map_in_processes
from cmrc.support.progress import tracked
from cmrc.vocab.lexicon import Lexicon
from cmrc.vocab.vocabulary import OpenVocabulary, Vocabulary

# Raise this when the arrays of a question change, so that old caches are passed over.
_CACHE_VERSION = 6
_WORTH_PROCESSES = 1_000  # questions


class LabelledFile:
    """A file's encoded questions. Word ids are the file's own until `adopt` is called."""

    def __init__(self, source: Source, folder: Path) -> None:
        self.source, self.key = source, folder.name
        self._encoded = EncodedFile(folder)
        # Further arrays for each question, such as an encoder's, by its place in the whole file.
        self.extra: Callable[[int], Arrays] = lambda _: {}
        self._words = Vocabulary.load(folder / "words.json")
        self._ids = np.arange(len(self._words), dtype=np.int32)
        self.record: dict[str, Any] = {
            "file": source.questions.name,
            **json.loads((folder / "record.json").read_text(encoding="utf-8")),
        }
        self.record.update(made_from(source.questions, self.record["sha256"]))
        qids = json.loads((folder / "qids.json").read_text(encoding="utf-8"))
        self.all_qids: list[str] = qids
        self.kept = [i for i, qid in enumerate(qids) if source.only is None or qid in source.only]
        self.record["questions"] = len(self.kept)

    def lengths(self) -> list[int]:
        lengths = self._encoded.lengths("candidates")
        return [lengths[index] for index in self.kept]

    def __len__(self) -> int:
        return len(self.kept)

    def __getitem__(self, index: int) -> Arrays:
        arrays = self._encoded[self.kept[index]] | self.extra(self.kept[index])
        del arrays["instance"]
        for name in ("passage_words", "query_words"):
            arrays[name] = self._ids[arrays[name]]
        return arrays

    def instance(self, index: int) -> Instance:
        """A question as it was read, by its place in the whole file."""
        arrays = self._encoded[index]
        keys, asked = (self._words.spell(arrays[f"{s}_words"].tolist()) for s in SIDES)
        kind, blank, passage_blank, answer = arrays["instance"].tolist()
        query = Query(asked, blank, KINDS[kind], None if passage_blank < 0 else passage_blank)
        return Instance(keys, query, keys[answer])

    def word_counts(self) -> Counter[str]:
        counts = np.zeros(len(self._words), np.int64)
        for name in ("passage_words", "query_words"):
            for rows in self._encoded.blocks(name):
                counts += np.bincount(rows, minlength=len(counts))
        return Counter({word: int(counts[self._words[word]]) for word in self._words.words})

    def adopt(self, vocabulary: Vocabulary) -> None:
        self._ids = np.array(self._words.ids_in(vocabulary), np.int32)


def _encoded(questions: Iterator[Instance], inputs: Inputs, name: str) -> Iterator[Arrays]:
    first = list(islice(questions, _WORTH_PROCESSES))
    ours, theirs = tee(chain(first, questions))
    describe = Inputs(Vocabulary(()), inputs.lexicon).describe
    many = inputs.lexicon is not None and len(first) == _WORTH_PROCESSES
    described = (map_in_processes if many else map_in_chunks)(describe, theirs)
    for question, arrays in tracked(zip(ours, described, strict=True), f"reading {name}"):
        query, answer = question.query, question.keys.index(question.answer or "")
        passage_blank = -1 if query.passage_blank is None else query.passage_blank
        # With the word ids, this is the whole of the question.
        instance = [KINDS.index(query.kind), query.blank, passage_blank, answer]
        yield {
            **inputs.word_ids(question),
            **arrays,
            "answer": arrays["candidates"][[answer]] - 1,
            "instance": np.array(instance, np.int32),
        }


def _encode(source: Source, lexicon: Lexicon | None, folder: Path) -> None:
    vocabulary, faults = OpenVocabulary(), Faults(source.strict)
    qids: list[str] = []
    left_out: list[str] = []
    questions = map(to_instance, usable_examples(source, faults, qids, left_out))
    with building(folder) as partial:
        write_encoded(
            partial, _encoded(questions, Inputs(vocabulary, lexicon), source.questions.name)
        )
        if not qids:
            raise InputError(
                f"{source.questions}:1: no question has an answer that is a word of its passage. "
                "Pass the matching answer file."
            )
        record = {**checksums(source), "left_out": len(left_out), "faults": faults.count}
        (partial / "words.json").write_bytes(vocabulary.to_bytes())
        (partial / "qids.json").write_text(json.dumps(qids), encoding="utf-8")
        (partial / "record.json").write_text(json.dumps(record), encoding="utf-8")


def load_labelled(sources: Sequence[Source], inputs: Inputs) -> list[LabelledFile]:
    """Encode the files that the cache lacks."""
    folders = {}
    lexicon = sha256(inputs.lexicon.path) if inputs.lexicon else None
    for source in sources:
        key = [_CACHE_VERSION, checksums(source), source.encoding, source.strict, lexicon]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
        folders[source] = cache_folder() / "questions" / name
        note_origins(name, filter(None, [source.questions, source.answers]))
        if not is_built(folders[source]):
            _encode(source, inputs.lexicon, folders[source])
    return [LabelledFile(source, folders[source]) for source in sources]
