"""Read the manual's pages, and write the files that their examples take for granted."""

import json
import random
import re
from dataclasses import replace
from typing import NamedTuple

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.formats.doc_query import write_labelled
from tests.helpers import ANIMALS, THINGS, VERBS, toy_examples, write, write_parts

_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^(#+) (.*)", re.MULTILINE)


class Block(NamedTuple):
    language: str
    text: str

    @property
    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        return [" ".join(line.split()) for line in lines if line.strip()]


def blocks(page):
    return [Block(*found) for found in _FENCE.findall(page.read_text(encoding="utf-8"))]


def prose(page):
    return _FENCE.sub("", page.read_text(encoding="utf-8"))


def outline(page):
    """For each section, what a translation keeps: its level, its table rows and its code."""
    _, *parts = _HEADING.split(prose(page))
    return [
        (level, len(re.findall(r"^\|", body, re.MULTILINE)), set(re.findall("`([^`]+)`", body)))
        for level, body in zip(parts[::3], parts[2::3], strict=True)
    ]


def anchors(page):
    """As GitHub makes them."""
    titles = (title.lower() for _, title in _HEADING.findall(prose(page)))
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}


def links(page):
    """Each relative link, as its file and its anchor."""
    for target in re.findall(r"\]\(([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def _write_questions(prefix, track, seed):
    """Their ids are in neither `tune` nor `report`."""
    wanted = (e for e in toy_examples(24, seed) if e.is_cloze == (track == "cloze"))
    prefix.parent.mkdir(parents=True, exist_ok=True)
    write_labelled(prefix, (replace(e, qid=f"<qid_{9000 + n}>") for n, e in enumerate(wanted)))


def write_official(folder):
    """Toy questions, under the names of the contest's files."""
    for seed, track in enumerate(("cloze", "user")):
        _write_questions(folder / "validation" / f"{track}.valid", track, seed)
        _write_questions(folder / "test" / f"{track}.test", track, seed + 2)
    _write_questions(folder / "train" / "train", "cloze", 4)
    whole = folder / "train" / "train.doc_query"
    write_parts(folder / "train", whole.read_bytes(), cut=500)
    whole.unlink()
    return folder


def _write_lines(path, rows):
    write(path, "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows))


def write_own_files(folder):
    """What docs/training.md supposes that a user has."""
    _write_questions(folder / "mine", "user", 5)
    generator = random.Random(0)
    paragraphs, choices, pages, claims, labelled = [], ["文章,问题,A,B,答案"], [], [], []
    for number, animal in enumerate(ANIMALS):
        verb, (thing, other) = generator.choice(VERBS), generator.sample(THINGS, 2)
        passage = f"{animal}{verb}了{thing}，{ANIMALS[number - 1]}画了{other}。"
        question = f"{animal}{verb}了什么？"
        asked = {"id": str(number), "question": question, "answers": [{"text": thing}]}
        paragraphs.append({"context": passage, "qas": [asked]})
        choices.append(f"{passage},{question},{thing},{other},A")
        pages.append({"id": animal, "text": passage})
        labelled.append({"text": passage, "entities": [{"text": thing, "type": "东西"}]})
        claim = f"{animal}{verb}了{(thing, other)[number % 2]}。"
        evidence = [[[None, None, animal, 0]]]
        claims.append({"claim": claim, "label": LABELS[number % 2], "evidence": evidence})
    _write_lines(folder / "spans.json", [{"data": [{"paragraphs": paragraphs}]}])
    write(folder / "choices.csv", "\n".join(choices))
    _write_lines(folder / "claims.jsonl", claims)
    _write_lines(folder / "labelled.jsonl", labelled)
    (folder / "pages").mkdir()
    _write_lines(folder / "pages" / "animals.jsonl", pages)
