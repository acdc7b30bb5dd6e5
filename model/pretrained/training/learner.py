"""The network with its loss and its optimiser."""

import math
from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from cmrc.model.attention import Tensor, Tensors
from cmrc.model.pretrained.featuriser import Featuriser
from cmrc.model.pretrained.network import Network
from cmrc.model.pretrained.reader import TASKS
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.tasks import Runtime
from cmrc.model.pretrained.training.dataset import Validation
from cmrc.model.runtime.train_step import TrainStep
from cmrc.model.training import Learner, Scored
from cmrc.preprocess.example import Example, Task
from cmrc.support.arrays import Arrays
from cmrc.support.processes import map_in_order

_LEAST_PROBABILITY = 1e-12  # keeps log(0) out of the loss


def _cross_entropy(probabilities: Tensor, answers: Tensor) -> Tensor:
    """`answers` (B, K) count from 1, and 0 is padding. Of (B, K, A), several share each choice."""
    answers = answers if len(answers.shape) == 3 else answers[:, :, None]
    right = ops.take_along_axis(probabilities, ops.maximum(answers - 1, 0), axis=2)
    real = ops.cast(answers > 0, "float32")
    shares = real / ops.maximum(ops.sum(real, axis=2, keepdims=True), 1.0)
    # Questions in one batch teach less than as many in several, but more than one does.
    count = ops.maximum(ops.sum(shares), 1.0)
    return -ops.sum(ops.log(right + _LEAST_PROBABILITY) * shares) / ops.sqrt(count)


class _Loss(keras.Model):
    """The loss on a batch of one task."""

    def __init__(self, network: Network, task: str, head_alone: bool) -> None:
        super().__init__(name=f"{task}_loss")
        self.network, self._task, self._head_alone = network, task, head_alone
        self.built = True

    def call(self, batch: Tensors, training: bool = False) -> Tensor:
        head = self.network.heads[self._task]
        if self._head_alone:
            outputs = head(dict(batch), training=training)
        else:
            outputs = self.network(dict(batch), task=self._task, training=training)
        loss = sum(
            weight * _cross_entropy(outputs[name], batch[answers])
            for name, (answers, weight) in head.LOSSES.items()
        )
        # Keras adds gradients up over batches only for the variables that each batch has one for.
        heads = self.network.heads.values()
        loss += 0 * sum(ops.sum(weight) for one in heads for weight in one.trainable_weights)
        return ops.reshape(loss, (1, 1))


def _optimizer(settings: PretrainedSettings, batches: int) -> keras.Optimizer:
    # Even a short run needs an update.
    accumulate = min(settings.accumulate, max(batches // settings.epochs, 1))
    # Keras counts the schedule in batches, and not in the updates that they add up to.
    steps = max(batches, 2)
    warmup = min(max(steps // 20, 1), 500 * accumulate)
    rate = keras.optimizers.schedules.CosineDecay(
        settings.learning_rate / 10,
        steps - warmup,
        warmup_target=settings.learning_rate,
        warmup_steps=warmup,
    )
    return keras.optimizers.Adam(
        rate,
        beta_2=0.99,
        global_clipnorm=1.0,
        gradient_accumulation_steps=accumulate if accumulate > 1 else None,
    )


class Optimisation:
    """One optimiser over the adapters and all heads, and a traced step for each task."""

    def __init__(self, network: Network, settings: PretrainedSettings, batches: int) -> None:
        network.encoder.trainable = settings.adapters
        network.encoder.freeze(settings.frozen_layers)
        optimizer, self._steps = _optimizer(settings, batches), {}
        optimizer.build(network.trainable_variables)
        for task in network.heads:
            model = _Loss(network, task, not settings.adapters)
            model.compile(optimizer, lambda _, loss: loss, jit_compile=False, auto_scale_loss=False)
            self._steps[task] = TrainStep(model, batch_size=None)
        seeds = [v for head in network.heads.values() for v in head.variables if not v.trainable]
        self.variables = [*network.trainable_variables, *seeds, *optimizer.variables]

    def step(self, task: str, batch: Arrays) -> float:
        """Train on a batch, and return its mean loss."""
        if (tags := batch["answers"]).ndim > 3:  # padded on every axis, and each a choice by itself
            batch = batch | {"answers": tags.reshape(len(tags), -1)}
        loss = self._steps[task](batch, np.zeros((1, 1), np.float32))
        return loss / math.sqrt(np.count_nonzero(np.atleast_3d(batch["answers"])[:, :, 0]))


class PretrainedLearner(Learner):
    def __init__(
        self,
        network: Network,
        optimisation: Optimisation,
        valid: Validation,
        featuriser: Featuriser,
        runtime: Callable[[Task], Runtime],  # of prediction, with the network's present weights
    ) -> None:
        self._network, self._optimisation, self._valid = network, optimisation, valid
        self._featuriser, self._runtime = featuriser, runtime
        self.variables = optimisation.variables

    def step(self, batch: Arrays) -> float:
        return self._optimisation.step(str(batch.pop("task")), batch) if batch else 0.0

    def score(self, batch: Arrays) -> list[Scored]:
        examples = [self._valid[item] for item in batch["items"]]
        runtimes = {task: self._runtime(task) for task in {one.task for one in examples}}

        def score(example: Example) -> list[Scored]:
            task = TASKS[example.task](self._featuriser)
            return task.scored(example, task.predict(example, runtimes[example.task]))

        return [row for rows in map_in_order(score, examples) for row in rows]

    def weights(self) -> Arrays:
        return self._network.arrays()

    def set_weights(self, weights: Arrays) -> None:
        self._network.assign(weights)
