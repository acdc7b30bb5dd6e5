"""Write the reference implementation's outputs, against which the tests check our encoder.

pip install ".[reference]"
python -m recipes.pin_reference bert > tests/bert_reference.json
python -m recipes.pin_reference roberta > tests/roberta_reference.json
"""

import importlib
import json
import sys
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.model.recurrent.settings import DEFAULT_ENCODER
from cmrc.model.transformer.source import identify


def outputs(folder: Path, tokens: list[int], segments: list[int], row: int) -> dict[str, object]:
    model = AutoModelForMaskedLM.from_pretrained(folder, attn_implementation="eager").eval()
    with torch.no_grad():
        result = model(
            input_ids=torch.tensor([tokens]),
            token_type_ids=torch.tensor([segments]),
            output_hidden_states=True,
            output_attentions=True,
        )
    pinned = {
        "states": result.hidden_states[-1][0, :, :4],
        "attention": result.attentions[-1][0, 1, row],
        "log_probabilities": result.logits[0, row].log_softmax(0)[tokens],
    }
    rounded = {name: value.double().round(decimals=5).tolist() for name, value in pinned.items()}
    return {"tokens": tokens, "segments": segments, "row": row, **rounded}


def bert(folder: Path) -> dict[str, object]:
    words = Tokens(folder / "vocab.txt")
    first = [words.start, *words["小熊买了苹果。"], words.end]
    second = [*words["小熊画了"], words.mask, words.mask, words.end]
    tokens = first + second
    return outputs(folder, tokens, [0] * len(first) + [1] * len(second), tokens.index(words.mask))


def roberta(folder: Path, tokens: list[int]) -> dict[str, object]:
    return outputs(folder, tokens, [0] * len(tokens), len(tokens) - 2)


if __name__ == "__main__":
    helpers = importlib.import_module("tests.helpers")
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] == "bert":
            tiny = bert(helpers.write_tiny_bert(Path(scratch)))
            print(json.dumps({"tiny": tiny, "chinese": bert(identify(DEFAULT_ENCODER)[1])}))
        else:
            tiny = roberta(helpers.write_tiny_roberta(Path(scratch)), [0, 9, 14, 30, 11, 9, 20, 2])
            base = identify(helpers.ROBERTA_BASE)[1]
            ids = AutoTokenizer.from_pretrained(base)("小熊买了苹果。小熊画了<mask>")["input_ids"]
            print(json.dumps({"tiny": tiny, "base": roberta(base, ids)}))
