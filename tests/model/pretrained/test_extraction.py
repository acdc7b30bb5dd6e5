"""The labels, the decoding and the training of extraction."""

import json
import random

import numpy as np
import pytest

from cmrc import Reader
from cmrc.model.folder import open_model
from cmrc.model.pretrained.reader import Encoder
from cmrc.model.pretrained.tasks import Runtime
from cmrc.model.pretrained.tasks.extraction import Extractor, tagged_spans
from cmrc.model.pretrained.tasks.known_names import MOST_KNOWN, name_code, with_names
from cmrc.preprocess.example import Example, Prompt, Span, Task, Text
from cmrc.preprocess.formats.extraction_examples import extraction_examples
from cmrc.preprocess.schema import Wanted
from cmrc.support.errors import Faults, InputError
from tests.helpers import ANIMALS, THINGS, TINY_LARGE, write


@pytest.fixture(scope="module")
def task(tiny_large):
    model = open_model(str(tiny_large))
    return Extractor(Encoder.exported(model.prepared(None)).featuriser(model.settings))


def asking(text, *prompts):
    return Example("", Text(text), Text(""), task=Task.EXTRACTION, prompts=prompts)


def jsonl(path, rows):
    return write(path, "\n".join(json.dumps(row, ensure_ascii=False) for row in rows))


def test_spans_nest_and_touch_and_each_is_as_likely_as_its_weakest_tag():
    starts, ends = [0.9, 0, 0, 0.8, 0], [0, 0.95, 0.7, 0.1, 0.99]
    runs_on = [0.85, 0.75, 0.2, 0.6, 0]
    found = tagged_spans(np.transpose([starts, ends, runs_on]), 0.5)
    assert found == {(0, 1): 0.85, (0, 2): 0.7, (3, 4): 0.6}
    inside = np.transpose([[1, 0, 1, 0, 0], [0, 0, 0, 1, 1], [1, 1, 1, 1, 0]])
    assert tagged_spans(inside, 0.5) == {(0, 4): 1, (2, 3): 1}


def test_every_character_of_a_very_long_word_has_its_token(task):
    example = asking("他 说 了 " + "小熊" * 10 + " 。 他 走 了 。" * 9, Prompt("问"))
    (arrays,) = task.for_training([example], 512, np.random.default_rng(0))
    assert len(set(arrays["unit_tokens"][:, 0])) == len(arrays["unit_tokens"])


def test_strings_are_placed_apart_as_whole_words_or_else_reported(tmp_path):
    rows = [
        {
            "text": "北京大学在北京",
            "relations": [{"head": "北京大学", "tail": "北京", "type": "址"}],
        },
        {"text": "The party saw art", "entities": [{"text": "art", "type": "topic"}]},
        {"text": "甲买乙，丙买丁。", "events": [{"trigger": "买", "type": "收购"}]},
    ]
    warnings = []
    path, faults = jsonl(tmp_path / "l.jsonl", rows), Faults(show=warnings.append)
    relation, entity, event = extraction_examples(path, faults, None)
    assert (relation.prompts[1].spans, entity.prompts[0].spans) == (((5, 7),), ((14, 17),))
    assert not event.readable and "several times. Give its offsets" in warnings[0]


def test_a_label_may_end_inside_a_token_and_no_prompt_is_seen(task):
    example = asking("小熊买苹果。", Prompt("什么", None, (Span(2, 4),)), Prompt("问", Span(0, 2)))
    (arrays,) = task.for_training([example], 512, np.random.default_rng(0))
    assert arrays["unit_tokens"][:, 0].tolist() == [1, 2, 3, 4, 4, 5]  # 苹果 is one token
    assert arrays["unit_places"].argmax(axis=2)[3:5].tolist() == [[0, 2], [2, 0]]
    tags = arrays["answers"][:, 0] - 1
    assert tags.T.tolist() == [[0, 0, 1, 0, 0, 0], [0, 0, 0, 1, 0, 0], [0, 0, 1, 0, 0, 0]]
    assert (arrays["answers"][:, 1] == 1).all() and not arrays["nearness"][:, 0].any()
    assert np.flatnonzero(arrays["nearness"][:, 1, 0]).tolist() == [1, 2]
    seen, (first, second) = arrays["attention_mask"], arrays["masks"]
    assert not seen[:7, 7:].any() and not seen[first, second] and seen[second, :7].all()


