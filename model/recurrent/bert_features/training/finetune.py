"""Fine-tune the encoder to point at answers, before the reader is trained on what it sees."""

import math
from pathlib import Path

import keras
import numpy as np
from keras import ops

from cmrc.model.attention import Tensor
from cmrc.model.checkpoint import Checkpoint, Checkpointer
from cmrc.model.recurrent.bert_features.pointer import PointerModel, PointingBert
from cmrc.model.recurrent.bert_features.training.passes import TuningPasses
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.runtime.train_step import TrainStep
from cmrc.model.transformer.checkpoints import CONFIG, BertConfig, read_weights
from cmrc.support.arrays import Arrays
from cmrc.support.progress import progress

_RECENT = 100  # passes behind the loss that is shown


def _loss(_: Tensor, right: Tensor) -> Tensor:
    # Blanks in one passage teach less than as many in several, but more than one does.
    return -ops.sum(right, axis=1) / ops.sqrt(ops.cast(ops.shape(right)[1], right.dtype))


def _optimizer(settings: RecurrentSettings, total: int) -> keras.Optimizer:
    # Keras counts the schedule in passes, and not in the updates that they add up to.
    steps = max(total, 2)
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


def build_pointer_model(
    folder: Path, settings: RecurrentSettings, total: int, start: Arrays
) -> PointerModel:
    """The checkpoint in `folder`, ready to train, with any earlier fine-tuning in `start`."""
    config = BertConfig.read(folder / CONFIG)
    bert = PointingBert(config)
    # Adapters are a few megabytes to store, and cost nothing to run once added to the kernels.
    bert.add_adapters(range(config.layers)[-settings.tuned_layers :], settings.tuning_rank)
    bert.load(read_weights(folder, config))
    bert.load(start.items())
    model = PointerModel(bert)
    optimizer = _optimizer(settings, total)
    model.compile(optimizer, _loss, jit_compile=False, auto_scale_loss=False)
    optimizer.build(model.trainable_variables)
    return model


def train_on_pass(step: TrainStep, arrays: Arrays) -> float:
    """Train on one pass, and return its loss for each blank."""
    batch = {name: values[None] for name, values in arrays.items()}
    loss = step(batch, np.zeros((1, 1), np.float32))
    return loss / math.sqrt(len(arrays["blanks"]))


def finetune(
    passes: TuningPasses,
    folder: Path,
    settings: RecurrentSettings,
    seed: int,
    start: Arrays,
    checkpoint: Checkpoint,
    path: Path,
) -> Arrays:
    """Go on from the checkpoint's position, and return the weights that were learnt."""
    keras.utils.set_random_seed(seed)
    total = settings.tuning_epochs * len(passes)
    # A run of format 2 or 3 may have begun with a shorter schedule.
    scheduled = total // checkpoint.run.get("tuning_divisor", 1)
    model = build_pointer_model(folder, settings, scheduled, start)
    checkpointer = Checkpointer(
        [*model.trainable_variables, *model.optimizer.variables], checkpoint, path
    )
    position, step, losses = checkpoint.position, TrainStep(model), []
    with progress("fine-tuning the encoder", total, "passes", position.step) as bar:
        for epoch in range(position.step // len(passes), settings.tuning_epochs):
            for members in passes.shuffled(seed, epoch)[position.step % len(passes) :]:
                if arrays := passes.load(members, np.random.default_rng([seed, position.step])):
                    losses.append(train_on_pass(step, arrays))
                    checkpointer.check(losses[-1], "tuning_rate")
                    bar.set_postfix_str(f"loss {np.mean(losses[-_RECENT:]):.3f}", refresh=False)
                position.step += 1
                bar.update()
                if checkpointer.is_due:
                    checkpointer.save()
    checkpointer.save()
    return {v.name: v.numpy().astype(np.float16) for v in model.trainable_variables}
