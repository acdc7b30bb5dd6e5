"""Choose an option by two readings: is it borne out, and is it what the span reader would say?"""

import math
from collections.abc import Sequence
from dataclasses import replace

from cmrc.inference.system import System
from cmrc.model.prediction import Candidate
from cmrc.preprocess.example import BLANK_KEY, Example, Task, Text
from cmrc.preprocess.text.blanks import with_typed_blanks
from cmrc.preprocess.text.matching import units
from cmrc.preprocess.text.stems import Stem

# The logits that an option gains by being exactly the span reader's answer. Chosen on `tune`.
_AGREEMENT_WEIGHT = 8.0


def agreement(options: Sequence[str], spans: Sequence[Candidate]) -> list[float]:
    """Each option's expected F1 with the span, on the units that tell the options apart."""
    offered = [set(units(Text(option).folded)) for option in options]
    common = set.intersection(*offered)
    said = [(set(units(Text(s.text).folded)) - common, s.probability) for s in spans if s.text]
    total = math.fsum(probability for _, probability in said) or 1

    def f1(one: set[str], other: set[str]) -> float:
        return 2 * len(one & other) / (len(one) + len(other) or 1)

    return [math.fsum(p * f1(own - common, span) for span, p in said) / total for own in offered]


def rank_options(system: System, example: Example, stem: Stem) -> list[Candidate]:
    """The likeliest first."""
    # In one order, whatever the user's, so that not even rounding or a tie depends on it.
    options = tuple(sorted(set(example.options)))
    ranked = system.answer(replace(example, options=options)).ranked()
    if Task.SPANS not in system.capabilities.tasks or stem.asks_which_is_true:
        return ranked
    asked = with_typed_blanks(Example(example.qid, example.passage, stem.text, task=Task.SPANS))
    if asked.question.keys.count(BLANK_KEY) > 1:
        return ranked
    weight = -_AGREEMENT_WEIGHT if stem.wants_exception else _AGREEMENT_WEIGHT
    agreed = agreement([one.text for one in ranked], system.answer(asked).ranked())
    odds = [one.probability * math.exp(weight * a) for one, a in zip(ranked, agreed, strict=True)]
    mixed = (one._replace(probability=o / sum(odds)) for one, o in zip(ranked, odds, strict=True))
    return sorted(mixed, key=lambda one: -one.probability)
