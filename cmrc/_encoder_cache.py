"""The frozen encoder's arrays for training files, cached in shards so that the work resumes."""

import itertools
from typing import Any

from cmrc._parallel import map_in_order
from cmrc.model._encoder import Encoder
from cmrc.preprocess._cache import EncodedFile, building, cache_folder, is_built, write_encoded
from cmrc.preprocess._errors import Faults
from cmrc.preprocess._example import Example
from cmrc.preprocess._inputs import Arrays, answer_position
from cmrc.preprocess._labelled import LabelledFile
from cmrc.preprocess._progress import progress

_SHARD = 250  # questions
# Raise this when `Encoder.encode` changes.
_VERSION = 1


def add_encoder_arrays(file: LabelledFile, encoder: Encoder, blanks_per_pass: int) -> None:
    name = f"{file.key}-{encoder.folder.name}-{blanks_per_pass}-{_VERSION}"
    numbers = sorted({index // _SHARD for index in file.kept})
    folders = {number: cache_folder() / "states" / name / str(number) for number in numbers}
    if missing := [number for number, folder in folders.items() if not is_built(folder)]:
        # Their faults were reported when the file was first read.
        examples = file.source.examples(Faults(silent=True))
        usable = (e for e in examples if e.readable and answer_position(e) is not None)
        total = sum(min(_SHARD, len(file.all_qids) - _SHARD * number) for number in missing)
        with progress(f"encoding {file.source.questions.name}", total) as bar:
            for number in range(missing[-1] + 1):
                shard = list(itertools.islice(usable, _SHARD))
                if number in missing:
                    with building(folders[number]) as partial:
                        write_encoded(partial, _encode(shard, encoder, blanks_per_pass, bar))
    shards = {number: EncodedFile(folder) for number, folder in folders.items()}
    file.extra = lambda index: shards[index // _SHARD][index % _SHARD]


def _encode(examples: list[Example], encoder: Encoder, blanks: int, bar: Any) -> list[Arrays]:
    groups = list(encoder.share_passes(examples, blanks))
    results = map_in_order(encoder.encode, ([examples[i] for i in group] for group in groups))
    encoded: dict[int, Arrays] = {}
    for group, arrays in zip(groups, results, strict=True):
        encoded.update(zip(group, arrays, strict=True))
        bar.update(len(group))
    return [encoded[index] for index in range(len(examples))]
