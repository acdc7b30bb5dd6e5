"""Numbers in both scripts. A date is month * 100 + day, and a clock time hour * 100 + minute."""

from itertools import permutations
from random import Random

from .parts import Entry

_LAST_TWO = {"date": range(1, 29), "clock": range(60)}


def chinese(number: int, liang: bool = False, short: bool = False) -> str:
    """From 1 to 99,999. `liang` gives 两百 for 二百, and `short` 一百五 for 一百五十."""
    digits, text = str(number), ""
    for digit, unit in zip(digits, ["万", "千", "百", "十", ""][-len(digits) :], strict=True):
        if digit != "0":
            text += "零一二三四五六七八九"[int(digit)] + unit
        elif not text.endswith("零"):
            text += "零"
    text = text.rstrip("零").removeprefix("一" if 10 <= number < 20 else "")
    if liang and number >= 100 and text[0] == "二":
        text = "两" + text[1:]
    return text[:-1] if short and len(text) == 4 and "零" not in text else text


def written(number: int, unit: str, in_digits: bool, spoken: bool = False) -> str:
    high, low = divmod(number, 100)
    if unit == "date":
        day = "号" if spoken else "日"
        return f"{high}月{low}{day}" if in_digits else f"{chinese(high)}月{chinese(low)}{day}"
    if unit == "clock":
        if in_digits:
            return f"{high}点{low:02}分" if spoken and low else f"{high}:{low:02}"
        named = {0: "整", 15: "一刻", 30: "半"} if spoken else {0: ""}
        minutes = named.get(low, f"{'零' * (low < 10)}{chinese(low)}分")
        return f"{'两' if high == 2 else chinese(high)}点{minutes}"
    if in_digits:
        return f"{number}{unit}"
    if unit == "%":
        return f"百分之{chinese(number)}"
    full, short = (chinese(number, spoken or number >= 1000, cut) for cut in (False, True))
    return short if spoken and unit == "元" and short != full else full + unit  # 一百五 has no unit


def near(rng: Random, quantity: Entry) -> list[int]:
    """Three numbers that are easily confused: by swapped digits, a moved zero, or else one step."""
    (low, high), ends = quantity["range"], _LAST_TWO.get(quantity["unit"], range(100))
    while True:
        first, *rest = list(str(rng.randint(low, high)))
        digits = first + "".join(rng.choice((digit, digit, "0")) for digit in rest)
        number = int(digits)
        swaps = sorted({int("".join(order)) for order in permutations(digits)} | {number * 10})
        steps = [
            number + s * 10**n for n, d in enumerate(digits[::-1]) if d != "0" for s in (1, -1)
        ]
        found = [number, *rng.sample(swaps, len(swaps)), *rng.sample(steps, len(steps))]
        kept = [n for n in dict.fromkeys(found) if low <= n <= high and n % 100 in ends][:3]
        if len(kept) == 3:
            return rng.sample(kept, 3)
