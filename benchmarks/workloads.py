"""What the benchmarks run in processes of their own: the baselines, and bare training steps.

python -m benchmarks.workloads NAME DOC_QUERY ANSWERS
"""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from cmrc.model.pretrained import settings as pretrained
from cmrc.model.recurrent.dataset import RecurrentDataset
from cmrc.model.recurrent.model import as_recurrent
from cmrc.model.recurrent.settings import DEFAULT_ENCODER, PRESETS
from cmrc.model.runtime.backend import load_keras
from cmrc.model.transformer.source import download
from cmrc.preprocess.candidates import answer_position
from cmrc.preprocess.example import BLANK
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.support.arrays import Arrays
from cmrc.support.cache import cache_folder
from cmrc.support.errors import Faults
from cmrc.support.processes import cores, map_in_order
from cmrc.vocab.vocabulary import Vocabulary

_WARM_UP = 3  # batches, in which Keras traces the model


def _plain_paper(source: Source, count: int | None = None) -> tuple[Any, list[Arrays]]:
    """The paper's network with Keras's own BiGRU and TensorFlow's defaults, in file order."""
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    load_keras()
    import keras

    from cmrc.model.recurrent.layers import BiGRU
    from cmrc.model.recurrent.network import build_network

    BiGRU.call = keras.layers.Bidirectional.call  # type: ignore[method-assign]
    settings, examples = PRESETS["paper"], list(islice(source.examples(Faults()), count))
    counts = Counter(key for example in examples for key in example.passage.keys)
    inputs = Inputs(Vocabulary.build(counts, settings.vocabulary_size), None)
    encoded = [inputs.encode(example) for example in examples]
    for arrays, example in zip(encoded, examples, strict=True):
        arrays["answer"] = arrays["candidates"][[answer_position(example) or 0]] - 1
    size = settings.batch_size
    batches = [inputs.batch(encoded[i : i + size]) for i in range(0, len(encoded), size)]
    return build_network(settings, inputs), batches


def _print_rate(
    network: Any, preset: str, load: Callable[[Any], Arrays], batches: Sequence[Any]
) -> None:
    from cmrc.model.recurrent.learner import RecurrentLearner

    learner, questions, start = RecurrentLearner(network, PRESETS[preset], 1000), 0, 0.0
    for number, batch in enumerate(map_in_order(load, batches), 1):
        learner.step(batch)
        questions += len(batch["answer"])
        if number == _WARM_UP:
            questions, start = 0, time.perf_counter()
    print(questions / (time.perf_counter() - start))


def paper_predict(source: Source) -> None:
    network, batches = _plain_paper(source)
    from cmrc.model.recurrent.network import feed

    for batch in batches:
        print(network.predict_on_batch(feed(network, batch))["probabilities"].argmax(axis=1))


def paper_train(source: Source) -> None:
    network, batches = _plain_paper(source, 20 * PRESETS["paper"].batch_size)
    _print_rate(network, "paper", dict, batches)


def lite_train(source: Source) -> None:
    load_keras()
    from cmrc.model.folder import open_model
    from cmrc.model.recurrent.network import build_network
    from cmrc.training.batches import Batches

    inputs = as_recurrent(open_model("lite")).inputs()
    (file,) = load_labelled([source], inputs)
    file.adopt(inputs.vocabulary)
    batches = Batches(RecurrentDataset([file], inputs, PRESETS["lite"]))
    network = build_network(PRESETS["lite"], inputs)
    _print_rate(network, "lite", batches.load, batches.shuffled(0, 0))


def _download(encoder: str) -> Path:
    repository, _, revision = encoder.partition("@")
    return download(repository, revision)


def _passages(source: Source, folder: Path, masks: int) -> Iterator[list[int]]:
    """The first 512 tokens of each. The baselines run the bare encoder on them, with no head."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    for example in source.examples(Faults()):
        # Spaces between the words would each cost XLM-RoBERTa a token.
        text = "".join(example.passage.spellings).replace(BLANK, tokenizer.mask_token * masks)
        yield tokenizer(text, truncation=True, max_length=512)["input_ids"]


def _transformers_predict(source: Source, encoder: str, masks: int) -> None:
    import torch
    import transformers

    folder = _download(encoder)
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    with torch.inference_mode():
        for tokens in _passages(source, folder, masks):
            print(model(torch.tensor([tokens])).last_hidden_state.shape[1])


def ctranslate2_predict(source: Source) -> None:
    """In int8, with one passage on each core, as ours runs. A first run converts the encoder."""
    import ctranslate2

    folder, converted = _download(pretrained.DEFAULT_ENCODER), cache_folder() / "ctranslate2"
    if not (converted / "model.bin").exists():
        converter = ctranslate2.converters.TransformersConverter(str(folder))
        converter.convert(str(converted), quantization="int8", force=True)
    encoder = ctranslate2.Encoder(str(converted), inter_threads=cores(), intra_threads=1)
    passages = ([tokens] for tokens in _passages(source, folder, masks=1))
    for output in map_in_order(encoder.forward_batch, passages):
        print(output.last_hidden_state.shape[1])


def bert_predict(source: Source) -> None:
    _transformers_predict(source, DEFAULT_ENCODER, masks=2)


def roberta_predict(source: Source) -> None:
    _transformers_predict(source, pretrained.DEFAULT_ENCODER, masks=1)


if __name__ == "__main__":
    globals()[sys.argv[1]](Source(Path(sys.argv[2]), Path(sys.argv[3])))
