"""The training loop."""

import time
from pathlib import Path

import keras
import numpy as np
from keras import ops

from cmrc.model.checkpoint import Checkpoint, Keeper
from cmrc.model.recurrent.layers import Tensor
from cmrc.model.recurrent.network import feed, set_weights, weights_of
from cmrc.model.runtime.train_step import Stepper
from cmrc.model.settings import Settings
from cmrc.preprocess.features.inputs import Arrays
from cmrc.support.processes import map_in_order
from cmrc.support.progress import progress, say
from cmrc.training.batches import Batches
from cmrc.training.calibration import Probabilities
from cmrc.training.curves import write_metrics
from cmrc.vocab.vocabulary import PADDING, UNKNOWN

_ROWS_AN_EPOCH = 20  # of metrics.csv, for a short epoch
_MOST_STEPS_A_ROW = 200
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


def compiled(network: keras.Model, settings: Settings, steps: int) -> Stepper:
    """The network with its loss and optimiser, for `train_step`."""
    model = keras.Model(network.input, network.output["probabilities"])
    model.compile(_optimizer(settings, steps), _loss, jit_compile=False, auto_scale_loss=False)
    model.optimizer.build(model.trainable_variables)
    return Stepper(model, {name: port.shape for name, port in network.input.items()})


def train_step(stepper: Stepper, batch: Arrays) -> float:
    return stepper(feed(stepper.model, batch), batch["answer"])


class Trainer:
    """Trains from a checkpoint's position, and keeps that checkpoint current on disk."""

    def __init__(
        self,
        network: keras.Model,
        settings: Settings,
        seed: int,
        train: Batches,
        checkpoint: Checkpoint,
        path: Path,
    ) -> None:
        self._network, self._settings, self._seed, self._train = network, settings, seed, train
        self._checkpoint, self._position = checkpoint, checkpoint.position
        self._folder = path.parent
        self._steps = [len(train.shuffled(seed, epoch)) for epoch in range(settings.epochs)]
        self._stepper = compiled(network, settings, sum(self._steps))
        variables = [*network.variables, *self._stepper.model.optimizer.variables]
        self._keeper = Keeper(variables, checkpoint, path)

    def run(self, valid: Batches) -> None:
        """Train to the end, and leave the best epoch's weights in the network."""
        position = self._position
        while (done := len(position.epochs)) < self._settings.epochs:
            if done and done - position.best_epoch >= self._settings.patience:
                say(f"stopping early: no better score since epoch {position.best_epoch}.")
                break
            self._train_epoch(done)
            loss, accuracy = _score(self._network, valid)
            self._keeper.check(loss, "learning_rate")
            mean = position.loss_sum / self._steps[done]
            scores = {"valid_loss": loss, "valid_accuracy": accuracy}
            position.epochs.append({"loss": mean, **scores})
            position.loss_sum = 0.0
            for row in position.log[-1:]:
                row.update(scores)
            if best := position.best_epoch == done + 1:
                self._checkpoint.best_weights = weights_of(self._network)
            self._save()
            say(
                f"epoch {done + 1}: loss {mean:.3f}, validation loss {loss:.3f}, "
                f"accuracy {accuracy:.1%}{' (best)' if best else ''}"
            )
        set_weights(self._network, self._checkpoint.best_weights)

    def _train_epoch(self, epoch: int) -> None:
        position, batches = self._position, self._train.shuffled(self._seed, epoch)
        skip = position.step - sum(self._steps[:epoch])
        every = min(-(-len(batches) // _ROWS_AN_EPOCH), _MOST_STEPS_A_ROW)

        def load(count: int) -> Arrays:
            batch = self._train.load(batches[count - 1])
            generator = np.random.default_rng([self._seed, epoch, count])
            _drop_words(batch, self._settings.word_dropout, generator)
            return batch

        counts = range(skip + 1, len(batches) + 1)
        title, done = f"epoch {epoch + 1}/{self._settings.epochs}", sum(map(len, batches[:skip]))
        recent: list[tuple[float, int]] = []  # each batch's loss and size, since the last row
        since = time.monotonic()
        with progress(title, self._train.questions, done=done) as bar:
            for count, batch in zip(counts, map_in_order(load, counts), strict=True):
                loss, size = train_step(self._stepper, batch), len(batch["answer"])
                self._keeper.check(loss, "learning_rate")
                position.step += 1
                position.loss_sum += loss
                done += size
                recent.append((loss, size))
                if count % every == 0 or count == len(batches):
                    self._log(epoch, done, recent, time.monotonic() - since)
                    recent, since = [], time.monotonic()
                rate = f", {speed:,.1f} a second" if (speed := bar.format_dict["rate"]) else ""
                bar.set_postfix_str(f"loss {position.loss_sum / count:.3f}{rate}", refresh=False)
                bar.update(size)
                if self._keeper.is_due:
                    self._save()

    def _log(self, epoch: int, done: int, recent: list[tuple[float, int]], seconds: float) -> None:
        log, (losses, sizes) = self._position.log, zip(*recent, strict=True)
        row = {
            "epoch": epoch + 1,
            "step": self._position.step,
            "questions": epoch * self._train.questions + done,
            "seconds": seconds + (log[-1]["seconds"] if log else 0),
            "questions_per_second": sum(sizes) / max(seconds, 1e-6),
            "loss": float(np.mean(losses)),
        }
        log.append(row)

    def _save(self) -> None:
        self._keeper.save()
        write_metrics(self._folder, self._position.log)
