"""Numbers, dates and names that are one word, though they hold marks or spaces.

The patterns run on a text's shape: its folded spelling, but for the few things that folding
hides and that decide where a word ends.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from cmrc.preprocess.text.dictionary import HAN, dictionary
from cmrc.vocab.fold import fold

# The characters in which foreign names are usually spelt.
_TRANSLITERATING = frozenset(
    "阿埃艾爱安昂奥澳巴芭柏拜班邦保堡鲍贝本比彼毕宾波伯勃博卜布查察茨达大戴黛丹道德登邓狄迪"
    "蒂帝丁东杜敦顿多厄恩尔耳法凡范菲斐费芬丰冯佛夫弗芙福傅富盖甘冈高戈哥格葛根贡古瓜圭哈海"
    "罕汉豪荷赫黑亨洪侯胡华怀惠霍基吉季加伽嘉贾简杰捷金津喀卡凯坎康考柯科可克肯孔寇库夸奎昆"
    "拉腊莱赖兰朗劳勒雷蕾黎里理历丽利莉廉烈列林琳留柳龙隆卢鲁路露伦罗萝洛吕马玛迈麦曼芒梅门"
    "蒙孟米密敏明缪摩莫墨默姆穆拿那纳娜乃奈南瑙内嫩尼妮涅聂宁纽农努诺欧帕派潘庞培佩彭蓬皮珀"
    "泼朴普浦齐奇契恰乔切钦琴琼丘屈让热茹瑞若撒萨塞赛桑瑟森沙莎山珊尚绍舍申圣施诗什史士舒司"
    "丝思斯松苏索塔泰坦汤唐陶特滕提廷汀通图土托陀瓦娃万旺威薇韦维伟卫魏温文翁沃乌伍武西希悉"
    "锡席夏肖晓歇谢辛欣兴休修逊雅亚延扬耶叶伊依易因茵英尤犹约泽曾扎詹珍芝朱卓兹祖佐"
)

_MOST_PIECES = 4  # into which a segmenter may have cut one part of a name
_COMMON = 300  # times in jieba's dictionary

_NAME_DOT = re.compile(r"(?<=[^\W_])[•・‧∙⋅](?=[^\W_])")
_STOP_OR_DOT = rf"(?<={HAN}|[a-z])\.(?=(?:[a-z]\.){{0,3}}{HAN})"
_WIDE_COMMA = re.compile(r"(?<=\d)[，﹐︐](?=\d)")
_THOUSANDS = re.compile(r"\d{3}(?!\d)")
_CAPITAL = re.compile("[A-ZÀ-ÖØ-ÞＡ-Ｚ]")
_NUMERALS = "零〇一二三四五六七八九十"

# A measure is part of its number. A classifier, as in 3个, belongs to the noun.
UNIT = (
    "(?:平方|立方)?(?:公[里尺分]|[千分厘毫微纳]?米|英[尺寸里])|公[斤顷吨升]|[千毫]?克拉?|毫?升|[吨斤磅亩]"
    "|[美欧日港韩]?[元圆]钱?|块钱?|英镑|[角毛]钱|摄氏度|度|周?岁|倍"
    "|世纪|周年|年[代级]?|个月|月份?|[日号天]|个?小时|点[钟半]?|时(?![候间])|分钟?|秒钟?"
    r"|(?:km/h|m/s|[kcmn]?m|[km]?g|ml|[kmgt]b)[23]?(?![a-z])"
)
# Repeats are bounded, or a long row of digits would be tried again from each of them.
_DIGITS = r"(?>(?:\d{1,3}(?:,\d{3}){1,8}|\d{1,30})(?!\d)(?:[.:/]\d{1,30}(?!\d)){0,5})"
NUMBER = rf"{_DIGITS}[多余]?[百千]?[万亿]*[多余]?"
SIGN = "[-+−–±]"
CURRENCY = "[$¥€£]"
SYMBOL = "(?:[%‰℃℉]|°[CFcf]?)"
_MEASURED = rf"{NUMBER} ?(?:{UNIT})(?: ?{NUMBER} ?(?:{UNIT})){{0,5}}"
_QUANTITY = rf"(?:{_MEASURED}|{_DIGITS}(?:{SYMBOL}|[多余]?[百千]?[万亿]+)?)"
_AMOUNT = (
    rf"(?:第|零下|(?<![-+−–0-9A-Za-z%]){SIGN})?{CURRENCY}?(?<![0-9A-Za-z])"
    rf"(?>{_QUANTITY}(?:[-–—~〜至]{_QUANTITY}){{0,3}})(?![A-Za-z])"
)
_SPELT_OUT = (
    rf"(?:[{_NUMERALS}]{{4}}年)?(?:十[一二]?|[一二三四五六七八九])月[{_NUMERALS}]{{1,3}}[日号]"
    rf"|百分之[{_NUMERALS}百点0-9.]{{0,12}}[{_NUMERALS}百0-9]"
)

_LETTER = "[A-Za-zà-öø-ɏ]"
_ALPHANUMERIC = f"[0-9{_LETTER[1:]}"
_LATIN = (
    rf"(?:(?:[A-Z]|Mrs?|Ms|Dr|St|Prof)\. ?(?=[A-Z])){{0,4}}{_LETTER}{_ALPHANUMERIC}*+"
    rf"(?:[-.:/'’&@_]{_ALPHANUMERIC}++)*+(?:(?:\+\+?|#)(?!{_ALPHANUMERIC})|\+\+\d+)?"
)
_VERSION = rf"\d++(?:\.\d+)*+(?! ?(?:{UNIT})|[个只次名位件本张台条部%]|[,:]\d)"
_PARTICLE = "(?:of|the|and|de|da|del|di|du|la|le|van|von|der|&)"
# Among Chinese, a few Latin words are a name or a term. In a longer run only capitals show one.
_LATIN_NAME = (
    rf"(?<!{_ALPHANUMERIC})(?:"
    rf"(?<!{_LETTER} )(?>{_LATIN}(?: (?:{_LATIN}|{_VERSION}|&(?= ))){{0,3}})(?! {_LETTER})"
    rf"|(?=[A-Z]){_LATIN}(?:(?: {_PARTICLE}){{0,2}} (?=[A-Z]){_LATIN}){{0,7}}"
    rf"|{_LATIN}|\.NET(?!{_LETTER})|\d++{_LATIN})"
)
# Compiled only when it is used, so that a command starts sooner.
_TERM = f"{_AMOUNT}|{_SPELT_OUT}|{_LATIN_NAME}"


def shape(text: str, is_segmented: bool) -> str:
    """Fold a text, but write a name's dot as · and a comma between two numbers as ，."""
    folded = _NAME_DOT.sub("·", fold(text))
    characters = list(folded)
    for dot in re.finditer(_STOP_OR_DOT, folded) if "." in folded else ():
        if _is_name_dot(text, folded, dot.start(), is_segmented):
            characters[dot.start()] = "·"
    for comma in _WIDE_COMMA.finditer(text):
        # The digits of １２，５００ are as wide as its comma.
        may_group = is_segmented or not text[comma.end()].isascii()
        if not (may_group and _THOUSANDS.match(text, comma.end())):
            characters[comma.start()] = "，"
    if not is_segmented:
        for capital in _CAPITAL.finditer(text):
            letter = folded[capital.start()]
            characters[capital.start()] = letter.upper() if letter.isascii() else "A"
    return "".join(characters)


