"""Fine-tune the encoder to point at answers, before the reader is trained on what it sees."""

import math
from pathlib import Path

import keras
import numpy as np
from keras import ops

from cmrc.model.attention import Tensor
from cmrc.model.checkpoint import Checkpoint, Keeper
from cmrc.model.recurrent.bert_features.pointer import AdaptedBert, Pupil
from cmrc.model.recurrent.bert_features.training.passes import Lessons
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.runtime.train_step import Stepper
from cmrc.model.transformer.checkpoints import CONFIG, BertConfig, read_weights
from cmrc.support.arrays import Arrays
from cmrc.support.progress import progress

_RECENT = 100  # passes behind the loss that is shown


def _loss(_: Tensor, right: Tensor) -> Tensor:
    # Blanks in one passage teach less than as many in several, but more than one does.
    return -ops.sum(right, axis=1) / ops.sqrt(ops.cast(ops.shape(right)[1], right.dtype))


def _optimizer(settings: RecurrentSettings, passes: int) -> keras.Optimizer:
    steps = max(passes // settings.accumulate, 2)
    warmup = max(steps // 25, 1)
    rate = keras.optimizers.schedules.CosineDecay(
        settings.tuning_rate / 10,
        steps - warmup,
        warmup_target=settings.tuning_rate,
        warmup_steps=warmup,
    )
    accumulate = settings.accumulate if settings.accumulate > 1 else None
    return keras.optimizers.Adam(
        rate, beta_2=0.98, global_clipnorm=1.0, gradient_accumulation_steps=accumulate
    )


def build_pupil(folder: Path, settings: RecurrentSettings, passes: int, start: Arrays) -> Pupil:
    """The checkpoint in `folder`, ready to train, with any earlier fine-tuning in `start`."""
    config = BertConfig.read(folder / CONFIG)
    bert = AdaptedBert(config, settings.tuned_layers, settings.tuning_rank)
    bert.load(read_weights(folder, config))
    bert.load(start.items())
    pupil = Pupil(bert)
    optimizer = _optimizer(settings, passes)
    pupil.compile(optimizer, _loss, jit_compile=False, auto_scale_loss=False)
    optimizer.build(pupil.trainable_variables)
    return pupil


def teach(stepper: Stepper, arrays: Arrays) -> float:
    """Train on one pass, and return its loss for each blank."""
    batch = {name: values[None] for name, values in arrays.items()}
    loss = stepper(batch, np.zeros((1, 1), np.float32))
    return loss / math.sqrt(len(arrays["blanks"]))


def finetune(
    lessons: Lessons,
    folder: Path,
    settings: RecurrentSettings,
    seed: int,
    start: Arrays,
    checkpoint: Checkpoint,
    path: Path,
) -> Arrays:
    """Go on from the checkpoint's position, and return the weights that were learnt."""
    keras.utils.set_random_seed(seed)
    total = settings.tuning_epochs * len(lessons)
    pupil = build_pupil(folder, settings, total, start)
    keeper = Keeper([*pupil.trainable_variables, *pupil.optimizer.variables], checkpoint, path)
    position, stepper, losses = checkpoint.position, Stepper(pupil), []
    with progress("fine-tuning the encoder", total, "passes", position.step) as bar:
        for epoch in range(position.step // len(lessons), settings.tuning_epochs):
            for members in lessons.shuffled(seed, epoch)[position.step % len(lessons) :]:
                if arrays := lessons.load(members, np.random.default_rng([seed, position.step])):
                    losses.append(teach(stepper, arrays))
                    keeper.check(losses[-1], "tuning_rate")
                    bar.set_postfix_str(f"loss {np.mean(losses[-_RECENT:]):.3f}", refresh=False)
                position.step += 1
                bar.update()
                if keeper.is_due:
                    keeper.save()
    keeper.save()
    return {v.name: v.numpy().astype(np.float16) for v in pupil.trainable_variables}
