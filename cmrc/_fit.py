"""The training loop."""

import math
import time
from pathlib import Path

import keras
import numpy as np
from keras import ops

from cmrc._batches import Batches
from cmrc._calibration import Probabilities
from cmrc._checkpoint import Checkpoint
from cmrc.model._layers import Tensor
from cmrc.model._network import feed, set_weights, weights_of
from cmrc.model._settings import Settings
from cmrc.preprocess._errors import InputError
from cmrc.preprocess._inputs import Arrays
from cmrc.preprocess._progress import progress, say
from cmrc.vocab._vocabulary import PADDING, UNKNOWN

_CHECKPOINT_SECONDS = 120
_LEAST_PROBABILITY = 1e-12  # keeps log(0) out of the loss


def _loss(answer: Tensor, probabilities: Tensor) -> Tensor:
    right = ops.take_along_axis(probabilities, ops.cast(answer, "int32"), axis=1)[:, 0]
    return -ops.log(right + _LEAST_PROBABILITY)


def validate(network: keras.Model, batches: Batches) -> tuple[list[Probabilities], list[int]]:
    """Each question's probabilities, and its right candidate."""
    probabilities, answers = [], []
    for batch in batches:
        probabilities += list(network.predict_on_batch(feed(network, batch))["probabilities"])
        answers += batch["answer"][:, 0].tolist()
    return probabilities, answers


def _score(network: keras.Model, batches: Batches) -> tuple[float, float]:
    """Mean loss and accuracy."""
    pairs = list(zip(*validate(network, batches), strict=True))
    loss = -np.mean([np.log(row[answer] + _LEAST_PROBABILITY) for row, answer in pairs])
    return float(loss), float(np.mean([row.argmax() == answer for row, answer in pairs]))


def _optimizer(settings: Settings, steps: int) -> keras.Optimizer:
    rate = settings.learning_rate
    if settings.decay:
        warmup = min(steps // 20, 200)
        rate = keras.optimizers.schedules.CosineDecay(
            rate / 10, steps - warmup, warmup_target=rate, warmup_steps=max(warmup, 1)
        )
    return keras.optimizers.Adam(rate, global_clipnorm=settings.clip_norm)


def _drop_words(batch: Arrays, share: float, generator: np.random.Generator) -> None:
    """Hide some word ids, so that the reader leans on context and not on remembered names."""
    for name in ("passage_words", "query_words"):
        words = batch[name]
        words[(generator.random(words.shape) < share) & (words != PADDING)] = UNKNOWN


class Trainer:
    """Trains from a checkpoint's position, and keeps that checkpoint current on disk."""

    def __init__(
        self, network: keras.Model, settings: Settings, seed: int, train: Batches, valid: Batches
    ) -> None:
        self._network, self._settings, self._seed = network, settings, seed
        self._train, self._valid = train, valid
        self._model = keras.Model(network.input, network.output["probabilities"])
        optimizer = _optimizer(settings, settings.epochs * len(train))
        # XLA would shut out cuDNN, and recompile for each new passage length.
        self._model.compile(optimizer, _loss, jit_compile=False, auto_scale_loss=False)
        optimizer.build(self._model.trainable_variables)
        self._variables = [*network.variables, *optimizer.variables]

    def run(self, checkpoint: Checkpoint, path: Path) -> None:
        """Train to the end, and leave the best epoch's weights in the network."""
        if checkpoint.variables:
            for variable, value in zip(self._variables, checkpoint.variables, strict=True):
                variable.assign(value)
        position, settings = checkpoint.position, self._settings
        self._save(checkpoint, path)
        while (done := len(position.epochs)) < settings.epochs:
            if done and done - position.best_epoch >= settings.patience:
                say(f"stopping early: no better score since epoch {position.best_epoch}.")
                break
            self._train_epoch(checkpoint, path)
            loss, accuracy = _score(self._network, self._valid)
            self._check_finite(loss, checkpoint, path)
            mean = position.loss_sum / len(self._train)
            position.epochs.append({"loss": mean, "valid_loss": loss, "valid_accuracy": accuracy})
            position.loss_sum = 0.0
            best = position.best_epoch == done + 1
            if best:
                checkpoint.best_weights = weights_of(self._network)
            self._save(checkpoint, path)
            say(
                f"epoch {done + 1}: loss {mean:.3f}, validation loss {loss:.3f}, "
                f"accuracy {accuracy:.1%}{' (best)' if best else ''}"
            )
        set_weights(self._network, checkpoint.best_weights)

    def _train_epoch(self, checkpoint: Checkpoint, path: Path) -> None:
        position = checkpoint.position
        epoch = len(position.epochs)
        batches = self._train.shuffled(self._seed, epoch)
        skip = position.step - epoch * len(batches)
        title = f"epoch {epoch + 1}/{self._settings.epochs}"
        with progress(title, self._train.questions, done=sum(map(len, batches[:skip]))) as bar:
            for count, indices in enumerate(batches[skip:], skip + 1):
                batch = self._train.load(indices)
                generator = np.random.default_rng([self._seed, epoch, count])
                _drop_words(batch, self._settings.word_dropout, generator)
                self._model.reset_metrics()
                loss = float(self._model.train_on_batch(feed(self._model, batch), batch["answer"]))
                self._check_finite(loss, checkpoint, path)
                position.step += 1
                position.loss_sum += loss
                bar.set_postfix_str(f"loss {position.loss_sum / count:.3f}", refresh=False)
                bar.update(len(indices))
                if time.monotonic() - self._saved > _CHECKPOINT_SECONDS:
                    self._save(checkpoint, path)

    def _check_finite(self, value: float, checkpoint: Checkpoint, path: Path) -> None:
        if not math.isfinite(value):
            raise InputError(
                f"{path}: training diverged at step {checkpoint.position.step + 1}, and this is "
                "the last good checkpoint. Train again with a lower --set learning_rate=RATE."
            )

    def _save(self, checkpoint: Checkpoint, path: Path) -> None:
        checkpoint.variables = [variable.numpy() for variable in self._variables]
        # The loss is measured before a step, so the step itself may have spoilt the weights.
        self._check_finite(sum(float(v.sum()) for v in checkpoint.variables), checkpoint, path)
        checkpoint.save(path)
        self._saved = time.monotonic()
