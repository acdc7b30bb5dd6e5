"""A reader, of every task but words, that gives the candidates which a test has written down."""

import json
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cmrc.model.folder import READERS, save_model
from cmrc.model.prediction import Place, Prediction
from cmrc.model.reader import BaseReader, Capabilities, Resources, TrainedModel
from cmrc.model.settings import Settings
from cmrc.preprocess.answer_spans import occurrences
from cmrc.preprocess.example import LABELS, Task
from cmrc.preprocess.text.sentences import split_sentences

PASSAGE = "春天到了。海鸥搬进了灯塔，因为那里很安静。它请螃蟹、海星和乌龟来喝茶，大家都很高兴。"
# For each question as the reader gets it, its candidates. An option's key is its own text.
SCRIPT = {
    "海鸥为什么搬进灯塔？": {"因为那里很安静": 0.7, "": 0.2, "很安静": 0.1},
    "海鸥几岁了？": {"": 0.8, "春天": 0.15, "灯塔": 0.05},
    "海鸥搬进了哪里？": {"灯塔": 0.6, "山洞": 0.3, "渔船": 0.1},
    "海鸥请螃蟹喝茶了吗？": {"SUPPORTS": 0.9, "REFUTES": 0.06, "NOT ENOUGH INFO": 0.04},
    "海鸥会唱歌吗？": {"NOT ENOUGH INFO": 0.8, "REFUTES": 0.15, "SUPPORTS": 0.05},
    "海鸥搬进了山洞。": {"REFUTES": 0.9, "SUPPORTS": 0.06, "NOT ENOUGH INFO": 0.04},
    "海鸥请____、某某和乌龟喝茶。": {"螃蟹、海星": 0.5, "螃蟹": 0.4, "": 0.1},
    "海鸥请螃蟹、（ ）和乌龟喝茶。": {"螃蟹": 0.5, "海星": 0.5, "": 0.0},
    "它请____、某某喝茶。": {"螃蟹、海星": 0.95, "": 0.03, "螃蟹": 0.02},
    "它请螃蟹、____喝茶。": {"海星": 1.0},
    "____岁的海鸥有某某。": {"": 0.9, "春天": 0.1},
    "某某岁的海鸥有____。": {"": 0.7, "灯塔": 0.3},
    "春天岁的海鸥有____。": {"": 0.7, "灯塔": 0.3},
    "____岁的海鸥住进某某。": {"": 0.9, "春天": 0.1},
    "某某岁的海鸥住进____。": {"灯塔": 0.8, "": 0.2},
    # The prompts of extraction. Any other finds nothing.
    "动物": {"海鸥": 0.9, "螃蟹": 0.8},
    "地点": {"灯塔": 0.7},
    "谁的住处": {"海鸥": 0.9, "螃蟹": 0.6},
    "海鸥的住处": {"灯塔": 0.8, "海鸥": 0.6},
    "事件:搬家": {"搬进": 0.9},
    "搬家:搬进的新居": {"灯塔": 0.6},
    "评价对象": {"灯塔": 0.9},
    "灯塔的好评": {"很安静": 0.8},
    "灯塔的中性评价": {"很安静": 0.6},
}


def _evidence(example, answer):
    """All that was selected, or the answer's sentence, or that which is most like the question."""
    if answer.text in ("", LABELS[2]):
        return []
    source, said = example.passage.source, set(example.question.source + answer.text)

    def fit(one):
        holds = bool(answer.span) and one.start <= answer.span.start < one.end
        return holds, len(said.intersection(source[slice(*one)]))

    return list(example.sentences) or [max(split_sentences(source), key=fit)]


@dataclass(frozen=True)
class ScriptedSettings(Settings):
    READER = "scripted"


@dataclass(frozen=True)
class ScriptedReader(BaseReader):
    script: dict

    def read(self, examples):
        if examples[0].task is Task.EXTRACTION:
            return list(map(self._extracted, examples))
        found = (Prediction.pooled(one, self._placed(one)) for one in examples)
        return [replace(one, evidence=partial(_evidence, one.example)) for one in found]

    def _extracted(self, example):
        extracted = {
            prompt: {
                span: probability
                for text, probability in self.script.get(prompt.text, {}).items()
                for span in occurrences(example.passage, text)
            }
            for prompt in example.prompts
        }
        return Prediction(example, np.ones(1), candidates=[""], extracted=extracted)

    def scores(self, example):
        scores = self.script[example.question.source]
        if example.task is Task.CHOICES:  # a tie goes by the order of the options
            return {option: scores.get(option, 0.0) for option in example.options}
        return scores

    def _placed(self, example):
        for text, probability in self.scores(example).items():
            if example.task is not Task.SPANS or not text:
                yield text, probability
            elif (start := example.passage.source.find(text)) >= 0:
                yield Place(0, start, start + len(text), 1.0), probability


class ScriptedModel(TrainedModel):
    capabilities = Capabilities(True, False, False, frozenset(Task) - {Task.WORDS})

    @classmethod
    def from_manifest(cls, path, manifest, place):
        return cls(path, "scripted", ScriptedSettings(), [], 1.0)

    def manifest_entries(self):
        return {}

    def files(self):
        return ["script"]

    def load(self, options):
        return ScriptedReader(json.loads((self.path / "script").read_bytes()))

    def resources(self, encoder_folder):
        return Resources()

    def check_gpu_files(self, encoder_folder):
        pass

    @classmethod
    def training(cls):
        raise NotImplementedError


def write_scripted(folder, monkeypatch, script=SCRIPT):
    monkeypatch.setitem(READERS, "scripted", lambda: ScriptedModel)
    folder.mkdir()
    save_model(ScriptedModel.from_manifest(folder, {}, ""), {"script": json.dumps(script).encode()})
    return folder
