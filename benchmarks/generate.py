"""Cloze questions of the official shape and size, made of random words, and a random encoder."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from cmrc.model.transformer.checkpoints import CONFIG, TOKENS, BertConfig
from cmrc.preprocess.example import BLANK
from cmrc.preprocess.formats.doc_query import labelled_paths
from cmrc.vocab.lexicon import shipped_lexicon

# As in the official validation files: a mean of 322 words, 450 characters, 150 distinct words.
LONGEST = 481
_MEAN, _SPREAD, _SHORTEST = 325, 90, 60
_SENTENCE = 17
_TOPICS = 14  # words that recur in a passage, of which one is the answer


def _vocabulary() -> list[str]:
    """The lexicon's words, the commonest first."""
    with np.load(shipped_lexicon()) as stored:
        words = stored["words"].tobytes().decode().split("\n")
        order = stored["facts"][:, 2].argsort(kind="stable")
    return [words[index] for index in order if words[index].isalpha()]


def generate(
    prefix: Path, count: int, length: int | None = None, per_passage: int = 1
) -> tuple[Path, Path]:
    """Write PREFIX.doc_query and PREFIX.answer. With `length`, every passage has so many words."""
    generator = np.random.default_rng(0)
    vocabulary = np.array(_vocabulary(), object)
    zipf = np.cumsum(np.arange(2, len(vocabulary) + 2) ** -1.1)
    paths = labelled_paths(prefix)
    with paths[0].open("w", encoding="utf-8") as out, paths[1].open("w", encoding="utf-8") as key:
        for first in range(0, count, per_passage):
            size = length or int(np.clip(generator.normal(_MEAN, _SPREAD), _SHORTEST, LONGEST))
            words = vocabulary[zipf.searchsorted(generator.random(size) * zipf[-1])]
            topics = vocabulary[generator.integers(500, len(vocabulary), _TOPICS)]
            places = generator.permutation(size - 1)
            places = places[places % _SENTENCE != _SENTENCE - 1]
            words[places[: size // 5]] = generator.choice(topics, size // 5)
            words[places[-size // 10 :]] = "，"
            words[_SENTENCE - 1 :: _SENTENCE] = "。"
            blanks = places[: 2 * per_passage : 2]
            words[blanks] = words[places[1 : 2 * per_passage : 2]]
            for number, blank in zip(range(first, count), blanks, strict=False):
                asked = words.copy()
                answer, asked[blank] = words[blank], BLANK
                lines = [" ".join(asked[i : i + _SENTENCE]) for i in range(0, size, _SENTENCE)]
                out.writelines(f"{index} ||| {line}\n" for index, line in enumerate(lines, 1))
                out.write(f"<qid_{number}> ||| {lines[blank // _SENTENCE]}\n")
                key.write(f"<qid_{number}> ||| {answer}\n")
    return paths


def generate_encoder(folder: Path) -> Path:
    """A random BERT of two narrow layers, which knows every character and has 512 positions."""
    folder.mkdir()
    characters = sorted(set("".join(_vocabulary()) + "，。"))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    (folder / TOKENS).write_text("\n".join(tokens), encoding="utf-8")
    stated = {"model_type": "bert", "num_hidden_layers": 2, "num_attention_heads": 1}
    stated |= {"hidden_size": 16, "intermediate_size": 16, "vocab_size": len(tokens)}
    stated |= {"max_position_embeddings": 512, "type_vocab_size": 2}
    (folder / CONFIG).write_text(json.dumps(stated), encoding="utf-8")
    generator, weights = np.random.default_rng(0), {}
    for name, shape in BertConfig.read(folder / CONFIG).shapes().items():
        values = generator.normal("LayerNorm.weight" in name, 0.3, shape).astype(np.float32)
        prefix = "cls." if name.startswith("predictions") else "bert."
        name = name.replace(".kernel", ".weight").replace("decoder.bias", "bias")
        weights[prefix + name] = values  # every kernel is square, so none needs transposing
    del weights["cls.predictions.decoder.weight"]
    save_file(weights, folder / "model.safetensors")
    return folder
