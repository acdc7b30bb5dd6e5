"""Write numbers in digits, so that 十五天 finds 15天, and 3万 finds 三万."""

import re
from decimal import Decimal

_DIGITS = dict(zip("零一二三四五六七八九〇两", (*range(10), 0, 2), strict=True))
_UNITS = {"十": 10, "百": 100, "千": 1_000}
_GROUPS = {"万": 10**4, "亿": 10**8}
_PLAIN = "[零〇一二三四五六七八九]"
_MEASURES = (
    "[年月日号天周岁元块角人名位次个件台部本条层楼米克斤吨升倍度届期级集季章节页种项座家所辆张只]"
    "|小时|分钟|秒|点|公[里斤顷分]|[厘毫]米|世纪|星期"
)
_NUMERAL = re.compile(
    rf"(?P<year>{_PLAIN}{{4}}(?=年)|{_PLAIN}+〇{_PLAIN}*)"
    r"|(?<![\d.,])(?P<digits>\d{1,12}(?:\.\d{1,8})?)(?P<scale>[百千]?万亿?|亿)"
    r"|(?P<percent>百分之)?(?<![几数\d])(?P<words>[一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]{0,20})"
    rf"(?:点(?P<fraction>{_PLAIN}{{1,8}})(?![十刻分]))?"
)
_MEASURE = re.compile(_MEASURES)
_ARTICLE = re.compile("一[个位种次件条座家部名项只张本所点度块]")  # "a", and seldom a count
_RANGE = re.compile("[一二两三四五六七八九]{2}")  # 三四十 is thirty or forty


def _value(words: str) -> int:
    total = group = digit = 0
    unit = 1
    for character in words:
        if character in _DIGITS:
            digit = _DIGITS[character]
            unit = unit if digit else 1
        elif character in _UNITS:
            unit = _UNITS[character]
            group, digit = group + (digit or 1) * unit, 0
        else:
            unit = _GROUPS[character]
            small = total % unit + group + digit
            total, group, digit = total - total % unit + small * unit, 0, 0
    return total + group + digit * max(unit // 10, 1)  # 一百五 is 150


def _in_digits(match: re.Match[str]) -> str:
    if match["year"]:
        return "".join(str(_DIGITS[character]) for character in match["year"])
    if match["digits"]:
        return f"{(Decimal(match['digits']) * _value('一' + match['scale'])).normalize():f}"
    words, text = match["words"], match.string
    if len(words) == 1 and not (match["percent"] or match["fraction"]):
        is_count = _MEASURE.match(text, match.end()) and not _ARTICLE.match(text, match.start())
        if not (is_count or text.endswith("第", 0, match.start())):
            return match[0]
    if _RANGE.search(words):
        return match[0]
    fraction = "".join(str(_DIGITS[character]) for character in match["fraction"] or "")
    return f"{_value(words)}{'.' * bool(fraction)}{fraction}{'%' * bool(match['percent'])}"


def in_digits(folded: str) -> str:
    """A lone numeral stays unless it counts something, as in 三天 but not in 三国."""
    return _NUMERAL.sub(_in_digits, folded)
