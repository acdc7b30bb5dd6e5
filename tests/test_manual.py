"""The manual's examples run, and its two languages keep in step.

Each page runs from top to bottom in a folder of its own. `large` is a tiny random model with
every task, and the contest's files and pip's wheels are stand-ins, so nothing needs a network.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from cmrc import Reader
from cmrc.cli.main import _parser, main
from cmrc.datasets import fetch, subsets
from cmrc.model import folder as model_folder
from cmrc.model.transformer import source
from cmrc.preprocess.formats.doc_query import read_reference
from cmrc.support.errors import Faults
from tests import manual
from tests.helpers import ROOT, write
from tests.submission.stand_ins import use_stand_ins

DOCS = ROOT / "docs"
TRANSLATED = ("usage.md", "formats.md", "training.md", "submission.md")
PAGES = (*TRANSLATED, "claims.md", "extraction.md")
STORED = ROOT / "tests" / "stored" / "3"
TINY_REPOSITORY = "tests/tiny-roberta"

# Every other command runs.
NOT_RUN = {
    "pip install ": "needs a package index",
    "./test.sh ": "needs a GPU, and would run these tests",
    "CMRC_DATA=DIR ": "needs the public data, and replaces the shipped weights",
}
# These run in this process, which starts Keras once. test_installation.py has the scripts.
ENTRIES = {"cmrc ": [], "./run.sh ": ["predict"], "python train.py ": ["train"]}


def commands_of(page):
    return [command for block in manual.blocks(DOCS / page) for command in block.commands]


def arguments_of(command):
    """Those of `cmrc`, or None for a command that is left to the shell."""
    entry = next((entry for entry in ENTRIES if command.startswith(entry)), None)
    if entry is None or re.search("[|<>;&$]", command):
        return None
    arguments = list(ENTRIES[entry])
    for word in shlex.split(command.removeprefix(entry), comments=True):
        arguments += ("*" in word and sorted(map(str, Path().glob(word)))) or [word]
    return arguments


def promised_files(arguments):
    args = _parser().parse_args(arguments)
    match arguments:
        case ["predict", *_]:
            return list(filter(None, [args.answers, args.details]))
        case ["train", *_]:
            return [args.out / name for name in ("model.json", "metrics.csv", "learning-curve.png")]
        case ["data", "fetch", *_]:
            return [args.folder / name for name in fetch.BLOBS]
        case ["data", "perturb", *_] if not args.answers:
            return [Path(f"{args.out}.jsonl")]
        case ["data", "make-cloze" | "make-questions", *_]:
            return [Path(f"{args.out}.{end}") for end in ("doc_query", "answer", "sources.json")]
    return [out] if (out := getattr(args, "out", None)) not in (None, Path("-")) else []


def run_command(command, cmrc):
    """Return what it prints."""
    if arguments := arguments_of(command):
        promised = promised_files(arguments)
    else:
        promised = [Path(word) for word in command.split() if word == "answers.txt"]
    for path in promised:  # an earlier command may have written it
        path.unlink(missing_ok=True)
    if arguments:
        code, out, err = cmrc(*arguments)
        assert code or promised or out, f"{command}: gave nothing"
    else:
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(shell, capture_output=True, encoding="utf-8", timeout=600)
        code, out, err = done.returncode, done.stdout, done.stderr
    assert code == 0, f"{command}\n{err}"
    for path in promised:
        assert path.is_file() and path.stat().st_size, f"{command}: wrote no {path}"
    return out


def without_figures(text):
    return re.sub(r"[\d.]+%", "%", text)


def run_page(page, cmrc, capsys):
    printed = ""
    for block in manual.blocks(DOCS / page):
        if block.language == "sh":
            commands = (c for c in block.commands if not c.startswith(tuple(NOT_RUN)))
            printed = "".join(run_command(command, cmrc) for command in commands)
        elif block.language == "python":
            exec(compile(block.text, page, "exec"), {})
            assert (printed := capsys.readouterr().out)
        elif block.language == "text":  # what the block before it prints
            assert without_figures(block.text) in without_figures(printed)
        else:  # a question file
            assert not block.language, f"{page}: nothing here runs a block of {block.language}"
            write(Path("sample"), block.text)
            run_command("cmrc predict sample answered --strict", cmrc)


@pytest.fixture(scope="module", autouse=True)
def _offline(tmp_path_factory):
    """No real encoder is in reach, even of a child process."""
    # It reads its variables once, and later tests must not inherit these.
    import_module("huggingface_hub.constants")
    folder = tmp_path_factory.mktemp("manual")
    command = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m cmrc "$@"\n'
    write(folder / "cmrc", command).chmod(0o755)

    def download(repository, revision, checksums=None):
        assert repository == TINY_REPOSITORY, f"this test has no stand-in for {repository}"
        return STORED / "roberta"

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "download", download)
        use_stand_ins(patch)
        patch.setenv("CMRC_CACHE", str(folder / "cache"))
        patch.setenv("HF_HUB_CACHE", str(folder / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("PYTHON", sys.executable)
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        yield


@pytest.fixture(scope="module")
def every_task(tmp_path_factory):
    """The stored tiny `large`, with a few steps on each other task."""
    folder = tmp_path_factory.mktemp("every_task")
    manual.write_own_files(folder)
    model = shutil.copytree(STORED / "large", folder / "words")
    manifest = json.loads((model / "model.json").read_bytes())
    manifest["encoder"] |= {"repository": TINY_REPOSITORY, "revision": "0"}
    write(model / "model.json", json.dumps(manifest))
    files = "spans.json", "choices.csv", "labelled.jsonl", "claims.jsonl"
    for name, out in zip(files, ("a", "b", "c", "large"), strict=True):
        documents = ["--documents", folder / "pages"] if name == "claims.jsonl" else []
        options = ["--init", model, "--out", model := folder / out, "--set=adapters=false"]
        assert main(["train", *map(str, ["--train", folder / name, *documents, *options])]) == 0
    return model


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """The current folder, with the examples, a user's own files, and a contest to fetch from."""
    origin = manual.write_official(tmp_path / "origin")
    blobs = {name: fetch.blob_id(origin / name) for name in fetch.BLOBS}
    digests = {
        f"{track}.{part}": subsets.digest(
            read_reference(origin / "validation" / f"{track}.valid.answer", Faults()),
            subsets.ids(track, part),
        )
        for track in subsets.TRACKS
        for part in subsets.PARTS
    }
    monkeypatch.setattr(fetch, "OFFICIAL", str(origin))
    monkeypatch.setattr(fetch, "BLOBS", blobs)
    monkeypatch.setattr(subsets, "_known_digests", lambda: digests)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    manual.write_own_files(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tiny_default(every_task, monkeypatch):
    shipped = model_folder.shipped_folder
    monkeypatch.setattr(
        model_folder, "shipped_folder", lambda n: every_task if n == "large" else shipped(n)
    )
    assert Reader.load_default().tasks == {"words", "spans", "choices", "claims", "extraction"}


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tiny_default, clone, cmrc, capsys):
    if page == "submission.md" and sys.platform != "linux":
        pytest.skip("the stand-in wheels imitate Linux")
    run_page(page, cmrc, capsys)


