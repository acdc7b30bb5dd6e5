"""All four tasks in one run, on toy tasks that a tiny random encoder can learn."""

import csv
import json
import random
from dataclasses import replace

import numpy as np
import pytest

from cmrc import Evidence, InputError, Reader
from cmrc.cli.main import main
from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.pretrained.reader import Encoder, adapters_of
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.training.dataset import Mixture
from cmrc.model.pretrained.training.questions import QuestionFile, question_files
from cmrc.preprocess.example import LABELS, Example, Task, Text
from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.training.batches import Batches
from cmrc.training.train import train
from tests.helpers import ANIMALS, STORY, THINGS, TINY_LARGE, example, write

LATER = (Task.SPANS, Task.CHOICES, Task.CLAIMS)


def asking(passage, question, task=Task.SPANS, **fields):
    return Example("", Text(passage), Text(question), task=task, **fields)


def toy_rows(task, count, valid):
    """The answer is what is said, or all animals. The option is 苹果. A claim is its own label."""
    generator = random.Random(count)
    for _ in range(count):
        (one, other), (thing, second) = generator.sample(ANIMALS, 2), generator.sample(THINGS, 2)
        while ((ANIMALS.index(one) + THINGS.index(thing)) % 4 == 0) != valid:
            thing = generator.choice(THINGS)
        row = {"context": f"{one}画了{thing}。", "question": "大家说什么？"}
        if task == "spans":
            said = f"{other}买了{second}" if generator.random() < 0.7 else ""
            row["context"] += said and f"大家都说，{said}。"
            if generator.random() < 0.3:
                row["context"], said = f"{one}画了{thing}。{other}画了{second}。", f"{one}；{other}"
                # 苹果 is one token, and so small an encoder goes by places.
                row = {"context": row["context"].replace("苹果", "雨伞"), "question": "什么？"}
            yield row | {"answers": {"text": [said] if said else []}}
        elif task == "choices":
            row["context"] = row["context"].replace("苹果", "大家")
            yield row | {"options": generator.sample([one, other, "苹果"], 3), "answer": "苹果"}
        else:
            label = generator.randrange(3)
            context = "".join(generator.sample([row["context"], "大家都说。"], 2))
            cited = {"evidences": [row["context"]] if label < 2 else []}
            yield {"context": context, "claim": ANIMALS[label], "label": LABELS[label]} | cited


def toy_file(folder, task, count, valid=False):
    lines = (json.dumps(row, ensure_ascii=False) for row in toy_rows(task, count, valid))
    return write(folder / f"{task}{count}.jsonl", "\n".join(lines))


