"""The network with its loss and its optimiser."""

import math
from collections.abc import Callable
from functools import partial

import keras
import numpy as np
from keras import ops

from cmrc.model.attention import Tensor
from cmrc.model.pretrained.in_keras import on_arrays, set_weights, weights_of
from cmrc.model.pretrained.network import Network, Tensors, ports
from cmrc.model.pretrained.reader import Encoder, Parts, adapter_inputs
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.training.dataset import Validation
from cmrc.model.runtime.train_step import TrainStep
from cmrc.model.training import Learner, Scored
from cmrc.support.arrays import Arrays
from cmrc.support.processes import map_in_order

_LEAST_PROBABILITY = 1e-12  # keeps log(0) out of the loss


class _RightAnswers(keras.Model):
    """Takes a pass as a batch of one, and gives the log probability of each right answer."""

    def __init__(self, network: Network) -> None:
        super().__init__(name="right_answers")
        self.network = network
        self.built = True

    def call(self, batch: Tensors, training: bool = False) -> Tensor:
        inputs = {name: values[0] for name, values in batch.items()}
        probabilities = self.network(inputs, training=training)["probabilities"]
        right = ops.take_along_axis(probabilities, inputs["answers"][:, None], axis=1)
        return ops.log(ops.transpose(right) + _LEAST_PROBABILITY)  # (1, K)


def _loss(_: Tensor, right: Tensor) -> Tensor:
    # Blanks in one passage teach less than as many in several, but more than one does.
    return -ops.sum(right, axis=1) / ops.sqrt(ops.cast(ops.shape(right)[1], right.dtype))


def _optimizer(settings: PretrainedSettings, passes: int) -> keras.Optimizer:
    # Even a short run needs a step.
    accumulate = min(settings.accumulate, max(passes // settings.epochs, 1))
    # Keras counts the schedule in passes, and not in the updates that they add up to.
    steps = max(passes, 2)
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


class PretrainedLearner(Learner):
    def __init__(
        self,
        network: Network,
        settings: PretrainedSettings,
        passes: int,
        valid: Validation,
        encoder_with: Callable[[Arrays], Encoder],  # that validates, given the adapters
    ) -> None:
        self._network, self._valid, self._encoder_with = network, valid, encoder_with
        network.transformer.trainable = settings.adapters
        model = _RightAnswers(network)
        model.compile(_optimizer(settings, passes), _loss, jit_compile=False, auto_scale_loss=False)
        model.optimizer.build(model.trainable_variables)
        stages = [*ports(network.transformer.config, settings).values(), network.head.ports]
        shapes = {name: (1, *shape) for stage in stages for name, (_, shape) in stage.items()}
        self._step = TrainStep(model, shapes)
        seeds = [v for v in network.head.variables if not v.trainable]  # dropout's
        self.variables = [*model.trainable_variables, *seeds, *model.optimizer.variables]

    def step(self, batch: Arrays) -> float:
        if not batch:
            return 0.0
        loss = self._step({n: x[None] for n, x in batch.items()}, np.zeros((1, 1), np.float32))
        return loss / math.sqrt(len(batch["answers"]))

    def parts(self) -> Parts:
        """As they are now."""
        adapters = adapter_inputs(self.weights())
        return Parts(self._encoder_with(adapters), adapters, on_arrays(self._network.head))

    def score(self, batch: Arrays) -> list[Scored]:
        return list(map_in_order(partial(self._valid.score, self.parts()), batch["items"]))

    def weights(self) -> Arrays:
        return weights_of(self._network)

    def set_weights(self, weights: Arrays) -> None:
        set_weights(self._network, weights)