def test_windows_find_each_span_of_a_long_text_once_and_whole(task):
    """The stand-in tags each run of 小 and 熊, also where a window has cut it."""
    wanted = task.featuriser.subwords.encode("小熊")

    def head(batch):
        inside = np.isin(batch["tokens"][0, batch["unit_tokens"][0, :, 0]], wanted)
        before, after = np.append(False, inside[:-1]), np.append(inside[1:], False)
        tags = np.stack([inside & ~before, inside & ~after, inside & after], axis=1).ravel()
        return {"probabilities": np.stack([1.0 - tags, 1.0 * tags], axis=1)[None]}

    text, prompt = "小熊小熊小熊买\u200b了。" * 60, Prompt("什么")
    found = task.predict(asking(text, prompt), Runtime(dict, head)).extracted
    assert sorted(found[prompt]) == [Span(start, start + 6) for start in range(0, 600, 10)]


def test_a_doubtful_span_may_head_a_relation_but_is_no_entity(task):
    def head(batch):
        tags = np.zeros((batch["unit_tokens"].shape[1], 2, 3))
        tags[0, :, :2] = 0.2
        return {"probabilities": np.stack([1 - tags.ravel(), tags.ravel()], axis=1)[None]}

    entity, relation = (Wanted(key, "朋友").prompt() for key in ("entities", "relations"))
    found = task.predict(asking("他走了。", entity, relation), Runtime(dict, head))
    assert [list(found.extracted[one]) for one in (entity, relation)] == [[], [Span(0, 1)]]
    # Validation does not count it as a right answer.
    assert [len(row.probabilities) for row in task.scored(found.example, found)] == [1]


def test_a_labelled_file_asks_each_text_its_schema_or_the_files_types(tmp_path):
    text = "小熊找兔子，兔子找小熊。"
    event = {"trigger": {"start": 8, "end": 9}, "type": "寻找"}
    rows = [
        {"text": text, "entities": [{"text": "兔子", "type": "动物"}]},
        {"text": text, "events": [event | {"arguments": [{"text": "小熊", "role": "目标"}]}]},
        {"text": "下雨了。", "entities": []},
        {"text": "下雨了。", "entities": [], "schema": {"entities": ["乐器"]}},
        {"text": "下雨了。", "entities": [{"text": "老虎", "type": "动物"}]},
    ]
    warnings = []
    faults = Faults(show=warnings.append)
    examples = list(extraction_examples(jsonl(tmp_path / "l.jsonl", rows), faults, None))
    assert [tuple(Prompt(*p[:3]) for p in one.prompts) for one in examples] == [
        (Prompt("动物", None, ((3, 5), (6, 8))),),
        (Prompt("事件:寻找", None, ((8, 9),)), Prompt("寻找:找的目标", (8, 9), ((9, 11),))),
        (Prompt("动物"),),
        (Prompt("乐器"),),
        (),
    ]
    assert not examples[-1].readable and "l.jsonl:5: '老虎' is not in the text" in warnings[0]


def test_a_relation_is_also_asked_of_a_wrong_head(tmp_path):
    row = {"text": "甲是乙的父亲。", "relations": [{"head": "乙", "tail": "甲", "type": "父亲"}]}
    (example,) = extraction_examples(jsonl(tmp_path / "l.jsonl", [row]), Faults(), None)
    asked = [(one.text, one.spans) for one in example.prompts]
    assert asked == [("谁的父亲", ((2, 3),)), ("乙的父亲", ((0, 1),)), ("甲的父亲", ())]
    roles = "relations/", "relations/tail", "relations/tail"
    assert [one.names for one in example.prompts] == [("relations:父亲", role) for role in roles]