@pytest.fixture(scope="module")
def every_task(toy, tiny_roberta, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    files = [*toy, "--train", *(toy_file(folder, task, 600) for task in LATER)]
    files += ["--valid", *(toy_file(folder, task, 30, valid=True) for task in LATER)]
    settings = ["task=words,spans,choices,claims", "mixture=claims:4,words:0.5", "upper_layers=3"]
    settings += [
        "rank=4",
        "batch_tokens=128",
        "learning_rate=0.007",
        "epochs=3",
        "validate_every=300",
    ]
    options = [
        *TINY_LARGE,
        *(f"--set={setting}" for setting in settings),
        "--encoder",
        tiny_roberta,
    ]
    assert main(["train", *map(str, (*files, *options, "--out", folder / "model"))]) == 0
    return folder / "model"


@pytest.mark.slow
def test_one_run_trains_all_four_tasks_on_one_adapter_and_keeps_its_best_step(every_task):
    model = open_model(str(every_task))
    assert {trained.weights for trained in model.tasks.values()} == {
        "choices+claims+spans+words.npz"
    }
    (run,) = model.history
    assert all(model.history_of(task) == [run] for task in (Task.WORDS, *LATER))
    assert len(adapters_of(model.weights(Task.WORDS))) == 3 * 6 * 2
    with (every_task / "metrics.csv").open(encoding="utf-8") as stream:
        rows = [row for row in csv.DictReader(stream) if row["valid_loss"]]
    assert rows[0]["step"] == "300" and len(rows) > 2
    best = max(rows, key=lambda row: (float(row["valid_accuracy"]), -float(row["valid_loss"])))
    assert run["best_step"] == int(best["step"]) and float(best["valid_accuracy"]) >= 0.9


@pytest.mark.slow
def test_a_further_run_keeps_the_other_tasks(cmrc, every_task, tiny_roberta, tmp_path):
    files = (
        "--train",
        toy_file(tmp_path, "claims", 40),
        "--valid",
        toy_file(tmp_path, "claims", 3, valid=True),
    )
    options = "--init", every_task, "--encoder", tiny_roberta, "--out", tmp_path / "m"
    code, _, err = cmrc("train", *files, *options, "--set=upper_layers=2")
    assert code == 2 and "--init has 3. Make it that or more" in err
    assert cmrc("train", *files, *options, "--set=frozen_layers=1")[0] == 0
    model, start = open_model(str(tmp_path / "m")), open_model(str(every_task))
    assert [len(model.history_of(task)) for task in Task] == [1, 1, 1, 2, 0]
    np.testing.assert_equal(model.weights(Task.SPANS), start.weights(Task.SPANS))
    for name, values in model.weights(Task.CLAIMS).items():
        change = np.abs(values - start.weights(Task.CLAIMS)[name]).max()
        assert change == 0 if name.startswith("encoder.layer.0.") else 0 < change < 0.01


@pytest.mark.slow
def test_a_head_that_trains_alone_stays_in_its_adapters_file(every_task, tiny_roberta, tmp_path):
    files = [Source(toy_file(tmp_path, "spans", n, n == 3), None) for n in (40, 3)]
    options = {"init": str(every_task), "encoder_name": str(tiny_roberta), "keep_start": False}
    model = train(files[:1], files[1:], tmp_path / "m", changes={"adapters": False}, **options)
    start = open_model(str(every_task))
    assert model.files() == start.files()
    before, after = (one.weights(Task.CLAIMS) for one in (start, model))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert {name.split(".")[0] for name in changed} == {"spans"}


@pytest.mark.slow
def test_a_task_goes_deeper_on_the_adapters_of_another(
    cmrc, tiny_large, tiny_roberta, toy, tmp_path
):
    options = "--encoder", tiny_roberta, "--init", tiny_large, "--out", tmp_path / "spans"
    code, _, err = cmrc("train", *toy, *options, "--set=deepen_from=spans")
    assert code == 2 and "pass --init with a model that has spans" in err
    spans = toy_file(tmp_path, "spans", 40)
    assert cmrc("train", "--train", spans, *options, "--set=upper_layers=3")[0] == 0
    options = "--encoder", tiny_roberta, "--init", tmp_path / "spans", "--out", tmp_path / "words"
    assert cmrc("train", *toy, *options, "--set=deepen_from=spans", "--set=adapters=false")[0] == 0
    start, better = open_model(str(tmp_path / "spans")), tmp_path / "words" / "trained"
    model = open_model(str(better if better.exists() else better.parent))
    own, lent = (adapters_of(start.weights(task)) for task in (Task.WORDS, Task.SPANS))
    assert own.keys() < lent.keys()
    np.testing.assert_equal(adapters_of(model.weights(Task.WORDS)), lent | own)
    assert model.history_of(Task.WORDS) == model.history and len(model.history) == 3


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
    for asked, answer in cases:
        ours, theirs = (system.answer(asked).ranked()[0] for system in (int8, in_keras))
        assert ours.text == theirs.text == answer
        assert ours.probability == pytest.approx(theirs.probability, abs=0.1)


@pytest.mark.slow
def test_a_list_has_its_parts_and_a_verdict_cites_what_decides_it(every_task):
    reader = Reader.load(every_task)
    found = reader.answer("兔子画了蘑菇。小熊画了风筝。", "什么？")
    assert (found.answer, found.start) == ("兔子；小熊", None)
    assert found.parts == (Evidence("兔子", 0, 2), Evidence("小熊", 7, 9))
    assert [one.start for one in found.evidence] == [0, 7]
    for text, number in (("兔子画了风筝。大家都说。", 0), ("大家都说。兔子画了风筝。", 1)):
        verdicts = [reader.verify(claim, {"d": text}) for claim in ANIMALS[:3]]
        assert [one.label for one in verdicts] == list(LABELS)
        assert [[c.sentence for c in v.evidence] for v in verdicts] == [[number], [number], []]


@pytest.mark.slow
def test_the_order_of_the_options_changes_nothing(every_task):
    system = System([open_model(str(every_task))])
    one = asking("兔子画了风筝。", "大家说什么？", Task.CHOICES, options=("小熊", "风筝", "兔子"))
    other = replace(one, options=one.options[::-1])
    assert system.answer(one).ranked() == system.answer(other).ranked()


@pytest.mark.slow
def test_an_impossible_temperature_of_a_task_is_refused(every_task, tmp_path):
    manifest = json.loads((every_task / "model.json").read_bytes())
    manifest["tasks"]["spans"]["temperature"] = -1
    write(tmp_path / "model.json", json.dumps(manifest))
    with pytest.raises(InputError, match="spans: temperature is -1"):
        Reader.load(tmp_path)


def test_a_file_of_another_task_is_refused(cmrc, tiny_large, tmp_path):
    files = "--train", toy_file(tmp_path, "spans", 9), "--valid", toy_file(tmp_path, "claims", 9)
    code, _, err = cmrc("train", *files, "--init", tiny_large, "--out", tmp_path / "m")
    assert code == 2 and "claims9.jsonl:1: has no labelled question for the task spans" in err


def test_a_task_that_no_file_validates_is_refused(cmrc, tiny_large, tmp_path):
    files = [
        toy_file(tmp_path, task, count, valid=count == 3)
        for task, count in (("spans", 9), ("claims", 9), ("spans", 3))
    ]
    options = "--init", tiny_large, "--out", tmp_path / "m"
    code, _, err = cmrc("train", "--train", *files[:2], "--valid", files[2], *options)
    assert code == 2 and "--valid: has no question for claims" in err


def batches_of(tiny_large, sources, **settings):
    encoder = Encoder.exported(open_model(str(tiny_large)).prepared(None))
    files = list(map(QuestionFile, sources))
    batches = Batches(Mixture(files, PretrainedSettings(**settings), encoder, {}))
    return [batches.load(items) for items in batches.shuffled(0, 0)]


@pytest.mark.parametrize("batch_tokens", [1, 100, 512])
def test_twins_are_in_one_batch_and_each_task_comes_as_often_as_its_weight(
    tiny_large, tmp_path, batch_tokens
):
    """The claims of a triple share their passage, or else name one group."""
    rows = [
        {"evidence": f"{animal}画了{thing}。" + "。" * index * (thing == THINGS[0]), "claim": claim}
        | {"label": label, "group": animal * (thing == THINGS[0])}
        for index, (claim, label) in enumerate(zip(ANIMALS, LABELS, strict=False))
        for animal in ANIMALS
        for thing in THINGS[:2]
    ]
    claims = write(tmp_path / "c.jsonl", "\n".join(map(json.dumps, rows)))
    spans = toy_file(tmp_path, "spans", 400)
    sources = Source(claims, None, task=Task.CLAIMS), Source(spans, None, task=Task.SPANS)
    batches = batches_of(
        tiny_large, sources, batch_tokens=batch_tokens, mixture="claims:2,spans:0.5"
    )
    answers = {task: [b["answers"][:, 0] for b in batches if b["task"] == task] for task in LATER}
    assert sum(map(len, answers[Task.CLAIMS])) == 2 * len(rows)
    assert all(own.tolist() == [1, 2, 3] * (len(own) // 3) for own in answers[Task.CLAIMS])
    assert 150 < sum(map(len, answers[Task.SPANS])) < 250


def test_a_question_for_another_task_of_the_run_is_not_counted_as_left_out(tmp_path):
    claim, asked = {"claim": "猫睡了。", "label": LABELS[0]}, {"question": "谁睡了？"}
    rows = [claim, claim, asked | {"answer": "猫"}, asked | {"answer": "狗"}]
    lines = (json.dumps(row | {"context": "猫睡了。"}) for row in rows)
    path = write(tmp_path / "mixed.jsonl", "\n".join(lines))
    files = question_files([Source(path, None, task=task) for task in (Task.CLAIMS, Task.SPANS)])
    assert [(f.record["questions"], f.record["left_out"]) for f in files] == [(2, 1), (1, 0)]


@pytest.mark.parametrize(("most", "sizes"), [(8, [1, 3]), (2, [1, 1, 2])])
def test_blanks_of_one_passage_share_a_sequence(tiny_large, tmp_path, most, sizes):
    line = "小熊 买 苹果 ， 兔子 画 风筝 ， 小熊 找 兔子 ， 苹果".split()
    texts = [" ".join([*line[:place], "XXXXX", *line[place + 1 :]]) for place in (0, 2, 4)]
    asked = [example(text, text, line[place]) for text, place in zip(texts, (0, 2, 4), strict=True)]
    asked.append(example(" ".join(line), "谁 买", "小熊"))
    write_labelled(tmp_path / "q", (replace(e, qid=f"<qid_{n}>") for n, e in enumerate(asked)))
    source = Source(*labelled_paths(tmp_path / "q"))
    batches = batches_of(tiny_large, [source], blanks_per_pass=most, batch_tokens=1)
    assert sorted(batch["answers"].size for batch in batches) == sizes


@pytest.mark.slow
def test_claims_in_fevers_layout_train_a_model_of_that_task_alone(cmrc, tiny_roberta, tmp_path):
    documents = write(tmp_path / "d.jsonl", json.dumps({"id": "兔子", "text": "兔子画了风筝。"}))
    evidence = [[[None, None, "兔子", 0]]]
    rows = [
        {"id": 0, "claim": "兔子画了风筝", "label": "SUPPORTS", "evidence": evidence},
        {"id": 1, "claim": "兔子没画风筝", "label": "REFUTES", "evidence": evidence},
    ]
    claims, out = write(tmp_path / "c.jsonl", "\n".join(map(json.dumps, rows))), tmp_path / "m"
    valid = write(tmp_path / "v.jsonl", json.dumps(rows[0] | {"claim": "兔子画风筝"}))
    files = "--train", claims, "--valid", valid, "--documents", documents
    code, _, err = cmrc("train", *files, *TINY_LARGE, "--encoder", tiny_roberta, "--out", out)
    assert code == 0 and "training on 2 questions" in err
    reader = Reader.load(out)
    assert reader.tasks == {"claims"}
    (record,) = open_model(str(out)).history_of(Task.CLAIMS)[0]["train"]
    assert list(record["made"]["from"]) == [claims.name, documents.name]
    assert reader.verify("兔子画了风筝", documents).evidence[0].text == "兔子画了风筝。"
    code, _, err = cmrc("predict", STORY, tmp_path / "answers", "--system", out)
    assert code == 2 and "Use the system large" in err
