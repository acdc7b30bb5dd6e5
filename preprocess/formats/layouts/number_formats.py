"""A workbook's number or date as its cell shows it (ECMA-376, part 1, 18.8.30 and 18.8.31).

Excel stores a typed 35% as 0.35, and 5月3日 as a day of this year. The passage has neither.
"""

import calendar
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction

# Where these depend on the locale, they are those of China.
BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 12: "# ?/?"},
    **{13: "# ??/??", 14: "yyyy/m/d", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy"},
    **{18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy/m/d h:mm"},
    **{30: "m-d-yy", 31: "yyyy年m月d日", 32: "h时mm分", 33: "h时mm分ss秒", 45: "mm:ss"},
    **{46: "[h]:mm:ss", 47: "mm:ss.0"},
    **dict.fromkeys([5, 6], "¥#,##0"),
    **dict.fromkeys([7, 8], "¥#,##0.00"),
    **dict.fromkeys([37, 38, 41], "#,##0"),
    **dict.fromkeys([39, 40, 43], "#,##0.00"),
    **dict.fromkeys([27, 36, 50, 52, 57], "yyyy年m月"),
    **dict.fromkeys([28, 29, 51, 53, 54, 58], "m月d日"),
    **dict.fromkeys([34, 55], "上午/下午h时mm分"),
    **dict.fromkeys([35, 56], "上午/下午h时mm分ss秒"),
}
_LONGEST_CODE = 255
_LONG_DATE = re.compile(r"\[\$-(?:F800|x-sysdate)\]", re.IGNORECASE)
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|上午/下午|y+|m+|d+|h+|s+|a{3,4}'
    r"|[#0?][#0?,]*(?:\.[#0?]+)?|.",
    re.IGNORECASE,
)
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|a{3,4}|\[(?:h+|m+|s+)\]")
_EPOCH, _EPOCH_1904 = datetime(1899, 12, 30), datetime(1904, 1, 1)

Value = float | date | time | timedelta


def shown(value: Value, code: str = "", is_1904: bool = False) -> str:
    """With a format that is not understood, a number has all its digits."""
    code = BUILT_IN[31] if _LONG_DATE.match(code) else code[:_LONGEST_CODE]
    tokens = _TOKEN.findall(code)
    tokens = tokens[: tokens.index(";")] if ";" in tokens else tokens
    if any(_DATE_PART.fullmatch(token.lower()) for token in tokens):
        with suppress(OverflowError, ValueError):
            return _date(_moment(value, _EPOCH_1904 if is_1904 else _EPOCH), tokens)
    return _number(value, tokens) if isinstance(value, int | float) else str(value)


def _literal(token: str) -> str:
    """Of the rest, only a currency's sign shows: not a colour, a locale or padding."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*@":
        return ""
    return token[1:-1] if token[0] == '"' else token.removeprefix("\\")


def _moment(value: Value, epoch: datetime) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    if isinstance(value, time):
        return datetime.combine(_EPOCH, value)
    if isinstance(value, timedelta):
        return _EPOCH + value
    return epoch + timedelta(seconds=round(value * 86_400))


def _date(moment: datetime, tokens: list[str]) -> str:
    codes = [token.lower() for token in tokens]
    halves = {"am/pm": ("AM", "PM"), "上午/下午": ("上午", "下午")}
    hour = (moment.hour % 12 or 12) if halves.keys() & set(codes) else moment.hour
    seconds, weekday = int((moment - _EPOCH).total_seconds()), moment.weekday()
    numbers = {"m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    elapsed = {"h": seconds // 3600, "m": seconds // 60, "s": seconds}
    words = {
        **{code: both[moment.hour >= 12] for code, both in halves.items()},
        **{"yy": f"{moment:%y}", "yyyy": str(moment.year)},
        **{"mmm": calendar.month_abbr[moment.month], "mmmm": calendar.month_name[moment.month]},
        **{"ddd": calendar.day_abbr[weekday], "dddd": calendar.day_name[weekday]},
        **{"aaa": "一二三四五六日"[weekday], "aaaa": f"星期{'一二三四五六日'[weekday]}"},
    }
    parts = {i: code.strip("[]")[0] for i, code in enumerate(codes) if _DATE_PART.fullmatch(code)}
    order, texts = f" {''.join(parts.values())} ", list(map(_literal, tokens))
    for position, (index, letter) in enumerate(parts.items(), 1):
        is_minute = letter == "m" and (order[position - 1] == "h" or order[position + 1] == "s")
        number = moment.minute if is_minute else numbers.get(letter, moment.year)
        code = codes[index]
        texts[index] = str(elapsed[letter]) if code[0] == "[" else str(number).zfill(len(code))
    for index, code in enumerate(codes):
        if set(code) == {"0"}:  # after the point of the seconds
            texts[index] = f"{moment:%f}"[: len(code)]
    return "".join(words.get(code, text) for code, text in zip(codes, texts, strict=True)).strip()


def _number(value: float, tokens: list[str]) -> str:
    exact = Decimal(f"{value:.15g}")  # as many digits as Excel keeps
    digits = [token for token in tokens if token[0] in "#0?" or token.lower() == "general"]
    if "/" in tokens and digits and digits[-1][0] == "?" and exact.is_finite():
        fraction = abs(Fraction(exact)).limit_denominator(10 ** len(digits[-1]) - 1)
        whole, rest = divmod(fraction, 1) if len(digits) > 2 else (0, fraction)
        return "-" * (value < 0) + (" ".join(str(part) for part in (whole, rest) if part) or "0")
    if len(digits) != 1 or digits[0].endswith(","):
        return f"{exact:f}"
    size = abs(exact) * 100 if "%" in tokens else abs(exact)
    text = f"{size:f}" if digits[0].lower() == "general" else _digits(size, digits[0])
    texts = (text if token == digits[0] else _literal(token) for token in tokens)
    return "-" * (value < 0) + "".join(texts).strip()


def _digits(size: Decimal, pattern: str) -> str:
    before, _, after = pattern.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        whole, _, decimals = f"{size:{',' * (',' in before)}.{len(after)}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(after.count("0"), "0")
    return f"{whole.zfill(before.count('0'))}.{decimals}".removesuffix(".")
