"""What a browser would show of HTML or Markdown. Nothing that it links to is fetched."""

import re
from collections.abc import Hashable, Iterator
from itertools import zip_longest
from typing import Any

from lxml import etree

from cmrc.preprocess.documents.content import Paragraph, Part
from cmrc.preprocess.documents.headings import may_be_heading
from cmrc.preprocess.documents.tables import MOST_COLUMNS, Table
from cmrc.preprocess.text.dictionary import HAN
from cmrc.support.errors import InputError

MOST_HTML_CHARACTERS = 10_000_000
MOST_MARKDOWN_CHARACTERS = 2_000_000
_MOST_CELLS = 1_000_000  # of a table, with its merged cells spread out

_UNSEEN = """head script style template noscript svg canvas iframe object nav rt rp select button
textarea del s strike""".split()
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *"""address article aside blockquote body br caption center dd details div dl dt fieldset
    figcaption figure footer form header hr legend li main ol p pre section summary table td th tr
    ul""".split(),
    *_HEADINGS,
}
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_WIDE = rf"(?:{HAN}|[，。、；：！？“”（）《》])"
_WRAP = re.compile(rf"(?<={_WIDE})[ \t]*+\n\s*+(?={_WIDE})")
_FRONT_MATTER = re.compile(r"\A---\n(?=[\w-]+:).*?\n(?:---|\.\.\.)\n", re.DOTALL)
# CommonMark leaves these as stars if a Chinese mark stands inside them and a character outside.
_BOLD = re.compile(r"\*\*(?=\S)([^*\n]+)(?<=\S)\*\*")


def _collapsed(text: str) -> str:
    return " ".join(_WRAP.sub("", text).split())


def _text(element: Any) -> str:
    return " ".join(filter(None, (part.text for part in _paragraphs(element))))


def _span(cell: Any, name: str, most: int) -> int:
    written = cell.get(name, "").strip()[:6]
    return min(max(int(written), 1), most) if written.isdecimal() else 1


def _table(element: Any, place: object) -> Table:
    rows = list(element.iter("tr"))
    grid: list[dict[int, str]] = [{} for _ in rows]
    size = 0
    for number, row in enumerate(rows):
        column = 0
        for cell in row.iter("td", "th"):
            while column in grid[number]:
                column += 1
            columns = range(column, column + _span(cell, "colspan", MOST_COLUMNS))
            text = _text(cell)
            for line in grid[number : number + _span(cell, "rowspan", len(rows))]:
                line.update(dict.fromkeys(columns, text))
                if (size := size + len(columns)) > _MOST_CELLS:
                    raise InputError(
                        f"{place}: a table has over {_MOST_CELLS:,} cells. Split it.",
                        code="many_cells",
                        most=_MOST_CELLS,
                    )
    lines = [[line.get(n, "") for n in range(max(line, default=-1) + 1)] for line in grid]
    if element.find(".//th") is None and element.find("thead") is None:
        return Table(lines)
    count = 0
    for row, texts in zip(rows, lines, strict=True):
        is_named = row.find("th") is not None and not any(map(_text, row.iter("td")))
        if not (is_named or row.getparent().tag == "thead"):
            break
        count += len(set(texts)) > 1  # and not a caption, or empty
    return Table(lines, count)


def _is_data(table: Any) -> bool:
    """Older pages use tables for their layout."""
    if next(table.iterdescendants("table", *_HEADINGS), None) is not None:
        return False
    rows = [sum(1 for _ in row.iter("td", "th")) for row in table.iter("tr")]
    return len(rows) > 1 and max(rows) > 1


def _heading(element: Any, text: str) -> Hashable:
    """A short paragraph that is all bold serves as one."""
    is_bold = len(element) == 1 and element[0].tag in ("b", "strong")
    if element.tag == "p" and is_bold and may_be_heading(text):
        return "bold" if _collapsed("".join(element[0].itertext())) == text else None
    return None


def _walk(root: Any, with_tables: bool) -> Iterator[Any]:
    """Each paragraph, and the element of each table of data."""
    pieces: list[str] = []
    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        is_heading = element.tag in _HEADINGS and element is not root
        if element.tag in _BLOCKS:
            written, pieces = "".join(pieces), []
            if event == "end" and element.tag == "pre":
                yield from (Paragraph(line.strip()) for line in written.strip().split("\n"))
            elif text := _collapsed(written):
                yield Paragraph(text, _heading(element, text) if event == "end" else None)
        if event == "end":
            pieces.append(element.tail or "")
        elif is_heading:
            yield Paragraph(_text(element).rstrip("¶ "), _HEADINGS[element.tag])
            walker.skip_subtree()
        elif with_tables and element.tag == "table" and _is_data(element):
            yield from (Paragraph(_text(one)) for one in element.iter("caption"))
            yield element
            walker.skip_subtree()
        else:
            pieces.append(element.text or "")


def _paragraphs(element: Any) -> Iterator[Paragraph]:
    return _walk(element, with_tables=False)


def _parts(html: str, place: object) -> list[Part]:
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    if (root := etree.fromstring(html.encode(), parser) if html.strip() else None) is None:
        return []
    if any(error.level_name == "FATAL" for error in parser.error_log):  # the rest would be lost
        raise InputError(
            f"{place}: its tags are nested too deeply. Save it as plain text.", code="deep_markup"
        )
    title = _collapsed(root.findtext("head/title") or "")
    for element in root.xpath("//body//*[@hidden or @style]"):
        if element.get("hidden") is not None or _HIDDEN.search(element.get("style")):
            element.tag = "template"
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    found = _walk(root, with_tables=True)
    parts: list[Part] = [one if isinstance(one, Paragraph) else _table(one, place) for one in found]
    if title and parts and root.find(".//h1") is None:
        parts.insert(0, Paragraph(title, 1))
    return parts


def _check_size(text: str, most: int, kind: str, place: object) -> None:
    if len(text) > most:
        raise InputError(
            f"{place}: is {kind} of over {most:,} characters. Split it.",
            code="long_file",
            most=most,
        )


def html_parts(html: str, place: object) -> list[Part]:
    _check_size(html, MOST_HTML_CHARACTERS, "HTML", place)
    return _parts(html, place)


def _is_labelled(token: Any) -> bool:
    """A line such as 价格：99元 is meant to stand alone, though Markdown would run it on."""
    return token.type == "strong_open" or bool(re.match(r"\w{1,10}：", token.content))


def markdown_parts(text: str, place: object) -> list[Part]:
    from markdown_it import MarkdownIt

    _check_size(text, MOST_MARKDOWN_CHARACTERS, "Markdown", place)
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(_FRONT_MATTER.sub("", text))
    for inline in (block.children for block in tokens if block.children):
        seen = [token for token in inline if token.content or token.type != "text"]
        for token, following in zip_longest(seen, seen[1:]):
            if token.type == "text":
                token.content = _BOLD.sub(r"\1", token.content)
            elif token.type == "softbreak" and following and _is_labelled(following):
                token.type = "hardbreak"
    return _parts(parser.renderer.render(tokens, parser.options, {}), place)
