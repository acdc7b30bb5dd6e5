"""Write the reference implementation's outputs, against which the tests check our BERT.

pip install ".[reference]"
python -m recipes.pin_reference > tests/bert_reference.json
"""

import importlib
import json
import tempfile
from pathlib import Path

import torch
from transformers import BertForMaskedLM

from cmrc.model.recurrent.bert_features.prepare import identify
from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.model.recurrent.settings import DEFAULT_ENCODER


def outputs(folder: Path) -> dict[str, object]:
    words = Tokens(folder / "vocab.txt")
    first = [words.start, *words["小熊买了苹果。"], words.end]
    second = [*words["小熊画了"], words.mask, words.mask, words.end]
    tokens, segments = first + second, [0] * len(first) + [1] * len(second)
    row = tokens.index(words.mask)
    model = BertForMaskedLM.from_pretrained(folder, attn_implementation="eager").eval()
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        tiny = importlib.import_module("tests.helpers").write_tiny_bert(Path(scratch))
        print(json.dumps({"tiny": outputs(tiny), "chinese": outputs(identify(DEFAULT_ENCODER)[1])}))
