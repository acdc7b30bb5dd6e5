"""The BiGRU network with its loss and its optimiser."""

import keras
from keras import ops

from cmrc.model.attention import Tensor
from cmrc.model.recurrent.network import feed, set_weights, weights_of
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.runtime.train_step import TrainStep
from cmrc.model.training import Learner, Scored
from cmrc.support.arrays import Arrays

_LEAST_PROBABILITY = 1e-12  # keeps log(0) out of the loss


def _loss(answer: Tensor, probabilities: Tensor) -> Tensor:
    right = ops.take_along_axis(probabilities, ops.cast(answer, "int32"), axis=1)[:, 0]
    return -ops.log(right + _LEAST_PROBABILITY)


def _optimizer(settings: RecurrentSettings, steps: int) -> keras.Optimizer:
    rate = settings.learning_rate
    if settings.decay:
        warmup = min(steps // 20, 200)
        rate = keras.optimizers.schedules.CosineDecay(
            rate / 10, steps - warmup, warmup_target=rate, warmup_steps=max(warmup, 1)
        )
    return keras.optimizers.Adam(rate, global_clipnorm=settings.clip_norm)


class RecurrentLearner(Learner):
    def __init__(self, network: keras.Model, settings: RecurrentSettings, steps: int) -> None:
        model = keras.Model(network.input, network.output["probabilities"])
        model.compile(_optimizer(settings, steps), _loss, jit_compile=False, auto_scale_loss=False)
        model.optimizer.build(model.trainable_variables)
        self._network = network
        self._step = TrainStep(model, {name: x.shape for name, x in network.input.items()})
        # The network's variables include its dropout seeds.
        self.variables = [*network.variables, *model.optimizer.variables]

    def step(self, batch: Arrays) -> float:
        return self._step(feed(self._network, batch), batch["answer"])

    def score(self, batch: Arrays) -> list[Scored]:
        outputs = self._network.predict_on_batch(feed(self._network, batch))
        return list(map(Scored, outputs["probabilities"], batch["answer"][:, 0].tolist()))

    def weights(self) -> Arrays:
        return weights_of(self._network)

    def set_weights(self, weights: Arrays) -> None:
        set_weights(self._network, weights)
