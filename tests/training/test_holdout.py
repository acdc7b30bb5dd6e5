import random
from dataclasses import replace

import pytest

from cmrc.model.checkpoint import Checkpoint
from cmrc.model.folder import open_model
from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.training import holdout, train
from cmrc.training.holdout import hold_out
from tests.helpers import STORY, STORY_ANSWERS, TINY, example, toy_examples, write_parts


def stories(prefix, count, blanks=(3, 20, 41)):
    """Each story is asked about at each blank, so no two of its passages are the same."""
    examples = []
    for story in range(count):
        generator = random.Random(story)
        words = [chr(generator.randrange(0x4E00, 0x5E00)) for _ in range(60)]
        for blank in blanks:
            text = " ".join([*words[:blank], "XXXXX", *words[blank + 1 :]])
            examples.append(replace(example(text, text, words[0]), qid=f"<{story}_{blank}>"))
    write_labelled(prefix, examples)
    return Source(*labelled_paths(prefix))


def stories_in(sources):
    return {qid.split("_")[0] for source in sources for qid in source.only}


def test_a_tenth_is_held_out_in_whole_stories_across_files(tmp_path, capsys):
    first, second = stories(tmp_path / "a", 40), stories(tmp_path / "b", 40, blanks=(9,))
    kept, held = hold_out([first, second, first])
    assert "held out: 16 of 160 questions" in capsys.readouterr().err
    assert [len(source.only) for source in kept] == [108, 36, 108]
    assert [len(source.only) for source in held] == [12, 4]
    assert len(stories_in(held)) == 4 and not stories_in(held) & stories_in(kept)


def test_a_large_set_gives_up_only_enough(tmp_path, monkeypatch):
    monkeypatch.setattr(holdout, "_ENOUGH_QUESTIONS", 5)
    kept, (held,) = hold_out([stories(tmp_path / "a", 100)])
    assert len(held.only) == 6 and not stories_in([held]) & stories_in(kept)


def test_one_story_or_answers_without_questions_are_refused(cmrc, tmp_path):
    source = stories(tmp_path / "a", 1)
    command = ["train", "--train", source.questions, "--answers", source.answers]
    code, _, err = cmrc(*command, "--out", tmp_path / "m")
    assert code == 2 and "too few different stories" in err and "--valid" in err
    code, _, err = cmrc(*command, "--valid-answers", STORY_ANSWERS, "--out", tmp_path / "m")
    assert code == 2 and "Add --valid" in err and not (tmp_path / "m").exists()


@pytest.mark.slow
def test_run_without_valid_records_what_it_held_out(cmrc, tmp_path):
    source = stories(tmp_path / "a", 20)
    parts = write_parts(tmp_path, source.questions.read_bytes(), 1001)
    options = ["--preset", "paper", *TINY, "--set", "epochs=1", "--out", tmp_path / "m"]
    code, _, err = cmrc("train", "--train", *parts, "--answers", source.answers, *options)
    assert code == 0 and "training on 54 questions; validating on 6 questions" in err
    (run,) = open_model(str(tmp_path / "m")).history
    assert run["held_out"] and run["train"][0]["file"] == "train.doc_query.part.0-1.zip"


def test_run_that_began_with_separate_parts_resumes_so(cmrc, tmp_path, monkeypatch):
    def stop(device):
        raise KeyboardInterrupt

    def begin(out, run):
        Checkpoint(run).save(out / "checkpoint.npz")
        return Checkpoint(run)

    data = STORY.read_bytes()
    parts = write_parts(tmp_path, data, data.index(b"\n", data.index(b"<qid_0>")) + 1)
    command = ["train", "--train", *parts, "--answers", STORY_ANSWERS, "--out", tmp_path / "m"]
    write_labelled(tmp_path / "v", toy_examples(3, seed=0))
    command += ["--valid", tmp_path / "v.doc_query", "--valid-answers", tmp_path / "v.answer"]
    (tmp_path / "m").mkdir()
    monkeypatch.setattr(train, "load_keras", stop)
    with monkeypatch.context() as earlier:
        earlier.setattr("cmrc.preprocess.formats.sources.join_parts", list)
        earlier.setattr(train, "_starting_point", begin)
        assert cmrc(*command)[0] == 130
    assert len(Checkpoint.load(tmp_path / "m" / "checkpoint.npz").run["train"]) == 2
    assert cmrc(*command, "--resume")[0] == 130  # and not refused
