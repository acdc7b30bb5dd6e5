"""Score the extraction of `large`, through the command line.

    CMRC_DATA=DIR scripts/python.sh predict recipes.extraction tune|report [--texts N]

Choose on `tune`. `report` is for the published figures only.
"""

import argparse
import json
from itertools import groupby, islice
from pathlib import Path

from cmrc.preprocess.schema import KEYS
from recipes.large.extracted import Row, public_extractions, written_extractions
from recipes.workspace import Workspace, run_command, run_recipe

WRITTEN = "model_written"
SETS = (WRITTEN, "entities_uner", "events_fewfc", "relations_finre", "opinions_diaasq")


def schema_of(rows: list[Row]) -> Row:
    """One that asks for every type and role of these texts."""
    schema: Row = {}
    for key in (key for key in KEYS if key in rows[0]):
        items = [item for row in rows for item in row[key]]
        roles: dict[str, set[str]] = {item.get("type"): set() for item in items}
        for item in items:
            roles[item.get("type")].update(one["role"] for one in item.get("arguments", ()))
        by_key = {"opinions": True, "events": {name: sorted(own) for name, own in roles.items()}}
        schema[key] = by_key.get(key, list(roles))
    return schema


def _rows(data: Path, name: str, part: str, most: int | None) -> list[Row]:
    if name == WRITTEN:
        return list(written_extractions(data, part))
    schema = schema_of(list(public_extractions(data, name)))
    return [row | {"schema": schema} for row in islice(public_extractions(data, name, part), most)]


def score(workspace: Workspace, name: str, args: argparse.Namespace) -> None:
    rows, found = _rows(workspace.data, name, args.part, args.texts), list[Row]()
    print(f"\n{name}.{args.part}", flush=True)
    for schema, own in groupby(rows, lambda row: row["schema"]):
        texts, out = workspace.json_lines("texts", own), workspace.work / "extracted.jsonl"
        options = "--schema", workspace.json_lines("schema", [schema]), "--system", args.system
        run_command("extract", texts, out, *options)
        found += map(json.loads, out.read_bytes().splitlines())
    predicted = workspace.json_lines(f"{name}.{args.part}.extracted", found)
    by_strings = ["--strings"] if name == "relations_finre" else []
    run_command(
        "evaluate", predicted, workspace.json_lines(f"{name}.{args.part}", rows), *by_strings
    )


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    for name in args.sets or SETS:
        score(workspace, name, args)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Score the extraction of large.")
    parser.add_argument("part", choices=["tune", "report"])
    parser.add_argument("--sets", nargs="+", choices=SETS, help="default: all")
    parser.add_argument("--texts", metavar="N", type=int, help="so many of each public set")
    parser.add_argument("--system", default="large", help="a name or a folder (default: large)")
    run_recipe(parser, main)
