"""Print the scores of `cmrc verify` on the model-written claims and on OCNLI.

    CMRC_DATA=DIR scripts/python.sh predict recipes.claims tune

Choose on `tune`. `report` is for the published figures only.
"""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cmrc.evaluation.claims import ClaimScore, mark
from cmrc.preprocess.formats.fever import NOT_ENOUGH_INFO, ClaimPrediction, read_claims
from cmrc.preprocess.text.sentences import split_sentences
from cmrc.verification.selection import select
from cmrc.verification.sources import index_of
from recipes.tasks import training_sets
from recipes.tasks.measuring_sets import spans_file
from recipes.workspace import Workspace, run_command, run_recipe

PARTS = ("tune", "report")


def passages(data: Path) -> dict[str, str]:
    """Those of both parts, without their titles."""
    tune, report = (training_sets.texts(spans_file(data, part)) for part in PARTS)
    return tune | report


def sentence_numbers(text: str, group: str) -> list[int]:
    """Those that a group such as 0-12+30-45 falls in. A shared quotation mark does not count."""
    spans = [tuple(map(int, span.split("-"))) for span in group.split("+")]
    return [
        number
        for number, (start, end) in enumerate(split_sentences(text))
        if any(any(map(str.isalnum, text[max(start, a) : min(end, b)])) for a, b in spans)
    ]


def fever_claims(
    rows: Iterable[Mapping[str, str]], texts: Mapping[str, str]
) -> Iterator[dict[str, object]]:
    for number, row in enumerate(rows):
        page = row["passage"]
        groups: list[object] = [
            [[None, None, page, sentence] for sentence in sentence_numbers(texts[page], group)]
            for group in filter(None, row["evidence"].split("|"))
        ]
        evidence = groups or [[[None] * 4]]
        yield {"id": number, "claim": row["claim"], "label": row["label"], "evidence": evidence}


def _score_evidence(claims_path: Path, documents: Path) -> None:
    index, marks, sizes = index_of(documents), [], []
    claims = [c for c in read_claims(claims_path, labelled=True) if c.label != NOT_ENOUGH_INFO]
    for claim in claims:
        evidence = tuple((one.document, one.sentence.number) for one in select(index, claim.text))
        marks.append(mark(claim, ClaimPrediction(claim.id, "", "", evidence)))
        sizes.append(len(evidence))
    lines = ClaimScore(claims, marks).as_text().split("\n")
    print(*(line for line in lines if line.startswith("evidence")), sep="\n")
    print(f"{sum(sizes) / len(sizes):.2f} sentences for a claim")


def _verify(claims: Path, out: Path, *options: object) -> None:
    print(f"\n{claims.name}", flush=True)
    verify = ["verify", "--claims", claims, "--out", out, *options]
    run_command(*verify)
    run_command("evaluate", out, claims)


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    texts = passages(workspace.data)
    records = ({"id": name, "text": text} for name, text in texts.items())
    documents = workspace.json_lines("documents", records)
    name = f"claims.{args.part}"
    claims = workspace.json_lines(name, fever_claims(training_sets.written_table(name), texts))
    if args.evidence:
        _score_evidence(claims, documents)
        return
    system = "--system", args.system
    if args.only != "ocnli":
        out = workspace.work / f"claims.{args.part}.predictions.jsonl"
        _verify(claims, out, "--documents", documents, *system)
    if args.only != "written":
        out = workspace.work / f"ocnli.{args.part}.predictions.jsonl"
        _verify(workspace.data / "claims" / f"ocnli.{args.part}.jsonl.gz", out, *system)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the checking of claims.")
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--system", default="large", help="a name or a folder (default: large)")
    parser.add_argument("--only", choices=["written", "ocnli"], help="one of the two sets")
    parser.add_argument(
        "--evidence", action="store_true", help="score only the selection, which needs no model"
    )
    run_recipe(parser, main)
