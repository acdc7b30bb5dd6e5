"""A training run of `large`, from its settings to its files.

The network trains in Keras. Validation, and the features of a frozen encoder, use the runtime that
would predict on the same device: int8 on a CPU.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cmrc.model.prediction import Prediction
from cmrc.model.pretrained.model import PretrainedModel
from cmrc.model.pretrained.prepare import ENCODER, TokenTable, prepare
from cmrc.model.pretrained.reader import TASKS, Encoder, adapters_of
from cmrc.model.pretrained.settings import (
    DEFAULT_ENCODER,
    NETWORK_SETTINGS,
    PRESETS,
    READING_SETTINGS,
    PretrainedSettings,
)
from cmrc.model.pretrained.tasks import Runtime
from cmrc.model.pretrained.tasks.known_names import with_names
from cmrc.model.pretrained.training import saving
from cmrc.model.pretrained.training.dataset import Mixture, Validation, cached
from cmrc.model.pretrained.training.questions import question_files, track_of, usable
from cmrc.model.runtime.backend import has_bfloat16
from cmrc.model.runtime.cpu_process import export_on_cpu
from cmrc.model.runtime.devices import Device
from cmrc.model.runtime.session import Network
from cmrc.model.training import Dataset, FileRecord, Learner, Training, TrainingOptions
from cmrc.model.transformer.checkpoints import CONFIG, BertConfig, weight_files
from cmrc.model.transformer.low_rank import extract_adapters
from cmrc.model.transformer.source import find_weights, identify, locate
from cmrc.preprocess.example import Example, Task
from cmrc.preprocess.formats.sources import Source, usual_task
from cmrc.support.arrays import Arrays, archive
from cmrc.support.cache import cache_folder
from cmrc.support.errors import Faults, InputError
from cmrc.support.progress import say

_ADAPTING_RATE = 1 / 2  # a trained model needs smaller steps than a new one
_TRACK_NOTES = {
    "cloze": "training the weights for cloze questions. Those for user questions are kept.",
    "user": "training the weights for user questions. Those for cloze questions are kept.",
    "both": "training one set of weights for both tracks. To keep one for each, give each a run.",
}


class PretrainedTraining(Training):
    MEMORY_ADVICE = "Raise --gpu-memory, or train afresh with a lower --set upper_layers=N."

    settings: PretrainedSettings

    def __init__(self, options: TrainingOptions) -> None:
        if options.finetune:
            raise InputError("--finetune: large trains its encoder by default. Leave it out.")
        self._options, self.start = options, Arrays()
        self._parent = parent = (
            options.parent if isinstance(options.parent, PretrainedModel) else None
        )
        fixed, inherited = (
            {name: getattr(parent.settings, name) for name in names} if parent else {}
            for names in (NETWORK_SETTINGS, READING_SETTINGS)
        )
        preset = PRESETS[options.preset].changed(inherited, "--init")
        self.settings = preset.adapted(options.changes, fixed)

    def assign(
        self, train: Sequence[Source], valid: Sequence[Source]
    ) -> tuple[Sequence[Source], Sequence[Source]]:
        """By default words, if there is a doc_query file, and else each file's commonest task."""
        names = self.settings.task.split(",")
        if names == ["auto"]:
            is_words = any(source.answers for source in train)
            names = [Task.WORDS] if is_words else [usual_task([source]) for source in train]
        self._tasks = tasks = list(dict.fromkeys(map(Task, names)))
        if unused := self.settings.task_weights.keys() - tasks:
            raise InputError(f"--set mixture: this run does not train {min(unused)}. Leave it out.")
        self.settings = replace(self.settings, task=",".join(tasks))
        lender = self.settings.deepen_from
        if lender and not (self._parent and lender in self._parent.tasks):
            raise InputError(f"--set deepen_from: pass --init with a model that has {lender}.")
        if self.settings.closed_set and (tasks != [Task.EXTRACTION] or self.settings.adapters):
            raise InputError(
                "--set closed_set: is for a run that trains the head of extraction alone. Pass "
                "only its files, and --set adapters=false."
            )
        track, known = self.settings.track, self._parent.tasks if self._parent else {}
        if track != "auto" and tasks != [Task.WORDS]:
            raise InputError("--set track: is for a run that trains words alone. Leave it out.")
        if track == "cloze" and Task.WORDS not in known:
            raise InputError("--set track: pass --init with a model that has words.")
        if track == "user" and not (self._parent and self._parent.cloze):
            raise InputError("--set track: --init has no cloze weights to keep. Leave it out.")
        return _for_tasks(train, tasks), _for_tasks(valid, tasks)

    def _choose_track(self, parent: PretrainedModel) -> None:
        """If the starting model has weights for each track, a run on one keeps the other's."""
        if parent.cloze and Task.WORDS in self._tasks and self.settings.track == "auto":
            track = track_of([*self._train, *self._valid]) if len(self._tasks) == 1 else "both"
            self.settings = replace(self.settings, track=track)
            say(_TRACK_NOTES[track])

    def _for_track(self, parent: PretrainedModel) -> PretrainedModel:
        return parent.for_cloze() if self.settings.track == "cloze" else parent

    def _origin(self, task: Task) -> Task | None:
        """The starting model's task that this one goes on from."""
        known = self._parent.tasks if self._parent and not self.settings.adapters_from else {}
        return next((one for one in (task, TASKS[task].STARTS_FROM) if one in known), None)

    def _continue_from(self, parent: PretrainedModel) -> None:
        """The adapters are those of the first task that it has. They may go deeper, and no less."""
        changes, depth = self._options.changes, parent.settings.upper_layers
        for task in self._tasks:
            if origin := self._origin(task):
                weights = parent.weights(origin)
                self.start |= {} if self.start else adapters_of(weights)
                if not self.settings.new_head:
                    own = (name for name in weights if name.startswith(f"{origin}."))
                    self.start |= {name.replace(origin, task, 1): weights[name] for name in own}
        if lender := self.settings.deepen_from:
            self.start = adapters_of(parent.weights(Task(lender))) | self.start
        if downs := [name for name in self.start if name.endswith(".down")]:
            depth = sum("intermediate" in name for name in downs)
            if sum("query" in name for name in downs) > depth:
                self.settings = self.settings.adapted(changes, {"lower_adapters": True})
        if "upper_layers" not in changes:
            self.settings = replace(self.settings, upper_layers=depth)
        elif downs and self.settings.upper_layers < depth:
            raise InputError(f"--set upper_layers: --init has {depth}. Make it that or more.")
        if "learning_rate" not in changes and all(task in parent.tasks for task in self._tasks):
            rate = self.settings.learning_rate * _ADAPTING_RATE
            self.settings = replace(self.settings, learning_rate=rate)

    def load(
        self, train: Sequence[Source], valid: Sequence[Source]
    ) -> tuple[list[FileRecord], list[FileRecord]]:
        if lacking := set(self._tasks) - {source.task for source in train}:
            raise InputError(f"--set task: no --train file has {min(lacking)}. Leave it out.")
        self._train, self._valid = question_files(train), question_files(valid)
        if parent := self._parent:
            self._choose_track(parent)
            self._continue_from(self._for_track(parent))
        if self.settings.closed_set:
            self.start = with_names(self.start, {n for file in self._train for n in file.names})
        return [file.record for file in self._train], [file.record for file in self._valid]

    def usable(self, source: Source) -> Iterable[Example]:
        return usable(source, Faults(silent=True), [])

    def marks(self, found: Prediction) -> list[bool]:
        rows = TASKS[found.example.task].scored(found.example, found)
        return [bool(row.probabilities.argmax() == row.answer) for row in rows]

    def find_encoder(self) -> dict[str, str]:
        name = self._options.encoder_name
        if self._parent:
            self._source = self._parent.encoder_source
            self._checkpoint = locate(self._source, Path(name) if name else None)
        else:
            self._source, self._checkpoint = identify(name or DEFAULT_ENCODER)
        self._config = BertConfig.read(self._checkpoint / CONFIG)
        for setting in ("upper_layers", "feature_layers", "frozen_layers"):
            if getattr(self.settings, setting) > (layers := self._config.layers):
                if setting in self._options.changes:
                    raise InputError(
                        f"--set {setting}: the encoder has {layers} layers. Make it that or fewer."
                    )
                self.settings = self.settings.changed({setting: layers}, "--encoder")
        if tuned := self.settings.adapters_from:
            self._tuned = find_weights(tuned)
            self.settings = replace(self.settings, upper_layers=self._config.layers)
        return self._source.sha256

    def export_encoder(self) -> tuple[PretrainedModel, bytes]:
        """The model before this run, on the encoder as the code now defines it, and its graph."""
        options, parent, source = self._options, self._parent, self._source
        graph, digest = export_on_cpu(
            saving.encoder_graph, source, self._config, self.settings.feature_layers
        )
        size = sum((self._checkpoint / n).stat().st_size for n in weight_files(self._checkpoint))
        self._prepared = prepare(source, self._checkpoint, size, {ENCODER: graph}, digest)
        model = PretrainedModel(
            options.out, options.preset, self.settings, [], 1.0, source, size, digest, {}
        )
        if parent:
            model = replace(model, history=parent.history, temperature=parent.temperature)
            model = replace(model, tasks=parent.tasks, cloze=parent.cloze)
        return model, graph

    def prepare(self, device: Device) -> tuple[Dataset, Dataset]:
        import keras

        from cmrc.model.pretrained.network import Network, on_arrays

        self._model, self._graph = self.export_encoder()
        settings, table = self.settings, TokenTable(self._prepared)
        if settings.precision == "auto":
            settings = replace(
                settings, precision="bfloat16" if has_bfloat16(device) else "float32"
            )
        keras.utils.set_random_seed(self._options.seed)
        checkpoint = self._checkpoint if settings.adapters or device.card else None
        self._network = network = Network(settings, table, self._tasks, checkpoint)
        if settings.adapters_from:
            self.start = self.start | extract_adapters(self._checkpoint, self._tuned, settings.rank)
        network.assign(self.start)
        if device.card:  # which has the adapters already
            self._encoder = Encoder(table, lambda _: on_arrays(network.encoder))
        else:
            self._encoder = Encoder.exported(self._prepared)
        frozen = {} if settings.adapters else {t: self._features(t, device) for t in self._tasks}
        self._validation = Validation(self._valid)
        return Mixture(self._train, settings, self._encoder, frozen), self._validation

    def _runtime(self, task: Task) -> Runtime:
        from cmrc.model.pretrained.network import on_arrays

        head = self._network.heads[task]
        return self._encoder.runtime(
            self._network.arrays(), on_arrays(head.features), on_arrays(head)
        )

    def _features(self, task: Task, device: Device) -> Network:
        features = self._runtime(task).features
        if device.card or not self.settings.cache_states:
            return features
        adapters = hashlib.sha256(archive(adapters_of(self._network.arrays()))).hexdigest()[:16]
        return cached(
            features, cache_folder() / "states" / f"{self._prepared.name}-{adapters}-{task}"
        )

    def learner(self, steps: int) -> Learner:
        from cmrc.model.pretrained.training.learner import Optimisation, PretrainedLearner

        validation = self._validation, self._encoder.featuriser(self.settings), self._runtime
        return PretrainedLearner(
            self._network, Optimisation(self._network, self.settings, steps), *validation
        )

    def finish(
        self,
        weights: Arrays,
        run: dict[str, Any],
        temperatures: Mapping[Task, float],
        samples: Sequence[Arrays],
    ) -> tuple[PretrainedModel, dict[str, bytes]]:
        """The starting model's other tasks are kept as they are."""
        start = self._parent and self._for_track(self._parent)
        shared, kept = saving.unchanged_file(start, self._tasks, weights)
        model = saving.with_run(self._model, run, temperatures, self.earlier_runs(), shared)
        if Task.WORDS in self._tasks:
            model = saving.for_track(model, self._model, self.settings.track)
        return model, saving.contents(model, self._graph, kept | weights, self._parent)

    def earlier_runs(self) -> list[int]:
        """Those behind the weights that this run starts from."""
        lenders = [Task(name)] if (name := self.settings.deepen_from) else []
        origins = [*filter(None, map(self._origin, self._tasks)), *lenders]
        known = self._for_track(self._parent).tasks if self._parent else {}
        return sorted({run for one in origins for run in known[one].runs})


def _for_tasks(sources: Sequence[Source], tasks: list[Task]) -> list[Source]:
    def of(source: Source) -> list[Task]:
        if len(tasks) == 1:
            return tasks
        if source.answers and Task.WORDS in tasks:
            return [Task.WORDS]
        silent = Faults(silent=True)
        held: list[Task] = [
            t
            for t in tasks
            if t is not Task.WORDS and any(usable(replace(source, task=t), silent, []))
        ]
        return held or tasks[:1]

    return [replace(source, task=task) for source in sources for task in of(source)]