def _is_name_dot(text: str, folded: str, offset: int, is_segmented: bool) -> bool:
    """Some books end their sentences with ．, and some typists with a full stop."""
    before, after = folded[offset - 1], folded[offset + 1]
    is_initial = before.isascii() and not re.match("[a-z]", folded[max(offset - 2, 0) : offset - 1])
    fits = [is_initial or before in _TRANSLITERATING, after.isascii() or after in _TRANSLITERATING]
    has_other_stops = text.find("。", max(offset - 200, 0), offset + 200) >= 0
    is_no_stop = text[offset] == "．" and has_other_stops and not is_segmented
    return all(fits) or (any(fits) and is_no_stop)


def find_terms(shaped: str, start: int, end: int) -> list[tuple[int, int]]:
    """The spans of the terms in part of an unsegmented text's shape.

    Plain digits or letters are not among them: they may be part of a word, as in T恤.
    """
    terms = []
    for match in re.compile(_TERM).finditer(shaped, start, end):
        is_plain = match[0].isascii() and match[0].isalnum()
        in_dotted_name = "·" in shaped[max(match.start() - 1, 0) : match.end() + 1]
        if not (is_plain or in_dotted_name):
            terms.append(match.span())
    return terms


def inside_dotted_names(shaped: str, cuts: Iterable[int]) -> Iterator[int]:
    """The offsets at which no word ends. A name reaches as far from its dot as its spelling does.

    `cuts` are where a segmenter would end words, which is not beside a dot.
    """
    edges = sorted(cuts)
    pieces = [shaped[start:end] for start, end in pairwise(edges)]
    for index, piece in enumerate(pieces):
        first, *others = piece.split("·")
        if first and others:
            before = reversed(pieces[max(index - _MOST_PIECES, 0) : index])
            after = pieces[index + 1 : index + 1 + _MOST_PIECES]
            start = edges[index] - _reach(first, before)
            end = edges[index + 1] + _reach(others[-1], after)
            for offset in range(start + 1, end):
                if _TRANSLITERATING.issuperset(shaped[offset - 1 : offset + 1]):
                    yield offset


def _reach(part: str, beside: Iterable[str]) -> int:
    """How many characters of the pieces beside a name's first or last part belong to it."""
    size = 0
    for piece in beside:
        completes = len(part) + size == len(piece) == 1  # a part is hardly ever one character
        if not _TRANSLITERATING.issuperset(piece) or (_is_everyday(piece) and not completes):
            break
        size += len(piece)
    return size


def _is_everyday(piece: str) -> bool:
    """拿 and 道理 are spelt as names are, but beside one they are words of their own."""
    count, tag = dictionary().get(piece, (0, ""))
    if len(piece) == 1:
        return tag[:1] in ("v", "p", "d", "c", "q", "f", "r")  # verbs and function words
    return count >= _COMMON and not tag.startswith(("nr", "ns", "nz"))
