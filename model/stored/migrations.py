"""Bring a manifest or a checkpoint of formats 1 to 3 up to date, in memory.

Format 3 lacks the table of tasks, and the best step. Format 2 also lacks `large`, and format 1
fine-tuning. A setting that a file lacks takes its default, which is the old behaviour.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cmrc.model.reader import TrainedModel

Json = dict[str, Any]

# The manifest of the `large` of format 3, and today's, which has its words as the cloze track's.
_SAME_WEIGHTS = (
    "02ada077bdb6f1484ba98a306aa51b81a6ff05c582999e294da8fc64429be394",
    "e60eb7e1743646d39334ddee84e9399535f64288cf9fbe2eb34032acd1e8b842",
)


def _settings(stated: Json) -> Json:
    return {name: value for name, value in stated.items() if name != "whole_schedule"}


def migrate_manifest(manifest: Json) -> Json:
    if manifest["format"] > 3:
        return manifest
    manifest = manifest | {"settings": _settings(manifest["settings"])}
    if manifest.get("reader") != "pretrained":
        return manifest
    layers, history, tasks = manifest["settings"].get("upper_layers", 8), [], {}
    words = {"words": manifest} if manifest["has_words"] else {}
    for task, stated in (words | manifest["later_tasks"]).items():
        history += [run for run in stated["history"] if run not in history]
        tasks[task] = {
            "weights": "weights.npz" if task == "words" else f"{task}.npz",
            # The other heads exist no longer. A task without graphs is answered by heads.py.
            "graphs": ["words.features.onnx", "words.head.onnx"] if task == "words" else [],
            "runs": [history.index(run) for run in stated["history"]],
            "temperature": stated["temperature"],
        }
    return manifest | {
        "settings": manifest["settings"] | {"feature_layers": layers},
        "history": history,
        "tasks": tasks,
        "encoder_graph": f"two stages, version {manifest.get('graph_version', 1)}, {layers} upper",
    }


def stored_type(manifest: Json) -> "type[TrainedModel] | None":
    """The class of a migrated manifest's model, if today's cannot answer all its tasks."""
    if manifest.get("reader") != "pretrained":
        return None
    from cmrc.model.stored.models import StoredHeadsModel, TwoStageModel

    if manifest["format"] <= 3:
        return TwoStageModel
    return None if all(task["graphs"] for task in manifest["tasks"].values()) else StoredHeadsModel


def migrate_checkpoint(state: Json) -> Json:
    """`state` is all of a checkpoint but its arrays."""
    if state["format"] > 3:
        return state
    run, position = state["run"], state["position"]
    scores = [(row["valid_accuracy"], -row["valid_loss"]) for row in position["epochs"]]
    if scores:
        epoch = scores.index(max(scores)) + 1
        steps = (row["step"] for row in position.get("log", ()) if row["epoch"] == epoch)
        position["best"] = {"epoch": epoch, "step": max(steps, default=0)}
        position["best"] |= position["epochs"][epoch - 1]
    if "settings" not in run:  # that of the fine-tuning of `full`
        return state
    settings = run["settings"]
    if "upper_layers" in settings:  # one setting gave both, and a batch was one sequence
        run["implied"] = {"feature_layers": settings["upper_layers"], "batch_tokens": 1}
        run["stored_head"] = settings.get("task", "words") != "words"
    elif not settings.get("whole_schedule"):  # its fine-tuning's rate reached zero early
        run["tuning_divisor"] = settings.get("accumulate", 8)
    run["settings"] = _settings(settings)
    return state


def is_released_start(begun: object, now: object, task: object) -> bool:
    """Tell whether these manifests, by their checksums, ship the same weights for a run's task."""
    return (begun, now) == _SAME_WEIGHTS and task in (None, "words")


def as_released(shipped: Any) -> "TrainedModel":
    """The shipped `large` with the words of format 3, for a run that began from those."""
    model: TrainedModel = shipped.for_cloze()
    return model


def finish_stored_run(checkpoint: Any, training: Any, parent: Any) -> "TrainedModel":
    """Make a model of a checkpoint whose run has a `stored_head`."""
    from cmrc.model.stored.runs import save_as_model

    return save_as_model(checkpoint, training, parent)
