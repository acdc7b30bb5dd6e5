"""Spans, choices and claims, on toy tasks that a tiny random encoder can learn."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from cmrc import InputError, Reader
from cmrc.cli.main import main
from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.pretrained.prepare import TokenTable
from cmrc.model.pretrained.reader import Encoder, adapter_inputs
from cmrc.model.pretrained.tasks.choices import ChoiceSequencer
from cmrc.model.pretrained.tasks.entailment import ClaimSequencer
from cmrc.model.pretrained.tasks.reader import sequencer_of
from cmrc.model.pretrained.tasks.spans import LONGEST_SPAN, SpanSequencer
from cmrc.preprocess.example import LABELS, Example, Span, Task, Text
from cmrc.submission.provenance import training_files
from tests.helpers import ANIMALS, ROOT, STORY, THINGS, TINY_LARGE, write


def asking(passage, question, task=Task.SPANS, **fields):
    return Example("", Text(passage), Text(question), task=task, **fields)


def toy_rows(task, count):
    """What is said is the answer, the right option is 苹果, and a claim's thing gives its label."""
    generator = random.Random(count)
    for _ in range(count):
        (one, other), (thing, second) = generator.sample(ANIMALS, 2), generator.sample(THINGS, 2)
        row = {"context": f"{one}画了{thing}。", "question": "大家说什么？"}
        if task == "spans":
            said = f"{other}买了{second}" if generator.random() < 0.7 else ""
            row["context"] += said and f"大家都说，{said}。"
            yield row | {"answers": {"text": [said] if said else []}}
        elif task == "choices":
            yield row | {"options": generator.sample([one, other, "苹果"], 3), "answer": "苹果"}
        else:
            label = generator.randrange(3)
            yield {"evidence": row["context"], "claim": ANIMALS[label], "label": LABELS[label]}


def toy_file(folder, task, count):
    lines = (json.dumps(row, ensure_ascii=False) for row in toy_rows(task, count))
    return write(folder / f"{task}{count}.jsonl", "\n".join(lines))


