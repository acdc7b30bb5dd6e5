"""Model-written children's stories, with user questions and synthetic cloze questions on them.

model_written/stories/README.md describes the tables.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import Source
from recipes.large.written import user_question
from recipes.tasks.training_sets import read_tsv
from recipes.workspace import Workspace

TABLES = Path(__file__).parent / "model_written" / "stories"
_HELD_OUT = 3  # one story in so many


class Story(NamedTuple):
    text: str
    questions: list[tuple[str, str]]  # each with its answer

    @property
    def number(self) -> int:
        """It stays the same when other stories are added."""
        return zlib.crc32(self.text.encode())


def stories(held_out: bool) -> list[Story]:
    found: list[Story] = []
    for path in sorted(TABLES.glob("*.tsv")):
        for row in read_tsv(path):
            if row["row"] == "story":
                found.append(Story(row["text"], []))
            else:
                found[-1].questions.append((row["text"], row["answer"]))
    kept = (story for story in found if (story.number % _HELD_OUT == 0) == held_out)
    return sorted(kept, key=lambda story: story.number)


def _name(held_out: bool) -> str:
    return f"model_written.stories.{'held_out' if held_out else 'train'}"


def story_questions(workspace: Workspace, held_out: bool = False) -> list[Source]:
    prefix = workspace.work / "data" / f"{_name(held_out)}.user"
    asked = ((story.text, *one) for story in stories(held_out) for one in story.questions)
    write_labelled(prefix, (user_question(number, *one) for number, one in enumerate(asked)))
    return [Source(*labelled_paths(prefix))]


def story_cloze(workspace: Workspace, seed: int = 0, held_out: bool = False) -> list[Source]:
    rows = ({"id": str(story.number), "text": story.text} for story in stories(held_out))
    path = workspace.json_lines(name := _name(held_out), rows)
    return [workspace.make(f"{name}.cloze{seed}", "make-cloze", [path], per_passage=16, seed=seed)]
