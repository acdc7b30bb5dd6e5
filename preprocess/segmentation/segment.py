"""Raw text to sentences of words, cut with jieba as nearly as it can to the contest's way."""

import re
import zlib
from collections.abc import Iterator
from itertools import pairwise

from cmrc.preprocess.text.cleaning import clean
from cmrc.preprocess.text.dictionary import dictionary, tag, tokenizer
from cmrc.preprocess.text.punctuation import STOPS
from cmrc.preprocess.text.terms import find_terms, inside_dotted_names, shape
from cmrc.vocab.fold import fold_in_context

# The contest's files end a sentence at its stop, so a closing quote opens the next line.
_LINE = re.compile(rf"[^{STOPS}\n]+[{STOPS}]*")

# The contest's segmenter, LTP, cuts these where jieba does not.
_FINER = re.compile(
    "(?!一个|一下|一点|一面|一道|这个|那个|每个|每天)"
    "([一两二三四五六七八九十几这那每]|第[一二三四五六])"
    "(?=[个只天条块次片声棵座把位颗头张根件群口年遍顿种句支对股眼身夜朵匹本辆场阵步层]$)"
    "|(不)(?=[是能会敢想停肯到让吃]$)|([这就有])(?=[是个]$)|(一)(?=[看听想]$)"
    "|([看想指打坐站放长变飞跑说吃笑拿带望躺住])(?=[着在得完掉]$)"
)
_FUNCTION_CHARACTERS = "的地得了着是在把被就都也又我你他她它说和对向给去来"


def _refine(word: str, salt: bytes | None) -> list[str]:
    if match := _FINER.match(word):
        return [match[0], word[match.end() :]]
    if len(word) > 1 and word not in dictionary():
        # jieba's guesses at new words often take in a neighbour: 地说, 我要.
        if word[0] in _FUNCTION_CHARACTERS:
            return [word[0], *_refine(word[1:], salt)]
        if word[-1] in _FUNCTION_CHARACTERS:
            return [*_refine(word[:-1], salt), word[-1]]
    if salt is not None and len(word) > 1 and word[0] == "小" and tag(word[1:]).startswith("n"):
        # LTP cuts 小 松鼠 more often than not, and 小 猴 less. Vary by text, as it seems to.
        share = 0.7 if len(word) > 2 else 0.25
        if zlib.crc32(word.encode() + salt) % 100 < 100 * share:
            return [word[0], word[1:]]
    return [word]


def cut_sentence(sentence: str, salt: bytes | None = None) -> Iterator[str]:
    """The words of one sentence. Only with a salt does the cut vary as the contest's does."""
    # The dictionary is simplified: cut the folded text, and keep the original spelling.
    pieces: list[str] = []
    for word in tokenizer().cut(fold_in_context(sentence)):
        if word in "年月日" and pieces and pieces[-1].isdigit():
            pieces[-1] += word
        else:
            pieces += _refine(word, salt)
    start = 0
    for piece in pieces:
        if not piece.isspace():
            yield sentence[start : start + len(piece)]
        start += len(piece)


def _with_whole_terms(sentence: str, salt: bytes) -> list[str]:
    """Numbers and dotted names are one word. So would Mary Brown be, but a space parts words."""
    shaped = shape(sentence, is_segmented=False)
    cuts, end = {0}, 0
    for word in cut_sentence(sentence, salt):
        start = sentence.index(word, end)
        end = start + len(word)
        cuts |= {start, end}
    for start, end in find_terms(shaped, 0, len(shaped)):
        cuts -= set(range(start, end))
        cuts |= {start, end}
    for dot in re.finditer(r"(?<=\w)·(?=\w)", shaped):
        cuts -= set(dot.span())
    cuts -= set(inside_dotted_names(shaped, cuts))
    return [word for span in pairwise(sorted(cuts)) for word in sentence[slice(*span)].split()]


def segment(text: str) -> list[list[str]]:
    """Cut raw text into the lines and words that the contest's files would have for it."""
    text = clean(text).text
    salt = text[:40].encode()
    sentences = (_with_whole_terms(match[0], salt) for match in _LINE.finditer(text))
    return [sentence for sentence in sentences if sentence]
