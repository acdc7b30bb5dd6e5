"""A recipe file: runs of `cmrc train`, each from the model of the one before."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cmrc.model.folder import open_model
from cmrc.model.reader import TrainedModel
from cmrc.support.errors import InputError
from recipes.large.data import sources
from recipes.workspace import Workspace

SHIPPED_RECIPE = Path(__file__).parents[1] / "large.toml"


class Recipe:
    def __init__(self, path: Path, workspace: Workspace, only: str | None = None) -> None:
        """With `only`, the shipped model stands in for all other runs."""
        stated = tomllib.loads(path.read_text(encoding="utf-8"))
        self.runs: dict[str, dict[str, Any]] = stated["run"]
        self.workspace, self._name, self._encoder = workspace, path.stem, stated.get("encoder")
        self._start = open_model("large") if only else None
        if only:
            if only not in self.runs:
                raise InputError(f"--only: {path} has no run {only}. Use: {', '.join(self.runs)}.")
            self.runs = {only: self.runs[only]}

    def train(
        self, name: str, variant: str = "", changes: Mapping[str, Any] | None = None
    ) -> TrainedModel:
        """This run, after those before it. A `variant` has `changes` to the run's own table."""
        earlier = list(self.runs)[: list(self.runs).index(name)]
        start = self.train(earlier[-1]) if earlier else self._start
        run = {**self.runs[name], **(changes or {})}
        train, valid = (
            [source for entry in run[part] for source in sources(self.workspace, **entry)]
            for part in ("train", "valid")
        )
        folder = ".".join(filter(None, [self._name, name, variant]))
        options = {"preset": "large", "encoder_name": self._encoder}
        return self.workspace.trained(folder, train, valid, start, run["settings"], **options)
