"""A full-text index of documents, in SQLite's FTS5. It finds passages: runs of a few sentences."""

import hashlib
import json
import math
import reprlib
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from cmrc.preprocess.documents.content import page_at
from cmrc.support.errors import InputError
from cmrc.verification.documents import Document
from cmrc.verification.search_terms import expected_share, normalised, terms
from cmrc.verification.sections import Context, Section, Sentence

# Raise it with any change to the tables, the sentences or the terms.
FORMAT = 4
SCHEMA = """
CREATE TABLE documents (
    key INTEGER PRIMARY KEY, id TEXT UNIQUE, title TEXT, source TEXT, place TEXT, digest BLOB,
    sentences INTEGER, pages TEXT
);
CREATE INDEX by_source ON documents (source);
CREATE TABLE passages (key INTEGER PRIMARY KEY, document INTEGER, labels TEXT, sentences TEXT);
CREATE INDEX by_document ON passages (document);
CREATE VIRTUAL TABLE search USING fts5(terms, tokenize="ascii tokenchars '.'");
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(search, row);
"""
_PASSAGE_BYTES = 3_000
# BM25 is computed for every match, so a query takes its rarest terms, up to this many matches.
_MOST_MATCHES = 4_000
# Few documents say little of how rare a term is, so the language at large counts as this many.
_PRIOR_PASSAGES = 100


class RepeatedIdError(InputError):
    """Neither document is the one to leave out."""


class Selected(NamedTuple):
    document: str
    context: Context
    sentence: Sentence


@dataclass(frozen=True)
class Passage:
    """It lies within one section."""

    document: str
    context: Context
    sentences: tuple[Sentence, ...]
    lead: Selected  # the document's first, which often names the subject that the others omit

    @property
    def body(self) -> tuple[Sentence, ...]:
        """Without the headings, which are read with each sentence, unless there is nothing else."""
        others = tuple(one for one in self.sentences if not self.context.is_heading(one))
        return others or self.sentences[-1:]


def _passages(sections: Iterable[Section]) -> Iterator[Section]:
    for context, sentences in sections:
        passage: list[Sentence] = []
        size = 0
        for sentence in sentences:
            if size > _PASSAGE_BYTES:
                yield Section(context, passage)
                passage, size = [], 0
            passage.append(sentence)
            size += len(sentence.text.encode())
        yield Section(context, passage)


def _terms(texts: Iterable[str]) -> str:
    return " ".join(term for text in texts for term in terms(normalised(text), with_parts=True))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def remove(connection: sqlite3.Connection, key: int) -> None:
    passages = connection.execute("SELECT key FROM passages WHERE document = ?", [key]).fetchall()
    connection.executemany("DELETE FROM search WHERE rowid = ?", passages)
    connection.execute("DELETE FROM passages WHERE document = ?", [key])
    connection.execute("DELETE FROM documents WHERE key = ?", [key])


def erase_removed(connection: sqlite3.Connection) -> None:
    """FTS5 only marks a row's terms as deleted, and SQLite leaves old bytes in its free space."""
    connection.execute("INSERT INTO search (search) VALUES ('optimize')")
    connection.commit()
    connection.execute("VACUUM")


def put(connection: sqlite3.Connection, document: Document, source: str = "") -> None:
    """Add a document. One of that id whose source is null is an older version, and gives way."""
    content = document.content
    whole = _json([document.title, content.text, content.blocks, content.pages, document.numbered])
    digest = hashlib.sha256(whole.encode()).digest()
    place = document.place.encode(errors="backslashreplace").decode()
    query = "SELECT key, source, place, digest FROM documents WHERE id = ?"
    for key, old_source, old_place, old_digest in list(connection.execute(query, [document.id])):
        if old_source is not None:
            raise RepeatedIdError(
                f"{place}: the id {reprlib.repr(document.id)} is also at {old_place}. "
                "Give each document its own."
            )
        if old_digest == digest:
            update = "UPDATE documents SET source = ?, place = ? WHERE key = ?"
            connection.execute(update, [source, place, key])
            return
        remove(connection, key)
    if not (sections := document.sections()):
        return
    count, lead = sum(len(section.sentences) for section in sections), sections[0].sentences[0]
    row = document.id, document.title, source, place, digest, count, _json(content.pages)
    added = connection.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
    for context, passage in _passages(sections):
        stored = added.lastrowid, _json(context[1:]), _json(passage)
        key = connection.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", stored).lastrowid
        texts = {one.number: one.text for one in [*(context.headings or [lead]), *context.labels]}
        texts |= {one.number: one.text for one in passage}
        found = _terms([document.title, *texts.values()])
        connection.execute("INSERT INTO search (rowid, terms) VALUES (?, ?)", [key, found])


