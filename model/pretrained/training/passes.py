"""Training questions in passes: one sequence for each person's question, or for several blanks."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cmrc.model.pretrained.sequence import Question, Sequencer, Window, with_all_blanks


class Labelled(NamedTuple):
    question: Question
    answer: str  # folded

    def story(self) -> str | None:
        """What all cloze questions on one passage have in common."""
        blank, keys = self.question.query.passage_blank, self.question.keys
        if blank is None:
            return None
        filled = " ".join([*keys[:blank], self.answer, *keys[blank + 1 :]])
        return hashlib.sha256(filled.encode()).hexdigest()[:16]


def group(stories: Iterable[str | None], most_blanks: int) -> list[list[int]]:
    """The indices of the questions in each pass. Those of one pass see each other's blanks."""
    sharing: dict[str | int, list[int]] = {}
    for index, story in enumerate(stories):
        sharing.setdefault(story or index, []).append(index)
    passes = []
    for indices in sharing.values():
        count = -(-len(indices) // most_blanks)
        passes += [indices[first::count] for first in range(count)]
    return passes


def teachable(sequencer: Sequencer, members: Sequence[Labelled]) -> tuple[list[Labelled], Window]:
    """A pass's one window, and the questions that have their blank and their answer in it."""
    question, answer = members[len(members) // 2]
    window = sequencer.windows(question, question.keys.index(answer))[0]
    if question.query.passage_blank is not None:
        members = [member for member in members if window.holds_blank(member.question)]
    keys = with_all_blanks([member.question for member in members])[0][window.start : window.end]
    return [member for member in members if member.answer in keys], window
