"""The second reading of a long passage, for a yes/no question."""

import pytest

from cmrc import Reader
from cmrc.preprocess.example import LABELS
from tests.scripted import PASSAGE, ScriptedReader, write_scripted

QUESTION = "海鸥搬进山洞了吗？"
FILLER = "风吹过沙滩，浪花一朵接着一朵。" * 20


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Its reader leans to yes at the first reading, and says no at the second."""
    reader, read = Reader.load(write_scripted(tmp_path / "scripted", monkeypatch)), []

    def scores(self, example):
        read.append(example.passage.source)
        return dict(
            zip(LABELS, [0.5, 0.4, 0.1] if len(read) == 1 else [0.1, 0.8, 0.1], strict=True)
        )

    monkeypatch.setattr(ScriptedReader, "scores", scores)
    return lambda passage, question=QUESTION: (reader.answer(passage, question), read)


def test_a_short_passage_is_read_once(ask):
    found, read = ask(PASSAGE)
    assert (found.answer, found.probability, read) == ("是", 0.5, [PASSAGE])


def test_a_long_passage_gets_the_mean_of_two_readings(ask):
    passage = f"山洞很黑。{FILLER}{PASSAGE}"
    found, (whole, similar) = ask(passage)
    assert (found.answer, found.probability) == ("否", 0.6)
    assert whole == passage
    assert similar.count("。") == 4
    assert similar.startswith("山洞很黑。") and "海鸥搬进了灯塔，因为那里很安静。" in similar
    (evidence,) = found.evidence
    assert passage[evidence.start : evidence.end] == evidence.text


def test_the_second_reading_is_short_even_with_no_punctuation(ask):
    _, (_, similar) = ask("风吹过沙滩" * 200 + "海鸥搬进了灯塔")
    assert "海鸥搬进了灯塔" in similar
    assert len(similar.replace(" ", "")) <= 250


def test_english_sentences_stay_apart(ask):
    passage = "The gull moved. The cave was dark. " + "Waves came in slowly. " * 20
    _, (_, similar) = ask(passage, "Did the gull like the cave?")
    assert similar.startswith("The gull moved. The cave was dark. ")
