"""The encoder's arrays for training files: cached in shards, so that the work resumes.

Shards that the disk cannot hold are encoded again whenever a question is needed, to the same
arrays.
"""

import hashlib
import shutil
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

from cmrc.model.recurrent.bert_features.encoder import Encoder
from cmrc.preprocess.features.labelled import LabelledFile
from cmrc.support.arrays import Arrays, EncodedFile, write_encoded
from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.processes import map_in_order
from cmrc.support.progress import progress, say

_SHARD = 250  # questions
_SPARE_BYTES = 2 * 2**30  # left free for checkpoints and the model folder
# Raise this when `Encoder.encode` changes.
_VERSION = 1


class _Shards:
    def __init__(self, file: LabelledFile, encoder: Encoder, blanks_per_pass: int) -> None:
        self._file, self._encoder, self._blanks = file, encoder, blanks_per_pass
        name = f"{file.key}-{encoder.folder.name}-{blanks_per_pass}-{_VERSION}"
        name += "" if encoder.precision == "int8" else f"-{encoder.precision}"
        self._all: Sequence[int] = range(len(file.all_qids))
        # Held-out questions are scattered, and would each cost a whole shard of the file.
        if blanks_per_pass == 1 and len(file.kept) < len(self._all):
            self._all = file.kept
            name += f"-{hashlib.sha256(str(file.kept).encode()).hexdigest()[:16]}"
        self._folder = cache_folder() / "states" / name
        self._stored: dict[int, Path] = {}
        self._streamed: dict[int, list[int]] = {}  # for each question, all those in its pass

    def _indices(self, number: int) -> Sequence[int]:
        return self._all[number * _SHARD : (number + 1) * _SHARD]

    def _passes(self, number: int) -> list[list[int]]:
        indices = self._indices(number)
        groups = self._encoder.share_passes([self._file.instance(i) for i in indices], self._blanks)
        return [[indices[member] for member in group] for group in groups]

    def _encode(self, group: list[int]) -> list[Arrays]:
        return self._encoder.encode_instances([self._file.instance(index) for index in group])

    def _fits(self, number: int) -> bool:
        config = self._encoder.config
        words = sum(len(self._file.instance(index).keys) for index in self._indices(number))
        free = shutil.disk_usage(cache_folder()).free
        return words * (config.width + config.word_features) < free - _SPARE_BYTES

    def fill(self) -> None:
        numbers = sorted({bisect_left(self._all, index) // _SHARD for index in self._file.kept})
        self._stored = {number: self._folder / str(number) for number in numbers}
        missing = [number for number in numbers if not is_built(self._stored[number])]
        total, name = sum(len(self._indices(n)) for n in missing), self._file.source.questions.name
        with progress(f"encoding {name}", total) as bar:
            for number in missing:
                groups = self._passes(number)
                if not self._fits(number):
                    del self._stored[number]
                    self._streamed.update({index: group for group in groups for index in group})
                    continue
                encoded: dict[int, Arrays] = {}
                for group, arrays in zip(groups, map_in_order(self._encode, groups), strict=True):
                    encoded.update(zip(group, arrays, strict=True))
                    bar.update(len(group))
                with building(self._stored[number]) as partial:
                    write_encoded(partial, (encoded[index] for index in self._indices(number)))
        if self._streamed:
            say(
                f"{cache_folder()} has no room for {len(self._streamed):,} questions of {name}, so "
                "they are encoded again in each epoch. CMRC_CACHE can name a larger disk."
            )

    def __call__(self, index: int) -> Arrays:
        if group := self._streamed.get(index):
            return self._encode(group)[group.index(index)]
        # Opened each time: 300,000 questions have more files than a process may keep open.
        number, row = divmod(bisect_left(self._all, index), _SHARD)
        shard = EncodedFile(self._stored[number])
        return {name: rows.copy() for name, rows in shard[row].items()}


def add_encoder_arrays(file: LabelledFile, encoder: Encoder, blanks_per_pass: int) -> None:
    shards = _Shards(file, encoder, blanks_per_pass)
    shards.fill()
    file.extra = shards
