"""Name a file that is not plain text by its content, whatever its suffix says."""

import io
import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO, cast

PDF, WORD, EXCEL = "a PDF", "a Word file", "an Excel workbook"
HTML, MARKDOWN = "a web page", "Markdown"

_SIGNATURES = {
    PDF: rb"(?:\xef\xbb\xbf)?\s*%PDF-\d",
    "an RTF file": rb"(?:\xef\xbb\xbf)?\s*\{\\rtf",
    "an old Office or WPS file (.doc, .xls, .ppt), or one with a password": rb"\xd0\xcf\x11\xe0",
    "a PNG picture": rb"\x89PNG",
    "a JPEG picture": rb"\xff\xd8\xff",
    "a GIF picture": rb"GIF8[79]a",
    "a TIFF picture": rb"II\*\0|MM\0\*",
    "a BMP picture": rb"BM.{4}\0{4}",
    "a WebP picture": rb"RIFF.{4}WEBP",
    "a HEIF picture": rb"\0.{3}ftyp(?:hei|mif|avi)",
    "a DjVu scan": rb"AT&TFORM",
    "a CAJ file": rb"CAJ\0|KDH 2\.00",
    "a PostScript file": rb"%!PS",
    "a web archive (.mht)": rb"(?:[\w-]+:[^\n]*\n){0,6}Content-Type: multipart/related",
    "a Kindle book": rb".{60}BOOKMOBI",
    "a compiled help file (.chm)": rb"ITSF\x03",
    "sound or video": rb"\0.{3}ftyp|RIFF.{4}(?:WAVE|AVI )|ID3[\2-\4]|OggS\0|fLaC|\x1aE\xdf\xa3",
    "a RAR archive": rb"Rar!\x1a",
    "a 7z archive": rb"7z\xbc\xaf",
    "an xz archive": rb"\xfd7zXZ",
    "a bzip2 archive": rb"BZh\d1AY&SY",
    "a tar archive": rb".{257}ustar[\0 ]",
    "an SQLite database": rb"SQLite format 3\0",
    "a program": rb"\x7fELF|MZ.\0.\0\0\0",
}
# The first of these members that a zip has tells what it is.
_MEMBERS = {
    "word/document.xml": WORD,
    "word/document2.xml": WORD,
    "xl/workbook.xml": EXCEL,
    "ppt/presentation.xml": "a PowerPoint file",
    "[Content_Types].xml": "an Office file",
    "META-INF/manifest.xml": "an OpenDocument file",
    "META-INF/container.xml": "an EPUB book",
    "Index/Document.iwa": "a Pages, Numbers or Keynote file",
    "OFD.xml": "an OFD file",
}
_HEAD_BYTES = 512
PROLOGUE = r"[\s\ufeff]*+(?:<\?xml[^>]*>\s*+)?(?:<!--.*?-->\s*+)*+"  # before a first tag
_PAGE = rf"(?is){PROLOGUE}<(?:!doctype html|html|head|body|meta)\b"
_FRAGMENT = rf"(?is){PROLOGUE}<(p|div|h[1-6]|table|ul|article|section)\b.*</\1>"
_MARKDOWN = r"(?m)^#{1,6} \S|^```|^\|? *:?-{3,}:? *\||\*\*[^\s*][^*\n]*\*\*|\]\([^\s)]+\)"
_JSON = r"""[\s\ufeff]*(?:\{\s*"|\[\s*[\[{])"""
# The comments of a question file, or of its answers, look like headings.
_DOC_QUERY = r"(?m)^[ \t\ufeff]*[^\s|]{1,99}[ \t]*[|｜]{3}"
_SUFFIXES = {
    **dict.fromkeys([".html", ".htm", ".xhtml"], HTML),
    **dict.fromkeys([".md", ".markdown"], MARKDOWN),
}


def kind_of_zip(members: Collection[str]) -> str | None:
    """None for a mere archive."""
    return next((kind for name, kind in _MEMBERS.items() if name in members), None)


def kind_of(stream: IO[bytes]) -> str | None:
    """Such as "a PDF", or None for what may be text. The stream stays at its start."""
    head = cast(io.BufferedReader, stream).peek(_HEAD_BYTES)[:_HEAD_BYTES]
    if head.startswith(b"PK\3\4") and stream.seekable():
        with zipfile.ZipFile(stream) as archive:
            kind = kind_of_zip(archive.namelist())
        stream.seek(0)
        return kind or "a zip inside an archive"
    found = (kind for kind, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL))
    return next(found, None)


def markup_of(head: str, name: str) -> str | None:
    """HTML, Markdown or neither. Any text is Markdown, so content counts only with no suffix."""
    suffix = Path(name.lower().removesuffix(".gz").removesuffix(".zip")).suffix
    if re.match(_PAGE, head):
        return HTML
    if suffix or re.match(_JSON, head) or re.search(_DOC_QUERY, head):
        return _SUFFIXES.get(suffix)
    return HTML if re.match(_FRAGMENT, head) else MARKDOWN if re.search(_MARKDOWN, head) else None