def test_a_closed_set_keeps_its_own_names_in_place_and_no_others_nor_the_gate():
    first = with_names({}, ["猫", "狗", "PER"])
    gate = {"extraction.closed_familiar": np.ones((4, 1))}
    (before,), (after,) = first.values(), with_names(first | gate, ["per", "貓", "一"]).values()
    assert set(after[0]) == {0, *map(name_code, ["PER", "猫", "一"])}
    assert set(after[after == before]) == {0, *map(name_code, ["PER", "猫"])}
    with pytest.raises(InputError, match=f"has room for {MOST_KNOWN}"):
        with_names(first, map(str, range(MOST_KNOWN + 1)))


def test_a_closed_set_needs_frozen_adapters(cmrc, tiny_large, tmp_path):
    path = jsonl(tmp_path / "l.jsonl", toy_rows(20, 0))
    options = "--init", tiny_large, "--set=closed_set=true", "--out", tmp_path / "m"
    code, _, err = cmrc("train", "--train", path, *options)
    assert code == 2 and "--set adapters=false" in err


def test_the_recurrent_reader_refuses_such_a_file_by_name(cmrc, tmp_path):
    path = jsonl(tmp_path / "l.jsonl", [{"text": "下雨了。", "entities": []}])
    code, _, err = cmrc("train", "--train", path, "--out", tmp_path / "m")
    assert code == 2 and "holds texts for extraction" in err


def toy_rows(count, seed):
    """问 asks for animals, and 答 for 苹 of the token 苹果."""
    generator = random.Random(seed)
    for _ in range(count):
        one, other = generator.sample(ANIMALS, 2)
        text = f"{one}画了{generator.choice(THINGS[:3])}。{other}{'都说' * (seed + 1)}。"
        entities = [{"text": name, "type": "问"} for name in (one, other)]
        yield {"text": text, "entities": entities + [{"text": "苹", "type": "答"}] * ("苹" in text)}


@pytest.mark.slow
def test_a_users_own_file_trains_a_model_that_extracts(cmrc, tiny_roberta, tmp_path):
    train, valid = (jsonl(tmp_path / f"{n}.jsonl", toy_rows(n, n % 2)) for n in (400, 21))
    settings = "upper_layers=3", "rank=4", "batch_tokens=128", "learning_rate=0.02", "epochs=6"
    options = *TINY_LARGE, *(f"--set={one}" for one in settings), "--encoder", tiny_roberta
    assert (
        cmrc("train", "--train", train, "--valid", valid, *options, "--out", tmp_path / "m")[0] == 0
    )
    reader, text = Reader.load(tmp_path / "m"), "狐狸画了苹果。山羊都说。"
    assert reader.tasks == {"extraction"}
    found = reader.extract(text, {"entities": ["问", "答"]})
    listed = [(one["text"], one["type"]) for one in found["entities"]]
    assert listed == [("狐狸", "问"), ("苹", "答"), ("山羊", "问")]
    assert reader.extract(text, {"entities": ["答", "问"]}) == found

    # A third name is learnt as a closed set, and the first two answer as before.
    verb = {"entities": [{"text": "画了", "type": "说"}]}
    train, valid = (
        jsonl(tmp_path / f"{n}.jsonl", [row | verb for row in toy_rows(n, n % 2)])
        for n in (200, 11)
    )
    settings = "closed_set=true", "adapters=false", "learning_rate=0.003", "accumulate=1"
    options = *(f"--set={one}" for one in (*settings, "batch_tokens=64")), "--out", tmp_path / "c"
    given = "--init", tmp_path / "m", "--encoder", tiny_roberta, "--train", train, "--valid", valid
    assert cmrc("train", *given, *options)[0] == 0
    reader = Reader.load(tmp_path / "c")
    verbs = reader.extract(text, {"entities": ["说"]})["entities"]
    assert [one["text"] for one in verbs] == ["画了"]
    again = reader.extract(text, {"entities": ["问", "答"]})["entities"]
    assert [(one["text"], one["type"]) for one in again] == listed