@pytest.fixture(scope="module")
def every_task(tiny_large, tiny_roberta, tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("tasks"), tiny_large
    for task, count in (("spans", 200), ("claims", 1600), ("choices", 200)):
        files = "--train", toy_file(folder, task, count), "--valid", toy_file(folder, task, 30)
        options = "--init", model, "--encoder", tiny_roberta, "--out", (model := folder / task)
        settings = ["--set=learning_rate=0.02", "--set=accumulate=1"]
        settings += ["--set=lower_adapters=true"] if task == "claims" else []
        assert main(["train", *map(str, (*files, *options, *settings))]) == 0
    return model


@pytest.fixture(scope="module")
def subwords(tiny_large):
    return TokenTable(open_model(str(tiny_large)).prepared(None)).subwords


@pytest.mark.slow
def test_each_run_adds_the_task_of_its_files_and_keeps_the_others(every_task, tiny_large):
    model, start = open_model(str(every_task)), open_model(str(tiny_large))
    assert model.capabilities.tasks == set(Task)
    assert (model.history, model.temperature) == (start.history, start.temperature)
    np.testing.assert_equal(model.weights(), start.weights())
    for task in (Task.SPANS, Task.CLAIMS, Task.CHOICES):
        run = model.history_of(task)[-1]
        assert run["epochs"][0]["valid_accuracy"] >= 0.9 and run["train"][0]["left_out"] == 0
    assert [run["settings"]["task"] for run in model.history_of(Task.CHOICES)] == [
        "claims",
        "choices",
    ]


@pytest.mark.slow
def test_the_tasks_answer_alike_in_both_runtimes_in_any_order(keras, every_task, tiny_roberta):
    model = open_model(str(every_task))
    int8, in_keras = System([model]), System([model], tiny_roberta, in_keras=True)
    passage = "兔子画了风筝。大家都说，小熊买了苹果。"
    cases = [
        (asking(passage, "大家说什么？"), "小熊买了苹果"),
        (asking(passage[:7], ANIMALS[1], Task.CLAIMS), "REFUTES"),
        (asking(passage[:7], "大家说什么？", Task.CHOICES, options=("兔子", "苹果")), "苹果"),
        (asking(passage[:7], "大家说什么？"), ""),
    ]
    for example, answer in cases:
        ours, theirs = (system.readers[0].rank(example)[0] for system in (int8, in_keras))
        assert ours.text == theirs.text == answer
        assert ours.probability == pytest.approx(theirs.probability, abs=0.1)


@pytest.mark.slow
def test_lower_adapters_are_a_tasks_own_and_pass_to_what_starts_from_it(
    keras, every_task, tiny_roberta
):
    from cmrc.model.pretrained.in_keras import loader

    model = open_model(str(every_task))
    prepared = model.prepared(None)
    int8, in_keras = Encoder.exported(prepared), loader(model.settings, prepared, tiny_roberta)
    example = asking("兔子画了风筝。", "兔子", Task.CLAIMS)
    (sequence,) = sequencer_of(Task.CLAIMS, int8).for_prediction(example)
    sequence |= int8.table.look_up(sequence["tokens"])
    frozen = int8.lower(sequence)["states"]
    for task in Task:
        weights = model.weights(task)
        ours = int8.lower(sequence | adapter_inputs(weights))["states"]
        theirs = in_keras(task, weights).encoder.lower(sequence)["states"]
        assert np.array_equal(ours, frozen) == (task in (Task.WORDS, Task.SPANS))
        if task in (Task.CLAIMS, Task.CHOICES):
            assert np.abs(ours - theirs).mean() < np.abs(frozen - theirs).mean() / 4


@pytest.mark.slow
def test_lower_adapters_work_beside_a_folder_whose_graphs_lack_them(cmrc, tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "cache"))
    stored = ROOT / "tests" / "stored" / "3"
    older = open_model(str(stored / "large")).prepared(stored / "roberta")
    claims, out = toy_file(tmp_path, "claims", 200), tmp_path / "out"
    options = "--init", stored / "large", "--encoder", stored / "roberta", "--out", out
    settings = "--set=lower_adapters=true", "--set=learning_rate=0.02", "--set=accumulate=1"
    assert cmrc("train", "--train", claims, "--valid", claims, *options, *settings)[0] == 0
    model = open_model(str(out))
    encoder = Encoder.exported(model.prepared(None))
    example = asking("兔子画了风筝。", "兔子", Task.CLAIMS)
    (sequence,) = sequencer_of(Task.CLAIMS, encoder).for_prediction(example)
    sequence |= encoder.table.look_up(sequence["tokens"])
    frozen = Encoder.exported(older).lower(sequence)["states"]
    assert np.array_equal(encoder.lower(sequence)["states"], frozen)
    adapted = encoder.lower(sequence | adapter_inputs(model.weights(Task.CLAIMS)))
    assert not np.array_equal(adapted["states"], frozen)


@pytest.mark.slow
def test_lower_adapters_cannot_be_dropped(cmrc, every_task, tmp_path):
    options = "--init", every_task, "--out", tmp_path / "out", "--set=lower_adapters=false"
    code, _, error = cmrc("train", "--train", toy_file(tmp_path, "claims", 30), *options)
    assert code == 2 and "--set lower_adapters: --init fixes this" in error


@pytest.mark.slow
def test_the_order_of_the_options_changes_nothing(every_task):
    (reader,) = System([open_model(str(every_task))]).readers
    example = asking(
        "兔子画了风筝。", "大家说什么？", Task.CHOICES, options=("小熊", "风筝", "兔子")
    )
    assert reader.rank(example) == reader.rank(replace(example, options=example.options[::-1]))


@pytest.mark.slow
def test_an_impossible_temperature_of_a_task_is_refused(every_task, tmp_path):
    manifest = json.loads((every_task / "model.json").read_bytes())
    manifest["later_tasks"]["spans"]["temperature"] = -1
    write(tmp_path / "model.json", json.dumps(manifest))
    with pytest.raises(InputError, match="spans: temperature is -1"):
        Reader.load(tmp_path)


