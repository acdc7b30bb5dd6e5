"""The one way to read a passage, a document or a file of stories, whatever its format."""

import re
from collections.abc import Iterable
from pathlib import Path

from cmrc.preprocess.documents.content import Content, Part, assemble
from cmrc.preprocess.documents.plain import plain_content
from cmrc.support.errors import InputError, OnFault, warn
from cmrc.support.files import is_binary, open_bytes, open_text, read_text
from cmrc.support.installation import require_libraries
from cmrc.support.kinds import HTML, MARKDOWN, PDF, PROLOGUE, WORD, kind_of, markup_of

MOST_FILE_BYTES = 200_000_000  # of a Word file or a PDF

_KINDS = "plain text, .docx, PDF, HTML or Markdown"
_HEAD_CHARACTERS = 20_000
_SVG = re.compile(rf"(?is){PROLOGUE}<(?:!doctype svg|svg)\b")
_XML = re.compile(r"[\s\ufeff]*<\?xml\b")
_NOT_TEXT = re.compile("[\0\udc80]")  # the second stands for undecodable bytes


def format_of(path: Path, encoding: str | None = None) -> str | None:
    """None for plain text or JSON. Any kind that cannot be read is refused by its name."""
    with open_bytes(path) as stream:
        kind = kind_of(stream)
    if not kind:
        with open_text(path, encoding) as text:
            try:
                head = text.read(_HEAD_CHARACTERS)
            except UnicodeError:  # whoever reads it names the damage
                return None
        if not encoding and (damage := _NOT_TEXT.search(head)) and is_binary(path):
            line = 1 + head.count("\n", 0, damage.start())
            raise InputError(
                f"{path}:{line}: this is binary data, not text. Save it as {_KINDS}.",
                code="binary_file",
            )
        if markup := markup_of(head, path.name):
            return markup
        kind = "an SVG picture" if _SVG.match(head) else "XML" if _XML.match(head) else None
    if kind in (None, PDF, WORD):
        return kind
    remedy = "Run text recognition (OCR) on it, and save" if "picture" in str(kind) else "Save"
    raise InputError(
        f"{path}: is {kind}, which cannot be read. {remedy} it as {_KINDS}.",
        code="picture" if "picture" in str(kind) else "other_kind",
        kind=kind,
    )


def _bytes(path: Path, kind: str) -> bytes:
    with open_bytes(path) as stream:
        content = stream.read(MOST_FILE_BYTES + 1)
    if len(content) > MOST_FILE_BYTES:
        raise InputError(
            f"{path}: is {kind} of over {MOST_FILE_BYTES:,} bytes. Split it.",
            code="too_large",
            megabytes=MOST_FILE_BYTES / 1e6,
        )
    return content


def _parts(path: Path, kind: str, encoding: str | None, on_fault: OnFault) -> Iterable[Part]:
    """Each library is imported only for a file that needs it."""
    if kind == PDF:
        require_libraries(path, "pypdfium2")
        from cmrc.preprocess.documents.pdf import pdf_parts

        return pdf_parts(_bytes(path, kind), path, on_fault)
    if kind == WORD:
        require_libraries(path, "python-docx")
        from cmrc.preprocess.documents.word import word_parts

        return word_parts(_bytes(path, kind), path)
    require_libraries(path, "lxml", *(["markdown-it-py"] if kind == MARKDOWN else []))
    from cmrc.preprocess.documents.markup import html_parts, markdown_parts

    return (html_parts if kind == HTML else markdown_parts)(read_text(path, encoding), path)


def read_content(
    path: Path, kind: str | None, encoding: str | None = None, on_fault: OnFault = warn
) -> Content:
    """`kind` is what `format_of` gave. Plain text stays as it is, so offsets hold in the file."""
    if kind is None:
        return plain_content(read_text(path, encoding))
    content = assemble(_parts(path, kind, encoding, on_fault), path)
    if not content.text and kind != MARKDOWN:
        raise InputError(
            f"{path}: is {kind} with no text. If it has pictures of text, run text recognition "
            "(OCR) on them first.",
            code="no_text",
        )
    return content
