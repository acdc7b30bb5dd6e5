"""Rebuild vocab/lexicon.npz from its three public sources.

    pip install ".[lexicon]"
    python -m recipes.build_lexicon PATH/TO/zh_core_web_md-3.8.0 vocab/lexicon.npz

Retraining does not need this: the result is committed.
"""

import argparse
import math
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from spacy.vocab import Vocab

from cmrc.preprocess.text.dictionary import dictionary
from cmrc.vocab.fold import fold
from cmrc.vocab.lexicon import VECTOR_STEP, WORD_CLASSES

BERT = "google-bert/bert-base-chinese"
BERT_REVISION = "8f23c25b06e129b6c986331a13d8d025a92cf0ea"
WORD_WIDTH = 96
CHARACTER_WIDTH = 48


def compress(vectors: NDArray[np.float32], width: int) -> NDArray[np.int8]:
    """Keep the principal components, give each row the same length, and put a zero row first."""
    centred = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    centred -= centred.mean(axis=0)
    _, strengths, axes = np.linalg.svd(centred, full_matrices=False)
    # Half-whitened, so that the first few axes do not decide every cosine.
    reduced = centred @ axes[:width].T / np.sqrt(strengths[:width])
    reduced *= math.sqrt(width) / np.linalg.norm(reduced, axis=1, keepdims=True)
    steps = np.clip(np.rint(reduced / VECTOR_STEP), -127, 127)
    return np.vstack([np.zeros(width), steps]).astype(np.int8)


def character_table() -> tuple[str, NDArray[np.int8]]:
    listing = Path(hf_hub_download(BERT, "vocab.txt", revision=BERT_REVISION))
    tokens = listing.read_text(encoding="utf-8").split("\n")
    weights = load_file(hf_hub_download(BERT, "model.safetensors", revision=BERT_REVISION))
    rows = [row for row, token in enumerate(tokens) if len(token) == 1 and fold(token) == token]
    vectors = weights["bert.embeddings.word_embeddings.weight"][rows]
    return "".join(tokens[row] for row in rows), compress(vectors, CHARACTER_WIDTH)


def word_facts(spacy_vocab: Vocab) -> dict[str, tuple[int, int, int]]:
    """Vector row, class and rarity of each word that has a vector or is common in jieba."""
    rows = {
        spacy_vocab.strings[key]: row + 1
        for key, row in spacy_vocab.vectors.key2row.items()
        if key in spacy_vocab.strings
    }
    listed = dictionary()
    highest = math.log(max(count for count, _ in listed.values()))
    facts = {}
    for word, (count, tag) in listed.items():
        if fold(word) == word and (word in rows or count >= 20):
            name = next((name for name in (tag[:2], tag[:1]) if name in WORD_CLASSES), "?")
            rarity = round(254 * (1 - math.log(count) / highest))
            facts[word] = (rows.get(word, 0), WORD_CLASSES.index(name), rarity)
    # spaCy lists words by frequency. Its first ones add punctuation and words that jieba lacks.
    for word in list(rows)[:60_000]:
        if word.strip() == word and not (word.isascii() and word.isalpha()):
            facts.setdefault(fold(word), (rows[word], 0, 200 if word.isalnum() else 0))
    return dict(sorted(facts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the lexicon.")
    parser.add_argument("spacy_model", type=Path, help="folder of zh_core_web_md 3.8.0")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    spacy_vocab = Vocab().from_disk(args.spacy_model / "vocab")
    facts = word_facts(spacy_vocab)
    characters, character_vectors = character_table()
    np.savez_compressed(
        args.out,
        words=np.frombuffer("\n".join(facts).encode("utf-8"), np.uint8),
        facts=np.array(list(facts.values()), np.uint16),
        word_vectors=compress(np.asarray(spacy_vocab.vectors.data), WORD_WIDTH),
        characters=np.frombuffer(characters.encode("utf-8"), np.uint8),
        character_vectors=character_vectors,
    )


if __name__ == "__main__":
    main()