def test_a_file_of_another_task_is_refused(cmrc, tiny_large, tmp_path):
    files = "--train", toy_file(tmp_path, "spans", 9), "--valid", toy_file(tmp_path, "claims", 9)
    code, _, err = cmrc("train", *files, "--init", tiny_large, "--out", tmp_path / "m")
    assert code == 2 and "claims9.jsonl:1: has no labelled question for the task spans" in err


@pytest.mark.parametrize("sentences", [1, 15, 16, 17, 40, 300])
def test_windows_fit_the_encoder_and_overlap_to_cover_the_passage(subwords, sentences):
    passage = "兔子画了风筝。" * sentences
    windows = list(SpanSequencer(subwords, 128).for_prediction(asking(passage, "谁画了风筝？")))
    assert max(len(window["tokens"]) for window in windows) <= 128
    starts, ends = zip(*((w["offsets"][0, 0], w["offsets"][-1, 1]) for w in windows), strict=True)
    assert (starts[0], ends[-1]) == (0, len(passage))
    assert all(end - start >= 20 for start, end in zip(starts[1:], ends, strict=False))
    assert len(windows) <= 1 + len(passage) // 70


@pytest.mark.parametrize("start", [0, 143, 343])
def test_a_training_window_points_at_its_answer(subwords, start):
    example = asking("兔子画了风筝。" * 50, "什么？", answer_span=Span(start, 7 * (start // 7 + 1)))
    sizes = []
    for seed in range(5):
        taught = SpanSequencer(subwords, 128).for_training(
            [example], 40, np.random.default_rng(seed)
        )
        first, length = divmod(int(taught["answers"][0]) - 1, LONGEST_SPAN)
        span = taught["offsets"][first, 0], taught["offsets"][first + length, 1]
        # The last stop is left out, and a start inside a word takes the whole word.
        assert span[0] <= start < span[0] + 2 and span[1] == example.answer_span.end - 1
        sizes.append((taught["owners"] >= 0).sum())
    assert 36 <= np.median(sizes) <= 40


@pytest.mark.parametrize("sentences", [7, 40])
def test_an_answer_longer_than_the_window_or_the_longest_span_is_still_taught(subwords, sentences):
    example = asking("兔子画了风筝。" * 50, "什么？", answer_span=Span(14, 14 + 7 * sentences))
    taught = SpanSequencer(subwords, 256).for_training([example], 16, np.random.default_rng(0))
    first, length = divmod(int(taught["answers"][0]) - 1, LONGEST_SPAN)
    end = taught["offsets"][first + length, 1]
    assert taught["offsets"][first, 0] == 14
    assert end == example.answer_span.end - 1 if sentences == 7 else length == LONGEST_SPAN - 1


def test_spans_that_read_alike_are_pooled_and_each_window_counts_from_its_no_answer(subwords):
    def window(offsets, none, scores):
        logits = np.full((len(offsets), LONGEST_SPAN), -1e9)
        logits[: len(scores), 0] = np.log(scores)
        logits = np.array([[np.log(none), *logits.ravel()]])
        return {"offsets": np.array(offsets)}, logits

    read = [window([(0, 2), (2, 4)], 20, [10, 30]), window([(2, 4), (4, 6)], 2, [1, 4])]
    found = SpanSequencer(subwords, 128).candidates(asking("小熊兔子小熊", "谁？"), read, 1.0)
    assert [(one.text, one.span) for one in found[:3]] == [
        ("小熊", (4, 6)),
        ("兔子", (2, 4)),
        ("", None),
    ]
    assert [one.probability for one in found[:3]] == pytest.approx([0.5, 0.3, 0.2])


def test_a_span_may_end_inside_a_date_and_numbers_and_lines_stay_apart(subwords):
    passage = "题目\n\n1949年5月下了雨，比分是12 95。"
    (window,) = SpanSequencer(subwords, 128).for_prediction(asking(passage, "什么？"))
    words = [passage[start:end] for start, end in window["offsets"]]
    is_spaced = window["tokens"][window["pieces"][:, 0]] == subwords.after_space("，")[0]
    assert np.array(words)[is_spaced].tolist() == ["1949年", "95"] and "5月" in words


def test_a_long_passage_teaches_a_claim_by_the_window_most_like_it(subwords):
    passage = "兔子画了风筝。" * 40 + "小熊买了苹果。"
    example = asking(passage, "小熊买了苹果", Task.CLAIMS, answer="SUPPORTS")
    taught = ClaimSequencer(subwords, 128).for_training([example], 512, np.random.default_rng(0))
    assert taught["tokens"].tolist().count(subwords.cut("苹果")[0]) == 2


def test_packed_claims_and_options_do_not_see_each_other(subwords):
    claims = [asking("兔子画了风筝。", one, Task.CLAIMS, answer="REFUTES") for one in ANIMALS[:2]]
    packed = ClaimSequencer(subwords, 128).for_training(claims, 512, np.random.default_rng(0))
    first = packed["verdicts"][0] + 2
    assert packed["visible"][:first, :first].all() and not packed["visible"][:first, first:].any()
    assert packed["positions"][first] == 0 and packed["answers"].tolist() == [1, 1]

    example = asking("兔子画了风筝。", "什么？", Task.CHOICES, options=("小熊", "兔子"))
    (sequence,) = ChoiceSequencer(subwords, 128).for_prediction(example)
    one, other = sequence["verdicts"]
    assert sequence["tokens"][[one, other]].tolist() == [subwords.mask] * 2
    assert sequence["positions"][one] == sequence["positions"][other]
    assert not sequence["visible"][: one + 2, one + 2 :].any()


@pytest.mark.parametrize("stop", ["。", "，", ""])
def test_each_option_meets_the_part_of_a_long_passage_that_is_like_it(subwords, stop):
    filler = f"兔子画了风筝{stop}" * 300
    passage = f"{filler}小熊买了苹果{stop}{filler}"
    example = asking(passage, "什么？", Task.CHOICES, options=("苹果", "风筝"))
    (sequence,) = ChoiceSequencer(subwords, 512).for_prediction(example)
    first = sequence["tokens"][: sequence["verdicts"][0]].tolist()
    assert first.count(subwords.cut("苹果")[0]) == 2 and len(sequence["tokens"]) < 200


@pytest.mark.slow
def test_a_question_for_the_exception_takes_the_least_supported_option(every_task):
    (reader,) = System([open_model(str(every_task))]).readers
    right, wrong = (
        reader.rank(asking("兔子画了风筝。", question, Task.CHOICES, options=("兔子", "苹果")))
        for question in ("下列说法正确的是", "下列说法不正确的是")
    )
    assert [one.text for one in right] == [one.text for one in wrong][::-1]
    assert right[0].probability == pytest.approx(wrong[0].probability)


@pytest.mark.slow
def test_claims_in_fevers_layout_train_a_model_of_that_task_alone(cmrc, tiny_roberta, tmp_path):
    documents = write(tmp_path / "d.jsonl", json.dumps({"id": "兔子", "text": "兔子画了风筝。"}))
    evidence = [[[None, None, "兔子", 0]]]
    rows = [
        {"id": 0, "claim": "兔子画了风筝", "label": "SUPPORTS", "evidence": evidence},
        {"id": 1, "claim": "兔子没画风筝", "label": "REFUTES", "evidence": evidence},
    ]
    claims, out = write(tmp_path / "c.jsonl", "\n".join(map(json.dumps, rows))), tmp_path / "m"
    files = "--train", claims, "--valid", claims, "--documents", documents
    code, _, err = cmrc("train", *files, *TINY_LARGE, "--encoder", tiny_roberta, "--out", out)
    assert code == 0 and "training on 2 questions" in err
    reader = Reader.load(out)
    assert reader.tasks == {"claims"}
    declared = [file["file"] for file in training_files([open_model(str(out))])]
    assert declared == [claims.name, documents.name]
    assert reader.verify("兔子画了风筝", documents).evidence[0].text == "兔子画了风筝。"
    code, _, err = cmrc("predict", STORY, tmp_path / "answers", "--system", out)
    assert code == 2 and "Use the system large" in err
