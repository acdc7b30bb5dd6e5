"""The training loop, for every reader."""

import time
from pathlib import Path

import numpy as np

from cmrc.model.checkpoint import Checkpoint, Checkpointer
from cmrc.model.training import Learner, Scored, Training
from cmrc.support.arrays import Arrays
from cmrc.support.processes import map_in_order
from cmrc.support.progress import progress, say
from cmrc.training.baseline import lacks_baseline, record_baseline
from cmrc.training.batches import Batches
from cmrc.training.curves import write_metrics

_ROWS_AN_EPOCH = 20  # of metrics.csv, for a short epoch
_MOST_STEPS_A_ROW = 200
_LEAST_PROBABILITY = 1e-12  # keeps log(0) out of the loss


def _validate(learner: Learner, batches: Batches) -> list[Scored]:
    return [scored for batch in batches for scored in learner.score(batch)]


def _loss_and_accuracy(scored: list[Scored]) -> tuple[float, float]:
    loss = -np.mean([np.log(row[answer] + _LEAST_PROBABILITY) for row, answer in scored])
    return float(loss), float(np.mean([row.argmax() == answer for row, answer in scored]))


class Trainer:
    """Trains from a checkpoint's position, and keeps that checkpoint current on disk."""

    def __init__(
        self, training: Training, train: Batches, checkpoint: Checkpoint, path: Path
    ) -> None:
        self._settings, self._seed, self._train = training.settings, checkpoint.run["seed"], train
        self._checkpoint, self._position = checkpoint, checkpoint.position
        self._folder = path.parent
        epochs = range(self._settings.epochs)
        self._steps = [len(train.shuffled(self._seed, epoch)) for epoch in epochs]
        self._learner = training.learner(sum(self._steps))
        self._checkpointer = Checkpointer(self._learner.variables, checkpoint, path)

    def run(self, valid: Batches) -> list[Scored]:
        """Train to the end, and score the validation questions with the best epoch's weights."""
        position, best_scored = self._position, None
        if lacks_baseline(self._checkpoint):
            _, accuracy = _loss_and_accuracy(_validate(self._learner, valid))
            record_baseline(self._checkpoint, accuracy)
        while (done := len(position.epochs)) < self._settings.epochs:
            if done and done - position.best_epoch >= self._settings.patience:
                say(f"stopping early: no better score since epoch {position.best_epoch}.")
                break
            self._train_epoch(done)
            loss, accuracy = _loss_and_accuracy(scored := _validate(self._learner, valid))
            self._checkpointer.check(loss, "learning_rate")
            mean = position.loss_sum / self._steps[done]
            scores = {"valid_loss": loss, "valid_accuracy": accuracy}
            position.epochs.append({"loss": mean, **scores})
            position.loss_sum = 0.0
            for row in position.log[-1:]:
                row.update(scores)
            if best := position.best_epoch == done + 1:
                self._checkpoint.best_weights, best_scored = self._learner.weights(), scored
            self._save()
            say(
                f"epoch {done + 1}: loss {mean:.3f}, validation loss {loss:.3f}, "
                f"accuracy {accuracy:.1%}{' (best)' if best else ''}"
            )
        self._learner.set_weights(self._checkpoint.best_weights)
        return best_scored or _validate(self._learner, valid)

    def _train_epoch(self, epoch: int) -> None:
        position, batches = self._position, self._train.shuffled(self._seed, epoch)
        skip = position.step - sum(self._steps[:epoch])
        every = min(-(-len(batches) // _ROWS_AN_EPOCH), _MOST_STEPS_A_ROW)

        def load(count: int) -> Arrays:
            generator = np.random.default_rng([self._seed, epoch, count])
            return self._train.load(batches[count - 1], generator)

        counts = range(skip + 1, len(batches) + 1)
        sizes = [self._train.questions_in(batch) for batch in batches]
        title, done = f"epoch {epoch + 1}/{self._settings.epochs}", sum(sizes[:skip])
        recent: list[tuple[float, int]] = []  # each batch's loss and size, since the last row
        since = time.monotonic()
        with progress(title, self._train.questions, done=done) as bar:
            for count, batch in zip(counts, map_in_order(load, counts), strict=True):
                loss, size = self._learner.step(batch), sizes[count - 1]
                self._checkpointer.check(loss, "learning_rate")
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
                if self._checkpointer.is_due:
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
        self._checkpointer.save()
        write_metrics(self._folder, self._position.log)
