"""The steps behind the later tasks of `large`. Each adds a task to the model that it is given."""

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

from cmrc.model.reader import TrainedModel
from cmrc.preprocess.formats.examples import read_examples
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults
from recipes.tasks import training_sets as sets
from recipes.tasks.measuring_sets import spans_file, unanswerable
from recipes.workspace import Workspace


def _sources(workspace: Workspace, named: Mapping[str, Iterable[sets.Row]]) -> list[Source]:
    return [Source(workspace.json_lines(name, rows), None) for name, rows in named.items()]


def _sample(path: Path, every: int) -> Source:
    qids = [example.qid for example in read_examples(path, Faults(silent=True))]
    return Source(path, None, only=frozenset(qids[::every]))


def _valid_claims(workspace: Workspace) -> list[Source]:
    return [Source(workspace.data / "claims" / "ocnli.tune.jsonl.gz", None)]


def spans(workspace: Workspace, start: TrainedModel) -> TrainedModel:
    """Three rounds. After the first alone, it refuses questions on short passages."""
    data = workspace.data
    counts = {"cmrc2018_train": 2000, "drcd_dev": 150}
    counts |= {"span_fairytaleqa": 150, "span_squad2_dev_half": 200}
    named: dict[str, Iterable[sets.Row]] = {
        **{name: islice(sets.public_spans(data, name), count) for name, count in counts.items()},
        "cmrc2018_train.without_answers": islice(sets.without_answers(data, "cmrc2018_train"), 200),
        "cmrc2018_train.near_pairs": islice(sets.near_pairs(data, "cmrc2018_train"), 700),
        "cmrc2018_train.blanks": islice(sets.as_blanks(data, "cmrc2018_train"), 100),
        "model_written.spans": sets.written_spans(data),
    }
    refusals = workspace.json_lines("unanswerable.tune", unanswerable(data, "tune"))
    valid = [_sample(spans_file(data, "tune"), 6), _sample(refusals, 6)]
    changes = {"task": "spans", "learning_rate": 5e-4, "accumulate": 8, "window": 200}
    first = workspace.trained("large.spans", _sources(workspace, named), valid, start, changes)

    def public(after: int, before: int | None = None) -> Iterable[sets.Row]:
        return islice(sets.public_spans(data, "cmrc2018_train"), after, before)

    named = {
        "cmrc2018_train.2": public(2000, 2120),
        "cmrc2018_train.short": islice(sets.shortened(public(2120)), 300),
        "cmrc2018_train.near_pairs.2": islice(sets.near_pairs(data, "cmrc2018_train"), 700, 820),
        "model_written.spans.2": islice(sets.written_spans(data), 0, None, 10),
        "model_written.spans.short": sets.shortened(sets.written_spans(data)),
    }
    changes |= {"learning_rate": 2e-4}
    second = workspace.trained("large.spans.2", _sources(workspace, named), valid, first, changes)
    # A word's clues count from the mean of all words, so they are faint in a passage of five.
    named = {
        "model_written.one_sentence": sets.one_sentence("train"),
        "cmrc2018_train.3": public(3000, 3160),
        "cmrc2018_train.near_pairs.3": islice(sets.near_pairs(data, "cmrc2018_train"), 820, 960),
        "model_written.spans.3": islice(sets.written_spans(data), 5, None, 10),
    }
    changes |= {"learning_rate": 1.5e-4}
    return workspace.trained("large.spans.3", _sources(workspace, named), valid, second, changes)


def _upper_claims(workspace: Workspace, start: TrainedModel) -> TrainedModel:
    """Two rounds in the upper layers, each with new English pairs."""
    data = workspace.data
    valid = _valid_claims(workspace)
    changes = {"task": "claims", "learning_rate": 6e-4, "accumulate": 2}
    counts = {"nli_cad_snli": 3000, "nli_vitaminc": 2000, "nli_fm2": 200, "mc_boolq": 100}
    named: dict[str, Iterable[sets.Row]] = {
        **{name: islice(sets.public_claims(data, name), count) for name, count in counts.items()},
        "model_written.claims": sets.written_claims(data),
    }
    first = workspace.trained("large.claims", _sources(workspace, named), valid, start, changes)
    named = {
        "nli_cad_snli.2": islice(sets.public_claims(data, "nli_cad_snli"), 3000, 6000),
        "nli_vitaminc.2": islice(sets.public_claims(data, "nli_vitaminc"), 2000, 3000),
        "model_written.claims": sets.written_claims(data),
        "model_written.more_claims": sets.written_table("more_pairs.train"),
    }
    return workspace.trained("large.claims.2", _sources(workspace, named), valid, first, changes)


def _lower_claims(workspace: Workspace, start: TrainedModel) -> TrainedModel:
    """A round with adapters in the lower layers too."""
    data = workspace.data
    named: dict[str, Iterable[sets.Row]] = {
        "nli_cad_snli.lower": islice(sets.public_claims(data, "nli_cad_snli"), 8400, None),
        "model_written.claims.lower": islice(sets.written_claims(data), 0, None, 2),
        "model_written.more_claims": sets.written_table("more_pairs.train"),
        "model_written.yes_no": sets.written_yes_no(),
    }
    sources = _sources(workspace, named)
    changes = {"task": "claims", "learning_rate": 4e-4, "accumulate": 2, "lower_adapters": True}
    valid = _valid_claims(workspace)
    return workspace.trained("large.claims.lower", sources, valid, start, changes)


def claims(workspace: Workspace, start: TrainedModel) -> TrainedModel:
    return _lower_claims(workspace, _upper_claims(workspace, start))


def _doubting_claims(workspace: Workspace, start: TrainedModel) -> TrainedModel:
    """Slower to say SUPPORTS. Only choices start from it: it answers yes/no questions worse."""
    named = {
        "nli_cad_snli.3": islice(sets.public_claims(workspace.data, "nli_cad_snli"), 6000, 8400),
        "model_written.more_claims.3": sets.written_table("more_pairs.train"),
    }
    sources = _sources(workspace, {name: sets.half_supported(rows) for name, rows in named.items()})
    changes = {"task": "claims", "learning_rate": 3e-4, "accumulate": 2}
    return workspace.trained("large.claims.3", sources, _valid_claims(workspace), start, changes)


def choices(workspace: Workspace, start: TrainedModel) -> TrainedModel:
    """It starts from weights for claims."""
    data, start = workspace.data, _doubting_claims(workspace, _upper_claims(workspace, start))
    named: dict[str, Iterable[sets.Row]] = {
        "mc_nyu_protocols": islice(sets.public_choices(data, "mc_nyu_protocols"), 30),
        "model_written.choices": islice(sets.written_choices(data), 0, None, 10),
    }
    sources = _sources(workspace, named)
    valid = [Source(data / "choice" / "expmrc.tune.json.gz", None)]
    changes = {"task": "choices", "learning_rate": 2e-4, "accumulate": 8}
    return workspace.trained("large.choices", sources, valid, start, changes)