@pytest.mark.parametrize(
    ("command", "finding"),
    [
        ("cmrc evaluate none.txt examples/story.answer", "none.txt"),
        ("cmrc evaluate --no-such-flag 2>&1 | cat", "no-such-flag"),
        ("true answers.txt", "wrote no answers.txt"),
    ],
)
def test_a_broken_example_fails(command, finding, clone, cmrc):
    with pytest.raises(AssertionError, match=finding):
        run_command(command, cmrc)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_parse(page):
    for arguments in filter(None, map(arguments_of, commands_of(page))):
        _parser().parse_args(arguments)


def options_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from options_of(command)


@pytest.mark.parametrize("page", PAGES)
def test_the_options_in_the_text_exist(page):
    of_others = {"--check", "--single", "--recipe", "--only"}  # a bundle's, and a recipe's
    named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", manual.prose(DOCS / page)))
    assert named - {*options_of(_parser()), *of_others} == set()


def test_each_reason_not_to_run_a_command_is_still_needed():
    commands = [command for page in PAGES for command in commands_of(page)]
    assert [start for start in NOT_RUN if not any(c.startswith(start) for c in commands)] == []


@pytest.mark.parametrize("page", TRANSLATED)
def test_both_languages_hold_the_same_examples_and_sections(page):
    """So the examples need only run once."""
    english, chinese = DOCS / page, DOCS / "zh" / page
    assert manual.blocks(chinese) == manual.blocks(english) != []
    assert manual.outline(chinese) == manual.outline(english)
    assert (chinese, "") in manual.links(english) and (english, "") in manual.links(chinese)


def test_every_chinese_page_is_compared():
    assert {page.name for page in (DOCS / "zh").glob("*.md")} == set(TRANSLATED)


def test_links_and_anchors_resolve():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in (*ROOT.glob("README*.md"), *DOCS.rglob("*.md"))
        for target, anchor in manual.links(page)
        if not target.exists() or (anchor and anchor not in manual.anchors(target))
    ]
    assert broken == []
