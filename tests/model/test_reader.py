"""A second kind of reader, which the rest of the program must serve through the interfaces."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

from cmrc.inference.system import System, average
from cmrc.model.folder import READERS, open_model
from cmrc.model.prediction import Place, Prediction
from cmrc.model.presets import PRESETS
from cmrc.model.reader import BaseReader, Capabilities, Resources, TrainedModel
from cmrc.model.settings import Settings
from cmrc.model.training import Dataset, Learner, Scored, Training
from cmrc.preprocess.candidates import answer_position, number_candidates
from cmrc.preprocess.formats.sources import checksums
from cmrc.support.errors import Faults, InputError
from tests.helpers import ROOT, STORY, example, write

QUESTION = example("猫 追 狗 ， 猫 跑 了", "谁 跑 了")


def by_count(numbers, power):
    scores = np.bincount(numbers)[1:] ** float(power)
    return scores / scores.sum()


@dataclass(frozen=True)
class CountSettings(Settings):
    READER = "count"

    per_pass: int = 3


@dataclass(frozen=True)
class CountReader(BaseReader):
    """A word's probability goes by a power of its count."""

    power: float

    def read(self, examples):
        numbers = [number_candidates(one.passage.keys) for one in examples]
        return [
            Prediction(one, by_count(found, self.power), (found > 0) / np.count_nonzero(found))
            for one, found in zip(examples, numbers, strict=True)
        ]


class CountModel(TrainedModel):
    capabilities = Capabilities(slow=True, batches=False, gpu=False)

    @classmethod
    def from_manifest(cls, path, manifest, place):
        settings = CountSettings().changed(manifest["settings"], place)
        return cls(path, manifest["preset"], settings, manifest["history"], manifest["temperature"])

    def manifest_entries(self):
        return {}

    def files(self):
        return ["power"]

    def load(self, options):
        return CountReader(float((self.path / "power").read_bytes()))

    def resources(self, encoder_folder):
        return Resources()

    def check_gpu_files(self, encoder_folder):
        pass

    @classmethod
    def training(cls):
        return CountTraining


class Passes(Dataset):
    batch_size, batch_length = 1, 1

    def __init__(self, examples, size):
        self._passes = [examples[i : i + size] for i in range(0, len(examples), size)]
        self.questions = self.lengths = np.array(list(map(len, self._passes)))

    def load(self, items, generator=None):
        (item,) = items
        arrays = {}
        for index, one in enumerate(self._passes[item]):
            numbers = number_candidates(one.passage.keys)
            arrays[str(index)] = np.append(numbers, numbers[answer_position(one)] - 1)
        return arrays


class CountLearner(Learner):
    """Its power rises by 1 in each epoch, whatever it is shown."""

    def __init__(self, steps_an_epoch):
        import keras

        self._power, self._rise = keras.Variable(0.0), 1 / steps_an_epoch
        self.variables = [self._power]

    def step(self, batch):
        self._power.assign_add(self._rise)
        return 1.0

    def score(self, batch):
        return [Scored(by_count(row[:-1], self._power.numpy()), row[-1]) for row in batch.values()]

    def weights(self):
        return {"power": self._power.numpy()}

    def set_weights(self, weights):
        self._power.assign(weights["power"])


class CountTraining(Training):
    MEMORY_ADVICE = ""

    def __init__(self, options):
        self._options = options
        self.settings = PRESETS[options.preset].changed(options.changes, "--set")

    def load(self, train, valid):
        sources = [*train, *valid]
        self._examples = [list(source.examples(Faults())) for source in sources]
        return [
            [{"file": "", **checksums(source), "questions": len(read), "left_out": 0, "faults": 0}]
            for source, read in zip(sources, self._examples, strict=True)
        ]

    def find_encoder(self):
        return None

    def prepare(self, device):
        return [Passes(examples, self.settings.per_pass) for examples in self._examples]

    def learner(self, steps):
        return CountLearner(steps / self.settings.epochs)

    def finish(self, weights, run, temperatures, samples):
        history = [*(self._options.parent.history if self._options.parent else []), run]
        model = CountModel(
            self._options.out, "count", self.settings, history, temperatures["words"]
        )
        return model, {"power": str(weights["power"]).encode()}


