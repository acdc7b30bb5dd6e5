"""Stories from documents, JSON Lines or question files, and passages of the contest's length."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cmrc.preprocess.documents.reading import format_of, read_content
from cmrc.preprocess.example import BLANK_KEY, Example
from cmrc.preprocess.formats.doc_query import holds_passages, read_questions
from cmrc.preprocess.formats.json_text import read_objects
from cmrc.preprocess.segmentation.segment import segment
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import MOST_DOCUMENT_CHARACTERS, has_surrogate, read_lines
from cmrc.vocab.fold import fold

Sentences = list[list[str]]

LONGEST_PASSAGE = 481  # words, as in the official files
SHORTEST_PASSAGE = 30
# A blank line after less text than this follows a title or a paragraph, not a whole story.
_SHORTEST_STORY_CHARACTERS = 200


@dataclass(frozen=True)
class Story:
    text: str
    segmented: Sentences | None = None  # a question file's own segmentation

    def sentences(self) -> Sentences:
        return self.segmented or segment(self.text)


def story_of(example: Example, answer: str | None) -> Story:
    """A question's passage, with its blank filled, or else without the blank's sentence."""
    sentences = []
    for sentence in example.passage.lines():
        blanks = [fold(word) == BLANK_KEY for word in sentence]
        if answer and example.is_cloze:
            sentences.append([answer if b else w for w, b in zip(sentence, blanks, strict=True)])
        elif not any(blanks):
            sentences.append(sentence)
    return Story("\n".join(map("".join, sentences)), sentences)


def read_stories(path: Path, faults: Faults, encoding: str | None = None) -> list[Story]:
    if kind := format_of(path, encoding):
        text = read_content(path, kind, encoding).text
        texts = list(_plain_texts(list(enumerate(text.split("\n")))))
    elif holds_passages(path, encoding):
        return [story_of(example, None) for example in read_questions(path, faults, encoding)]
    else:
        lines = list(read_lines(path, encoding, MOST_DOCUMENT_CHARACTERS))
        first = next((line for _, line in lines if line), "")
        is_json = first.startswith("{") or {".jsonl", ".json"} & set(path.suffixes)
        texts = list(_json_texts(path, encoding) if is_json else _plain_texts(lines))
    if not texts:
        raise InputError(f"{path}:1: holds no story. Name a file of plain text or JSON Lines.")
    return [Story(text) for text in texts]


def _json_texts(path: Path, encoding: str | None) -> Iterator[str]:
    for place, record in read_objects(path, encoding):
        if not isinstance(text := record.get("text"), str) or has_surrogate(text):
            raise InputError(f'{place}: this is not a story. Write each line as {{"text": "..."}}.')
        yield text.replace("\0", "").strip()  # a NUL would make the question file unreadable


def _plain_texts(lines: list[tuple[int, str]]) -> Iterator[str]:
    story: list[str] = []
    for _, line in lines:
        if line:
            story.append(line)
        elif sum(map(len, story)) >= _SHORTEST_STORY_CHARACTERS:
            yield "\n".join(story)
            story = []
    if story:
        yield "\n".join(story)


def passages(sentences: Sentences, generator: random.Random) -> Iterator[Sentences]:
    """Cut a story at sentence ends into passages no longer than the official ones."""
    sentences = [sentence for sentence in sentences if len(sentence) <= LONGEST_PASSAGE]
    remaining = sum(map(len, sentences))
    passage: Sentences = []
    size = target = 0
    for sentence in sentences:
        if passage and size + len(sentence) > target:
            if size >= SHORTEST_PASSAGE:
                yield passage
            passage, size = [], 0
        if not passage:
            # Leave the last passage a fair length too.
            most = min(LONGEST_PASSAGE, max(remaining - 200, 280))
            target = remaining if remaining <= LONGEST_PASSAGE else generator.randint(260, most)
        passage.append(sentence)
        size += len(sentence)
        remaining -= len(sentence)
    if size >= SHORTEST_PASSAGE:
        yield passage
