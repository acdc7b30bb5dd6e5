"""The training loop, for every reader."""

import time
from pathlib import Path

import numpy as np

from cmrc.model.checkpoint import Checkpoint, Checkpointer
from cmrc.model.training import Scored, Training
from cmrc.preprocess.example import Task
from cmrc.support.arrays import Arrays
from cmrc.support.processes import map_in_order
from cmrc.support.progress import progress, say
from cmrc.training.batches import Batches
from cmrc.training.calibration import fit_temperature
from cmrc.training.curves import write_metrics

_ROWS_AN_EPOCH = 20  # of metrics.csv, for a short epoch
_MOST_STEPS_A_ROW = 200
_LEAST_PROBABILITY = 1e-12  # keeps log(0) out of the loss


def _loss_and_accuracy(scored: list[Scored]) -> tuple[float, float]:
    loss = -np.mean([np.log(row[answer] + _LEAST_PROBABILITY) for row, answer, _ in scored])
    return float(loss), float(np.mean([row.argmax() == answer for row, answer, _ in scored]))


class Trainer:
    """Trains from a checkpoint's position, and keeps that checkpoint current on disk."""

    def __init__(
        self, training: Training, train: Batches, valid: Batches, checkpoint: Checkpoint, path: Path
    ) -> None:
        self._settings, self._seed = training.settings, checkpoint.run["seed"]
        self._train, self._valid, self._folder = train, valid, path.parent
        self._checkpoint, self._position = checkpoint, checkpoint.position
        epochs = range(self._settings.epochs)
        self._steps = [len(train.shuffled(self._seed, epoch)) for epoch in epochs]
        self._learner = training.learner(sum(self._steps))
        self._checkpointer = Checkpointer(self._learner.variables, checkpoint, path)
        self._best_scored: dict[Task, list[Scored]] = {}

    def run(self) -> dict[Task, float]:
        """Train to the end, and give the temperatures that calibrate the best weights."""
        position = self._position
        while (done := len(position.epochs)) < self._settings.epochs:
            if done and done - position.best["epoch"] >= self._settings.patience:
                say(f"stopping early: no better score since epoch {position.best['epoch']}.")
                break
            self._train_epoch(done)
            mean = position.loss_sum / self._steps[done]
            scores = self._validate(done, f"epoch {done + 1}: loss {mean:.3f},")
            position.epochs.append({"loss": mean, **scores})
            position.loss_sum = 0.0
            self._save()
        self._learner.set_weights(self._checkpoint.best_weights)
        return {
            task: fit_temperature([one.probabilities for one in rows], [one.answer for one in rows])
            for task, rows in (self._best_scored or self._score()).items()
        }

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
        before = max((row["questions"] for row in position.log if row["epoch"] <= epoch), default=0)
        recent: list[tuple[float, int]] = []  # each batch's loss and size, since the last row
        since = time.monotonic()
        with progress(title, sum(sizes), done=done) as bar:
            for count, batch in zip(counts, map_in_order(load, counts), strict=True):
                loss, size = self._learner.step(batch), sizes[count - 1]
                self._checkpointer.check(loss, "learning_rate")
                position.step += 1
                position.loss_sum += loss
                done += size
                recent.append((loss, size))
                is_due = position.step % self._settings.validate_every == 0
                if count % every == 0 or count == len(batches) or is_due:
                    self._log(epoch, before + done, recent, time.monotonic() - since)
                    if is_due and count < len(batches):
                        self._validate(epoch, f"step {position.step:,}:")
                    recent, since = [], time.monotonic()
                rate = f", {speed:,.1f} a second" if (speed := bar.format_dict["rate"]) else ""
                bar.set_postfix_str(f"loss {position.loss_sum / count:.3f}{rate}", refresh=False)
                bar.update(size)
                if self._checkpointer.is_due:
                    self._save()

    def _score(self) -> dict[Task, list[Scored]]:
        by_task: dict[Task, list[Scored]] = {}
        for scored in (one for batch in self._valid for one in self._learner.score(batch)):
            by_task.setdefault(scored.task, []).append(scored)
        return by_task

    def _validate(self, epoch: int, title: str) -> dict[str, float]:
        """Each task counts alike. The most accurate weights are kept; the loss settles a tie."""
        position, scored = self._position, self._score()
        by_task = {task: _loss_and_accuracy(rows) for task, rows in scored.items()}
        loss, accuracy = np.mean(list(by_task.values()), axis=0).tolist()
        self._checkpointer.check(loss, "learning_rate")
        scores, best = {"valid_loss": loss, "valid_accuracy": accuracy}, position.best
        for row in position.log[-1:]:
            row.update(scores)
        note = ""
        if len(by_task) > 1:
            note = f" ({', '.join(f'{task} {share:.1%}' for task, (_, share) in by_task.items())})"
        if not best or (accuracy, -loss) > (best["valid_accuracy"], -best["valid_loss"]):
            position.best = {"epoch": epoch + 1, "step": position.step, **scores}
            self._checkpoint.best_weights, self._best_scored = self._learner.weights(), scored
            note += " (best)"
        say(f"{title} validation loss {loss:.3f}, accuracy {accuracy:.1%}{note}")
        return scores

    def _log(
        self, epoch: int, done: float, recent: list[tuple[float, int]], seconds: float
    ) -> None:
        log, (losses, sizes) = self._position.log, zip(*recent, strict=True)
        row = {
            "epoch": epoch + 1,
            "step": self._position.step,
            "questions": done,
            "seconds": seconds + (log[-1]["seconds"] if log else 0),
            "questions_per_second": sum(sizes) / max(seconds, 1e-6),
            "loss": float(np.mean(losses)),
        }
        log.append(row)

    def _save(self) -> None:
        self._checkpointer.save()
        write_metrics(self._folder, self._position.log)
