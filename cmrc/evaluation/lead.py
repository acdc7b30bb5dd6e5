"""How a comparison of two systems is put in words, on the terminal and in the report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cmrc.evaluation.statistics import show_p
from cmrc.support.errors import some

_SIGNIFICANT = 0.05
_LEVEL = 0.00005  # a lead that would be shown as 0.00 points
_IDS_SHOWN = 3
# Of a question that the two answer differently, by which of them are right.
OUTCOMES = {
    (True, False): "win",
    (False, True): "loss",
    (False, False): "both_wrong",
    (True, True): "both_right",
}


def missing_from_other(qids: Sequence[str]) -> list[str]:
    """A line, if there are any."""
    return [f"{len(qids)} missing from the other, and so wrong: {some(qids)}"] if qids else []


class Rivals(NamedTuple):
    """The names of two systems."""

    first: str
    other: str

    @classmethod
    def of(cls, first: Path, other: Path) -> "Rivals":
        """Their answer files' names, with the folders if it takes those to tell them apart."""
        for depth in (1, 2):
            names = ["/".join(path.parts[-depth:]) for path in (first, other)]
            if names[0] != names[1]:
                return cls(*names)
        return cls("this one", "the other")

    def leader(self, lead: float) -> str:
        if abs(lead) < _LEVEL:
            return "neither leads"
        return f"{self.first if lead > 0 else self.other} leads by {100 * abs(lead):.2f} points"

    def standing(self, lead: float, p: float) -> str:
        return f"{self.leader(lead)}, {show_p(p)}"

    def verdict(self, figure: str, lead: float, p: float) -> str:
        if abs(lead) < _LEVEL:
            return f"In {figure}, {self.first} and {self.other} are level."
        chance = "is unlikely to be" if p < _SIGNIFICANT else "may be"
        return f"In {figure}, {self.leader(lead)}, which {chance} chance ({show_p(p)})."

    @property
    def titles(self) -> dict[str, str]:
        return {
            "win": f"only {self.first} is right",
            "loss": f"only {self.other} is right",
            "both_wrong": "both are wrong, in different ways",
            "both_right": "both are right, in different words",
        }

    def counts(self, total: int, outcomes: Mapping[str, Sequence[str]]) -> list[str]:
        """Lines on the `total` questions that are answered differently. `outcomes` has the ids."""
        lines = [f"answered differently: {total:,}"]
        for outcome, qids in outcomes.items():
            examples = f" ({some(qids, _IDS_SHOWN)})" if qids else ""
            lines.append(f"  {self.titles[outcome]}: {len(qids):,}{examples}")
        return lines + ["--json lists them all, and 'cmrc report' shows them."] * bool(total)
