"""An unfinished run of format 3 on spans, choices or claims, whose head can train no further."""

from dataclasses import replace

from cmrc.model.checkpoint import Checkpoint
from cmrc.model.folder import open_model, save_model
from cmrc.model.pretrained.model import PretrainedModel
from cmrc.model.pretrained.prepare import TokenTable, adapter_shapes, prepared_folder
from cmrc.model.pretrained.reader import adapters_of
from cmrc.model.pretrained.settings import LOWER_KERNELS, PretrainedSettings
from cmrc.model.pretrained.training import saving
from cmrc.model.pretrained.training.run import PretrainedTraining
from cmrc.model.reader import TrainedModel
from cmrc.preprocess.example import Task
from cmrc.support.arrays import Arrays
from cmrc.support.progress import say


def _by_name(checkpoint: Checkpoint, settings: PretrainedSettings, table: TokenTable) -> Arrays:
    """Its variables begin with the upper layers' adapters, the lower layers', and the head."""
    split, names = table.config.layers - settings.upper_layers, list[str]()
    if settings.adapters:
        every = adapter_shapes(table.config, None)
        names = [name for name in every if int(name.split(".")[2]) >= split]
        lower = (
            n for n in every if n not in names and n.rpartition(".")[0].endswith(LOWER_KERNELS)
        )
        names += list(lower) if settings.lower_adapters else []
    heads = ("ends", "inside", "none") if settings.task == Task.SPANS else ("labels",)
    return dict(
        zip([*names, *(f"head.{name}" for name in heads)], checkpoint.variables, strict=False)
    )


def save_as_model(
    checkpoint: Checkpoint, training: PretrainedTraining, parent: PretrainedModel | None
) -> TrainedModel:
    """With the weights as they stood. Those of its best epoch, if it has one, go into best/."""
    task = Task(training.settings.task)
    before, graph = training.export_encoder()
    run = checkpoint.run | {"epochs": checkpoint.position.epochs}
    model = saving.with_run(before, run, {task: 1.0}, training.earlier_runs())
    model = replace(model, tasks=model.tasks | {task: model.tasks[task]._replace(graphs=[])})
    table = TokenTable(prepared_folder(model.encoder_source, model.encoder_graph))
    latest = adapters_of(training.start) | _by_name(checkpoint, training.settings, table)
    for folder, weights in ((model.path / "best", checkpoint.best_weights), (model.path, latest)):
        if weights:
            folder.mkdir(exist_ok=True)
            save_model(replace(model, path=folder), saving.contents(model, graph, weights, parent))
    say(
        f"{model.path} trained a head for {task} that this release has replaced, so it cannot go "
        f"on. It is now a model with the weights of step {checkpoint.position.step:,}. Answer with "
        "it through --system, or train its adapters further with --init and a new --out."
    )
    return open_model(str(model.path.absolute()))
