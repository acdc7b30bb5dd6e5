"""The frozen encoder's arrays for training files, cached in shards so that the work resumes."""

import itertools
from pathlib import Path

from cmrc._parallel import map_in_order
from cmrc.model._encoder import Encoder
from cmrc.preprocess._cache import EncodedFile, building, cache_folder, write_encoded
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
    total = len(file.all_qids)
    folders = [cache_folder() / "states" / name / str(start) for start in range(0, total, _SHARD)]
    if not all(map(Path.exists, folders)):
        # Their faults were reported when the file was first read.
        examples = file.source.examples(Faults(silent=True))
        usable = (e for e in examples if e.readable and answer_position(e) is not None)
        done = min(_SHARD * sum(map(Path.exists, folders)), total)
        with progress(f"encoding {file.source.questions.name}", total, done=done) as bar:
            for folder in folders:
                shard = list(itertools.islice(usable, _SHARD))
                if not folder.exists():
                    with building(folder) as partial:
                        write_encoded(partial, _encode(shard, encoder, blanks_per_pass))
                    bar.update(len(shard))
    shards = [EncodedFile(folder) for folder in folders]
    file.extra = lambda index: shards[index // _SHARD][index % _SHARD]


def _encode(examples: list[Example], encoder: Encoder, blanks_per_pass: int) -> list[Arrays]:
    groups = list(encoder.share_passes(examples, blanks_per_pass))
    results = map_in_order(encoder.encode, ([examples[i] for i in group] for group in groups))
    encoded = dict(zip(itertools.chain(*groups), itertools.chain(*results), strict=True))
    return [encoded[index] for index in range(len(examples))]
