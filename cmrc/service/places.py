"""Where in an uploaded file a problem is, as values that a client can word."""

import re

from cmrc import Problem

# As the reader's messages begin: questions:7, questions[Sheet2]:7 or questions:data[0].qas[1].
_PLACE = re.compile(
    r"questions(?:\[(?P<sheet>[^\]]+)\])?:(?:(?P<line>[0-9]+)|(?P<path>[^\s:]+))[: ]"
)


def with_place(problem: Problem) -> Problem:
    """In a table, `line` is the row that a spreadsheet shows."""
    if not (match := _PLACE.match(problem)):
        return problem
    place: dict[str, object] = {name: text for name, text in match.groupdict().items() if text}
    if match["line"]:
        place["line"] = int(match["line"])
    return Problem(problem, None, **place)