@pytest.fixture
def counting(cmrc, toy, tmp_path, monkeypatch):
    monkeypatch.setitem(READERS, "count", lambda: CountModel)
    monkeypatch.setitem(PRESETS, "count", CountSettings(epochs=1))
    assert cmrc("train", *toy, "--preset", "count", "--out", tmp_path / "m")[0] == 0
    return tmp_path / "m"


def test_the_loop_counts_questions_when_a_pass_holds_several(counting):
    last = (counting / "metrics.csv").read_text(encoding="utf-8").splitlines()[-1]
    assert last.startswith("1,107,320,")  # the epoch, 320 / 3 steps, and the questions
    assert open_model(str(counting)).settings == CountSettings(epochs=1)


def test_an_ensemble_of_two_kinds_averages_them(cmrc, counting, tmp_path):
    models = [open_model(str(counting)), open_model("lite")]
    counted, lite = (System([model]).answer(QUESTION).probabilities for model in models)
    np.testing.assert_allclose(counted, np.array([2, 1, 1, 1, 1]) / 6, atol=1e-4)
    both = System(models)
    np.testing.assert_allclose(both.answer(QUESTION).probabilities, (counted + lite) / 2)
    assert both.capabilities == Capabilities(slow=True, batches=False, gpu=False)

    systems = ["--system", counting, "--system", "lite"]
    assert cmrc("predict", STORY, "-", *systems, "--details", tmp_path / "details")[0] == 0
    lines = (tmp_path / "details").read_text(encoding="utf-8").splitlines()
    assert len(lines) == 3 and all(json.loads(line)["evidence"] for line in lines)


def test_one_kind_cannot_start_from_another(cmrc, toy, counting, tmp_path):
    options = ["--init", counting, "--preset", "lite", "--out", tmp_path / "other"]
    code, _, err = cmrc("train", *toy, *options)
    assert code == 2 and "Leave --preset out" in err


def test_a_folder_of_an_unknown_reader_is_refused(tmp_path):
    write(tmp_path / "model.json", json.dumps({"format": 2, "reader": "later"}))
    with pytest.raises(InputError, match=r"reader 'later'.* Upgrade cmrc"):
        open_model(str(tmp_path))


def test_words_and_longer_spans_are_averaged_by_their_text():
    asked, attention = example("小 猫 跑", "谁 跑"), np.array([0.2, 0.7, 0.1])
    words = Prediction(asked, attention, attention)
    scored = [(Place(1, 0, 3, 0.8), 0.8), (Place(1, 2, 3, 0.2), 0.2)]
    found = average([words, Prediction.pooled(asked, scored, attention)])
    actual = {found.spelling(index): p for index, p in enumerate(found.probabilities)}
    assert actual == pytest.approx({"小": 0.1, "小 猫": 0.4, "猫": (0.7 + 0.2) / 2, "跑": 0.05})


def test_spans_and_no_answer_are_averaged_alike():
    asked = example("小 猫 追 小 猫", "谁 跑")
    one = Prediction.pooled(asked, [(Place(0, 0, 3, 0.4), 0.4), ("", 0.6)])
    other = Prediction.pooled(asked, [(Place(3, 6, 9, 0.9), 0.9), (Place(2, 4, 5, 0.1), 0.1)])
    texts, probabilities, spans, _ = zip(*average([one, other]).ranked(), strict=True)
    assert (texts, spans) == (("小 猫", "", "追"), ((6, 9), None, (4, 5)))
    assert probabilities == pytest.approx([0.65, 0.3, 0.05])


def test_members_on_one_encoder_run_it_once(monkeypatch):
    stored = ROOT / "tests" / "stored" / "1"
    system = System([open_model(str(stored / "full"))] * 2, stored / "bert")
    encoder, calls = system.readers[0].bert_features.encoder, []
    encode = encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda batch: calls.extend(batch) or encode(batch))
    other = example("狗 追 猫", "谁 追 猫")
    for asked in (QUESTION, other):
        system.answer(asked)
    assert calls == [QUESTION, other]
    assert system.readers[1].bert_features is system.readers[0].bert_features
