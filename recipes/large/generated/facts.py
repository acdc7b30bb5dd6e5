"""Kinds in which each name has one value."""

from random import Random

from .numerals import chinese, near, written
from .parts import (
    WORDS,
    Entry,
    Group,
    Item,
    aside,
    draw,
    fill,
    holding,
    joined,
    other_attribute,
    passage,
)


def stated(rng: Random, fact: Entry, names: list[str], values: list[str]) -> list[str]:
    """The sentences that give the first two names the first two values."""
    pairs = list(zip(names[:2], values[:2], strict=True))
    clauses = [fill(rng, fact["says"], s=name, v=value) for name, value in pairs]
    (a, v), (b, w) = rng.sample(pairs, 2)
    return joined(rng, clauses, WORDS["parallel"], a=a, b=b, v=v, w=w, name=fact["name"])


def _items(
    rng: Random, fact: Entry, names: list[str], values: list[str], proofs: list[list[str]]
) -> tuple[list[Item], list[Item]]:
    say, who = rng.choice(fact["says"]), WORDS["who"][fact["of"]]
    claims = [Item(say.format(s=names[n], v=values[0]), proofs[n]) for n in range(3)]
    if rng.random() < 0.25:
        return claims, [Item(say.format(s=who, v=values[n]), proofs[n], names[n]) for n in (0, 1)]
    answers = [*values[:2], ""]
    return claims, [Item(fact["ask"].format(s=names[n]), proofs[n], answers[n]) for n in range(3)]


def parallel(rng: Random) -> Group:
    fact = rng.choice(WORDS["attributes"])
    names, values = draw(rng, fact["of"], 3), draw(rng, fact["values"], 2)
    told = stated(rng, fact, names, values)
    claims, asks = _items(rng, fact, names, values, [holding(told, name) for name in names])
    return Group(passage(rng, *told, aside(rng, fact, names)), claims, asks, names)


def numbers(rng: Random) -> Group:
    fact = rng.choice(WORDS["quantities"])
    names, three = draw(rng, fact["of"], 3), near(rng, fact)
    digits, spoken = rng.random() < 0.5, rng.random() < 0.6
    values = [written(number, fact["unit"], digits, spoken) for number in three]
    other = [written(number, fact["unit"], not digits, spoken) for number in three]
    told, say = stated(rng, fact, names, values), rng.choice(fact["says"])
    proofs, wrong = [holding(told, name) for name in names], rng.choice(other[1:])
    twins = (0, other[0]), (0, wrong), (2, rng.choice((other[0], wrong)))
    claims = [Item(say.format(s=names[n], v=value), proofs[n]) for n, value in twins]
    who, answers = WORDS["who"][fact["of"]], [*names[:2], ""]
    asks = [Item(say.format(s=who, v=other[n]), proofs[n], answers[n]) for n in range(3)]
    return Group(passage(rng, *told, aside(rng, fact, names)), claims, asks)


def sections(rng: Random) -> Group:
    fact, heading = rng.choice(WORDS["attributes"]), rng.choice(WORDS["headings"])
    other, names = other_attribute(rng, fact), draw(rng, fact["of"], 3)
    values = draw(rng, fact["values"], 2) + draw(rng, other["values"], 1)
    parts, field = {}, rng.choice(WORDS["fields"])
    for place, n in enumerate(rng.sample(range(3), 3), 1):
        body = field.format(name=(fact, fact, other)[n]["name"], v=values[n])
        parts[n] = [heading.format(s=names[n], i=place, n=chinese(place)), body]
    context = "\n".join(map(rng.choice(("\n", "\n", " ")).join, parts.values()))
    return Group(context, *_items(rng, fact, names, values, [parts[0], parts[1], []]))


def tables(rng: Random) -> Group:
    table, gap = rng.choice(WORDS["tables"]), rng.choice(WORDS["gaps"])
    height, width = rng.choice(((2, 2), (2, 3), (3, 2), (3, 2), (3, 2), (3, 2)))
    names = draw(rng, table["of"], height)
    *columns, absent = rng.sample(table["columns"].split(), width + 1)
    columns.sort(key=table["columns"].index)
    keys = [(name, column) for name in names for column in columns]
    cells = dict(zip(keys, draw(rng, table["values"], len(keys)), strict=True))
    empty = height == 3 and rng.random() < 0.85
    if empty:
        column = rng.choice(columns)
        twins = [(name, column) for name in rng.sample(names, 3)]
        cells[twins[2]] = (
            "" if " " not in gap and rng.random() < 0.7 else fill(rng, WORDS["blanks"])
        )
    else:
        name = rng.choice(names)
        twins = [(name, column) for column in (*rng.sample(columns, 2), absent)]
    header = gap.join([table["head"], *columns])
    lines = {name: gap.join([name, *(cells[name, c] for c in columns)]) for name in names}
    blocks = ["\n".join([header, *lines.values()])]
    if not empty or rng.random() < 0.3:
        blocks.insert(rng.randrange(2), fill(rng, WORDS["notes"], k=absent))
    say, claims, asks = rng.choice(table["says"]), [], []
    for n, (s, k) in enumerate(twins):
        proof, answer = ([header, lines[s]], cells[s, k]) if n < 2 else ([], "")
        claims.append(Item(say.format(s=s, k=k, v=cells[twins[0]]), proof))
        asks.append(Item(say.format(s=s, k=k, v=table["what"]), proof, answer))
    return Group("\n".join(blocks), claims, asks)