def _sentences(stored: str) -> tuple[Sentence, ...]:
    return tuple(map(Sentence._make, json.loads(stored)))


def _context(title: str, stored: str) -> Context:
    headings, header, is_table = json.loads(stored)
    header = header and Sentence._make(header)
    return Context(title, tuple(map(Sentence._make, headings)), header, is_table)


def _any_of(words: Iterable[str]) -> str:
    """Each is quoted, so that none is read as an operator."""
    return " OR ".join('"{}"'.format(word.replace('"', '""')) for word in words)


class Index:
    """Searches a database that no longer changes. Threads may share it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._lock = connection, threading.Lock()
        self._counts: dict[str, int] = {}  # of common terms, which are slow to count
        totals = "SELECT count(*), coalesce(sum(sentences), 0) FROM documents"
        ((documents, sentences),) = self._rows(totals)
        self.documents: int = documents
        self.sentences: int = sentences
        ((self._size,),) = self._rows("SELECT count(*) FROM passages")

    def __del__(self) -> None:
        self._connection.close()

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()

    def _count(self, term: str) -> int:
        if term in self._counts:
            return self._counts[term]
        rows = self._rows("SELECT doc FROM vocabulary WHERE term = ?", term)
        count: int = rows[0][0] if rows else 0
        if count > self._size / 100:
            self._counts[term] = count
        return count

    def weight(self, term: str) -> float:
        """Its inverse document frequency."""
        expected = _PRIOR_PASSAGES * expected_share(term)
        return math.log((self._size + _PRIOR_PASSAGES) / (self._count(term) + expected))

    def _rarest(self, words: Iterable[str]) -> list[str]:
        chosen: list[str] = []
        matches = 0
        for count, word in sorted((self._count(word), word) for word in set(words)):
            if chosen and (matches + count > _MOST_MATCHES):
                break
            if count:
                chosen.append(word)
                matches += count
        return chosen

    def _passages_where(self, condition: str, *values: object) -> list[Passage]:
        rows = self._rows(
            f"""SELECT id, title, passages.labels, passages.sentences, lead.labels, lead.sentences
            FROM passages JOIN documents ON passages.document = documents.key
            JOIN passages AS lead ON lead.key = (
                SELECT min(key) FROM passages WHERE document = documents.key
            ) WHERE {condition}""",
            *values,
        )
        return [
            Passage(
                name,
                _context(title, labels),
                _sentences(own),
                Selected(name, _context(title, first_labels), _sentences(first)[0]),
            )
            for name, title, labels, own, first_labels, first in rows
        ]

    def page(self, document: str, offset: int) -> int | None:
        """That of a PDF on which this character stands."""
        ((pages,),) = self._rows("SELECT pages FROM documents WHERE id = ?", document)
        return page_at(json.loads(pages), offset)

    def search(self, words: Iterable[str], most: int) -> list[Passage]:
        """The best passages by BM25."""
        if not (chosen := self._rarest(words)):
            return []
        query = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY bm25(search) LIMIT ?"
        keys = self._rows(query, _any_of(chosen), most)
        return [found for (key,) in keys for found in self._passages_where("passages.key = ?", key)]

    def passages(self, document: str | None = None) -> list[Passage]:
        """Those of one document, or else all."""
        if document is None:
            return self._passages_where("1 ORDER BY id, passages.key")
        return self._passages_where("id = ? ORDER BY passages.key", document)


def index_in_memory(documents: Iterable[Document]) -> Index:
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    connection.executescript(SCHEMA)
    with connection:
        for document in documents:
            put(connection, document)
    return Index(connection)
