"""Model-written user questions on the public stories.

A language model wrote them, in the style of `user.tune`, and no person checked them. Each row of
the table names a stretch of a story by its offsets, so it holds none of the story's text.
"""

import gzip
import json
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import Source, sources_path
from cmrc.preprocess.formats.stories import read_stories
from cmrc.preprocess.segmentation.segment import segment
from cmrc.preprocess.text.overlap import StoryIndex
from cmrc.support.errors import Faults
from cmrc.support.files import sha256
from recipes.tasks.training_sets import Row, read_tsv
from recipes.workspace import CHILDREN, Workspace

TABLE = Path(__file__).with_name("model_written_questions.tsv")


def with_word(sentence: list[str], word: str) -> list[str]:
    """Cut a sentence again, so that this string is one word wherever it stands."""
    text, cuts = "".join(sentence), set(accumulate(map(len, sentence), initial=0))
    for match in re.finditer(re.escape(word), text):
        cuts = cuts.difference(range(*match.span())).union(match.span())
    return [text[start:end] for start, end in pairwise(sorted(cuts))]


def user_question(number: int, story: str, question: str, answer: str) -> Example:
    """Segmented as the contest's are, so that the answer is a word."""
    passage = segment(story)
    if not any(answer in sentence for sentence in passage):
        passage = [with_word(sentence, answer) for sentence in passage]
    asked = [word for sentence in segment(question) for word in sentence]
    texts = Text.from_lines(passage), Text.from_lines([asked])
    return Example(f"<qid_{number}>", *texts, answer=answer)


def one_word_rows(rows: Iterable[Row]) -> Iterator[Example]:
    """Those span questions whose answer is one word of a passage in prose, as user questions."""
    for number, row in enumerate(rows):
        passage, question = row["context"], row["question"]
        answer = "".join(row.get("answers", {}).get("text", []))
        is_plain = answer.isalpha() and "\n" not in passage and "_" not in question
        if is_plain and any(answer in sentence for sentence in segment(passage)):
            yield user_question(number, passage, question, answer)


def _examples(story_files: Iterable[Path]) -> Iterator[Example]:
    stories: dict[str, str] = {}
    for path in story_files:
        with gzip.open(path) as lines:
            stories |= {story["id"]: story["text"] for story in map(json.loads, lines)}
    for number, row in enumerate(read_tsv(TABLE)):
        story = stories[row["story"]][int(row["start"]) : int(row["end"])]
        yield user_question(number, story, row["question"], row["answer"])


def written_questions(workspace: Workspace) -> Source:
    """As a question file, without any on a story of `tune` or `report`."""
    stories = [workspace.data / "stories" / f"{name}.jsonl.gz" for name in CHILDREN]
    prefix = workspace.work / "data" / "large.written"
    source, made = Source(*labelled_paths(prefix)), {p.name: sha256(p) for p in (*stories, TABLE)}
    note = sources_path(source.questions)
    if not note.exists() or json.loads(note.read_bytes())["made"]["from"] != made:
        official = StoryIndex()
        for file in (*workspace.official("tune"), *workspace.official("report")):
            for story in read_stories(file.questions, Faults()):
                official.add(story.text)
        write_labelled(
            prefix, (e for e in _examples(stories) if not official.matches(e.passage.source))
        )
        record = {"sha256": sha256(source.questions), "made": {"from": made}}
        note.write_text(json.dumps(record), encoding="utf-8")
    return source
