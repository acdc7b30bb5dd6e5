"""Kinds that turn on a negation, a quantifier, or the order of two names."""

import re
from random import Random

from .facts import parallel, stated
from .numerals import near, written
from .parts import WORDS, Entry, Group, Item, aside, draw, fill, holding, joined, passage


def _opposed(
    rng: Random, kind: Entry, names: list[str], who: str, main: Entry, other: Entry
) -> Group:
    """What is claimed holds for the first name, and its contrary for the second."""

    def tell(name: str, holds: str, slots: Entry) -> str:
        frames = [frame for state in kind["from"][holds] for frame in kind["told"][state]]
        return fill(rng, frames, s=name, **slots)

    pair = rng.sample(rng.choice(kind["contraries"]), 2)
    clauses = [tell(names[n], pair[n], main) for n in (0, 1)]
    ranked = names[:2] if pair[0] == "yes" else names[1::-1]
    told = joined(rng, clauses, kind.get("frames", ()), a=ranked[0], b=ranked[1], **main)
    proofs, side = [holding(told, name) for name in names], rng.randrange(2)
    third, say = tell(names[2], pair[side], other) + "。", rng.choice(kind["claimed"][pair[0]])
    claims = [Item(say.format(s=names[n], **main), proofs[n]) for n in range(3)]
    ask = [rng.choice(kind["claimed"][state]) for state in pair]
    asks = [Item(ask[n].format(s=who, **main), proofs[n], names[n]) for n in (0, 1)]
    if rng.random() < 0.7:
        asks.append(Item(ask[1 - side].format(s=who, **other)))
    else:
        asks.append(Item(ask[side].format(s=who, **other), [third], names[2]))
    return Group(passage(rng, *told, third), claims, asks, names)


def negation(rng: Random) -> Group:
    kind = WORDS["negation"]
    deeds = [deed.split("|") for deed in rng.sample(kind["predicates"].split(), 2)]
    return _opposed(rng, kind, draw(rng, "anyone", 3), "谁", *({"v": v, "o": o} for v, o in deeds))


def quantifiers(rng: Random) -> Group:
    kind = WORDS["quantifiers"]
    pool, member, who = rng.choice(kind["groups"])
    traits = [trait.split("|") for trait in rng.sample(kind["predicates"].split(), 2)]
    slots = ({"yes": yes, "no": no, "m": member} for yes, no in traits)
    return _opposed(rng, kind, draw(rng, pool, 3), who, *slots)


def _ranked(rng: Random, kind: Entry, fact: Entry, names: list[str], told: list[str]) -> Group:
    """The first name ranks above the second. If nothing has told so yet, a frame will."""
    (a, b, c), (first, say) = names, rng.sample(kind["frames"], 2)
    if not told:
        clause = fill(rng, [first] * 3 + kind.get("told", []), a=a, b=b, **fact)
        told = [fill(rng, WORDS["wrappers"], p=clause)]
    loose = rng.sample([rng.choice((a, b)), c], 2)
    twins = ((a, b), told), ((b, a), told), (loose, list[str]())
    claims = [Item(say.format(a=x, b=y, **fact), proof) for (x, y), proof in twins]
    slots, (x, y) = {"who": WORDS["who"][fact["of"]], **fact}, rng.sample((a, b), 2)
    pair = rng.choice(kind["questions"])
    asks = [Item(pair[n].format(a=x, b=y, **slots), told, names[n]) for n in (0, 1)]
    asks.append(Item(fill(rng, pair, a=loose[0], b=loose[1], **slots)))
    return Group(passage(rng, *told, aside(rng, fact, names)), claims, asks, names)


def comparisons(rng: Random) -> Group:
    fact = rng.choice(WORDS["comparisons"]["predicates"])
    return _ranked(rng, WORDS["comparisons"], fact, draw(rng, fact["of"], 3), [])


def order(rng: Random) -> Group:
    pool, verb = rng.choice(WORDS["order"]["predicates"].split()).split("|")
    return _ranked(rng, WORDS["order"], {"of": pool, "v": verb}, draw(rng, pool, 3), [])


def two_numbers(rng: Random) -> Group:
    fact = rng.choice(WORDS["quantities"])
    names, two = draw(rng, fact["of"], 3), sorted(near(rng, fact)[:2], reverse=fact["more"] != "早")
    values = [written(n, fact["unit"], rng.random() < 0.6, rng.random() < 0.5) for n in two]
    told = stated(rng, fact, names, values)
    return _ranked(rng, WORDS["comparisons"], fact | {"lead": "的" + fact["name"]}, names, told)


def roles(rng: Random) -> Group:
    role, names = rng.choice(WORDS["roles"]), draw(rng, "names", 3)
    (a, b, c), (first, say) = names, rng.sample(role["says"], 2)
    told = [fill(rng, WORDS["wrappers"], p=fill(rng, role.get("told", [first]), a=a, b=b))]
    # Never (c, b): that b has one master or one landlord may go without saying.
    twins = ((a, b), told), ((b, a), told), (rng.choice(((a, c), (b, c), (c, a))), list[str]())
    claims = [Item(say.format(a=x, b=y), proof) for (x, y), proof in twins]
    unasked = rng.choice((("谁", a), (b, "谁"), ("谁", c), (c, "谁")))
    pairs = (("谁", b), told, a), ((a, "谁"), told, b), (unasked, list[str](), "")
    asks = [Item(say.format(a=x, b=y), proof, answer) for (x, y), proof, answer in pairs]
    return Group(passage(rng, *told, aside(rng, {"of": "names"}, names)), claims, asks, names)


def whole_sentence(rng: Random) -> Group:
    group = rng.choice((parallel, parallel, negation, quantifiers, roles, comparisons, order))(rng)
    (a, b, c), proof = group.names, group.claims[0].evidences[:1]
    text = proof[0].removesuffix("。")
    swapped = re.sub(f"{a}|{b}", lambda name: b if name[0] == a else a, text)
    unstated = text.replace(b if b in text else a, c)
    claims = [Item(text, proof), Item(swapped, group.claims[1].evidences), Item(unstated)]
    return Group(group.context, claims, [])
