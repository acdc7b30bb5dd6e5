"""The ways in which people save a file without changing what it says."""

import gzip
import io
import re
import zipfile


def zipped(*contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._part", b"\0")
        for number, content in enumerate(contents):
            archive.writestr(f"数据/part.{number}", content)
    return buffer.getvalue()


# For question files and answer files alike.
ENCODINGS = {
    "utf-8": str.encode,
    "utf-8 with marks": lambda text: re.sub("(?m)^", "\ufeff", text).encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be with a mark": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "gb18030 with a mark": lambda text: f"\ufeff{text}".encode("gb18030"),
    "gb18030": lambda text: text.encode("gb18030"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zip of gb18030": lambda text: zipped(text.encode("gb18030")),
}
LINE_ENDS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "blank lines and trailing spaces": lambda text: text.replace("\n", " \t\n\n"),
}
SPACING = {
    "comment": lambda text: f"# 格式 ||| 说明\n{text}",
    "bare bars": lambda text: text.replace(" ||| ", "|||"),
    "tabs": lambda text: text.replace(" ||| ", "\t|||\t"),
    "full-width bars": lambda text: text.replace("|||", "｜｜｜"),
    "odd spaces": lambda text: text.replace(" ", "  \u3000\u00a0\u2028"),
    "colour codes": lambda text: text.replace(" ||| ", "\x1b[32m ||| \x1b[0m"),
}
# For question files alone.
WORDING = {
    "title": lambda text: f"我的 故事\n第一章\n#编号|||句子\n\n{text}",
    "comments between passages": lambda text: text.replace("\n1 |", "\n# 下一篇\n1 |"),
    "joined without a newline": lambda text: text.replace("。\n1 |", "。\ufeff1 |"),
    "bars in a sentence": lambda text: text.replace("赶紧 ", "赶紧 ||| "),
    "bars after the blank": lambda text: text.replace("XXXXX ", "XXXXX ||| "),
    "empty sentences and gaps": lambda text: re.sub(
        r"(?m)^([2-9]) \|", r"\g<1>0 |||\n\g<1>1 ||| 　\n\g<1>5 |", text
    ),
    "numbers from 0": lambda text: re.sub(r"(?m)^\d", lambda n: str(int(n[0]) - 1), text),
    "lower-case blank": lambda text: text.replace("XXXXX", "xxxxx"),
    "full-width blank": lambda text: text.replace("XXXXX", "ＸＸＸＸＸ"),
    "joined blank": lambda text: text.replace(" XXXXX", "XXXXX"),
    "joined stop": lambda text: text.replace(" 。", "。"),
    "answer fields": lambda text: re.sub(r"(?m)^<.*", r"\g<0> ||| 青蛙", text),
}
