import json
import random
import zipfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.formats.doc_query import write_labelled

ROOT = Path(__file__).parent.parent
STORY = ROOT / "examples" / "story.doc_query"
STORY_ANSWERS = ROOT / "examples" / "story.answer"
ROBERTA_BASE = "FacebookAI/xlm-roberta-base@e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"
TINY = [
    f"--set={setting}"
    for setting in ("gru_width=8", "embedding_width=8", "batch_size=16", "learning_rate=0.02")
]
TINY_LARGE = [
    "--preset=large",
    *(f"--set={s}" for s in ("upper_layers=2", "rank=2", "attention_width=8", "accumulate=2")),
    *(f"--set={s}" for s in ("feature_layers=2", "batch_tokens=1", "learning_rate=0.004")),
]
TINY_TUNING = [
    "--finetune",
    *(f"--set={s}" for s in ("epochs=1", "tuning_rank=4", "tuning_rate=0.01", "accumulate=2")),
]

# Name, compute capability, and the newest CUDA of the driver.
K40 = ("Tesla K40m", "3.5", "11.4")
T4 = ("Tesla T4", "7.5", "12.4")

ANIMALS = "小熊 兔子 狐狸 松鼠 乌鸦 青蛙 老虎 山羊".split()
THINGS = "苹果 雨伞 帽子 蘑菇 皮球 篮子 风筝 蛋糕".split()
VERBS = "买 捡 画 找".split()


def example(passage, question, answer=None):
    texts = Text(passage), Text(question)
    return Example("<qid_0>", *texts, answer=answer)


def write(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def write_parts(folder, data, cut):
    """Zip these bytes in two parts, named as the official training set is."""
    parts = [folder / f"train.doc_query.part.{number}.zip" for number in (0, 1)]
    for part, content in zip(parts, (data[:cut], data[cut:]), strict=True):
        with zipfile.ZipFile(part, "w") as archive:
            archive.writestr(part.stem, content)
    return parts


def toy_examples(count, seed):
    """Three animals each get a thing; the question, on either track, is which one got what."""
    generator = random.Random(seed)
    for number in range(count):
        size = generator.randint(3, 4)
        facts = list(
            zip(*(generator.sample(w, size) for w in (ANIMALS, VERBS, THINGS)), strict=True)
        )
        lines = [f"{animal} {verb} 了 {thing} 。" for animal, verb, thing in facts]
        animal, verb, thing = generator.choice(facts)
        question = f"{animal} {verb} 了 什么 ？"
        if number % 2:
            question = f"大家 都 说 {animal} {verb} 了 XXXXX 。"
            lines.append(question)
        texts = Text("\n".join(lines)), Text(question)
        yield Example(f"<qid_{number}>", *texts, answer=thing)


def toy_files(folder):
    write_labelled(folder / "train", toy_examples(320, seed=1))
    write_labelled(folder / "valid", toy_examples(48, seed=2))
    return [
        *("--train", folder / "train.doc_query", "--answers", folder / "train.answer"),
        *("--valid", folder / "valid.doc_query", "--valid-answers", folder / "valid.answer"),
    ]


def write_tiny_bert(folder, seed=0):
    """A random two-layer BERT, stored as the hub's checkpoints are."""
    characters = sorted(set("".join([*ANIMALS, *THINGS, *VERBS, "了大家都说。，"])))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "20", "##13", *characters]
    write(folder / "vocab.txt", "\n".join(tokens) + "\n")
    stated = {
        "model_type": "bert",
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "hidden_size": 16,
        "intermediate_size": 24,
        "vocab_size": len(tokens),
        "max_position_embeddings": 128,
        "type_vocab_size": 2,
    }
    write(folder / "config.json", json.dumps(stated))
    save_file(_random_weights(folder, seed), folder / "model.safetensors")
    return folder


def _random_weights(folder, seed):
    generator = np.random.RandomState(seed)  # its stream is frozen, and outputs are pinned
    weights = {}
    for name, shape in sorted(BertConfig.read(folder / "config.json").shapes().items()):
        value = generator.normal("LayerNorm.weight" in name, 0.3, shape).astype("float32")
        if name.endswith(".kernel"):
            name, value = name.replace(".kernel", ".weight"), value.T.copy()
        name = name.replace("decoder.bias", "bias")
        weights[("cls." if name.startswith("predictions") else "bert.") + name] = value
    del weights["cls.predictions.decoder.weight"]
    return weights


def write_tiny_roberta(folder, seed=0):
    """A random three-layer XLM-RoBERTa, stored as the hub's checkpoints are."""
    characters = sorted(set("".join([*ANIMALS, *THINGS, *VERBS, "了大家都说。,问答:?什么"])))
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁Tom", "▁привет", "я", *characters, "苹果"]
    pieces.append("<mask>")
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    model = {"type": "Unigram", "unk_id": 3, "vocab": [[piece, -5.0] for piece in pieces]}
    tokenizer = {"version": "1.0", "added_tokens": [], "normalizer": {"type": "NFKC"}}
    tokenizer |= {"pre_tokenizer": metaspace, "post_processor": None, "decoder": None}
    write(folder / "tokenizer.json", json.dumps({**tokenizer, "model": model}))
    stated = {
        "model_type": "xlm-roberta",
        "num_hidden_layers": 3,
        "num_attention_heads": 2,
        "hidden_size": 16,
        "intermediate_size": 24,
        "vocab_size": len(pieces),
        "max_position_embeddings": 130,
        "type_vocab_size": 1,
        "pad_token_id": 1,
        "layer_norm_eps": 1e-5,
    }
    write(folder / "config.json", json.dumps(stated))
    weights = {}
    for name, value in _random_weights(folder, seed).items():
        name = name.replace("transform.LayerNorm", "layer_norm").replace("transform.", "")
        weights[name.replace("cls.predictions", "lm_head").replace("bert.", "roberta.")] = value
    save_file(weights, folder / "model.safetensors")
    return folder
