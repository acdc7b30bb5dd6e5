"""Write small PDFs and Word files."""

import zlib
from pathlib import Path

import docx

_FONT = (
    b"<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts"
    b"[<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light"
    b"/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>"
)
PICTURE = b"q 99 0 0 99 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q"


def drawn(*lines, top=720):
    """A page's content. A line is its text, with a tab between cells, or (text, size)."""
    commands = []
    for number, line in enumerate(lines):
        text, size = (line, 12) if isinstance(line, str) else line
        for column, cell in enumerate(text.split("\t")):
            place, code = f"{72 + 120 * column} {top - 30 * number}", cell.encode("utf-16-be").hex()
            commands.append(f"BT /F1 {size} Tf {place} Td <{code}> Tj ET\n")
    return "".join(commands).encode()


def pdf_bytes(*pages, packed=False, trailer=b""):
    """From each page's content, which `packed` says has been deflated already."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>"]
    objects += [f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode(), _FONT]
    for content in pages:
        stream = content if packed else zlib.compress(content)
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>"
            b"/Contents %d 0 R>>" % (len(objects) + 2),
            b"<</Filter/FlateDecode/Length %d>>\nstream\n%b\nendstream" % (len(stream), stream),
        ]
    out, table = bytearray(b"%PDF-1.4\n"), [b"0000000000 65535 f \n"]
    for number, one in enumerate(objects, 1):
        table.append(b"%010d 00000 n \n" % len(out))
        out += b"%d 0 obj\n%b\nendobj\n" % (number, one)
    end = b"xref\n0 %d\n%btrailer<</Size %d/Root 1 0 R%b>>\nstartxref\n%d\n%%%%EOF\n"
    return bytes(out) + end % (len(table), b"".join(table), len(table), trailer, len(out))


def write_word(path, *parts):
    """A part is a paragraph, a heading as (level, text), or a table as a list of rows."""
    document = docx.Document()
    for part in parts:
        if isinstance(part, str):
            document.add_paragraph(part)
        elif isinstance(part, tuple):
            document.add_heading(part[1], part[0])
        else:
            table = document.add_table(len(part), len(part[0]))
            for row, texts in zip(table.rows, part, strict=True):
                for cell, text in zip(row.cells, texts, strict=True):
                    cell.text = text
    document.save(str(path))
    return Path(path)
