"""`cmrc predict`: from a question file to an answer file."""

from collections.abc import Sequence
from pathlib import Path

from cmrc._parallel import map_in_order
from cmrc._system import System
from cmrc.model._folder import open_model
from cmrc.model._pretrained import EncoderUnavailableError
from cmrc.preprocess._doc_query import holds_passages, read_questions, write_answers
from cmrc.preprocess._errors import Faults, InputError, warn
from cmrc.preprocess._example import Example, is_answerable
from cmrc.preprocess._files import check_output
from cmrc.preprocess._progress import progress, say

# The official scorer crashes on an empty answer. This one means "none".
_NO_ANSWER = "无"
_MANY_QUESTIONS = 50


def predict(
    questions: Path,
    output: Path,
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    strict: bool = False,
) -> None:
    check_output(output, [questions])
    _protect_questions(output, encoding)
    faults = Faults(strict)
    # Read it all first, so that a bad file is refused at once and the total is known.
    examples = list(read_questions(questions, faults, encoding))

    names, fallback = list(systems) or ["full"], ""
    try:
        models = [open_model(name) for name in names]
        system = System(models, encoder_folder)
    except EncoderUnavailableError as error:
        if systems:
            raise
        warn(f"{error} Answering with lite instead, which is less accurate.")
        names, fallback = ["lite"], " The encoder of full could not be fetched."
        models = [open_model("lite")]
        system = System(models)
    title = names[0] if len(names) == 1 else f"the ensemble of {' and '.join(names)}"
    slow = len(examples) >= _MANY_QUESTIONS and any(model.encoder_source for model in models)
    hint = " --system lite is far faster, and less accurate." if slow else ""
    say(f"answering with {title} on the CPU.{hint}")

    def answer(example: Example) -> tuple[str, str]:
        return example.qid, system.answer(example).answer if example.readable else _guess(example)

    answers = []
    with progress("answering", len(examples)) as bar:
        for line in map_in_order(answer, examples):
            answers.append(line)
            bar.update()
    write_answers(output, answers)
    count = f"{len(answers):,} answer{'s' * (len(answers) != 1)}"
    say(f"wrote {count} from {title} to {output}.{fallback}{faults.summary()}")


def _guess(example: Example) -> str:
    """For a question that the model cannot read: the passage's first word, if it has one."""
    words = (p for p, key in enumerate(example.passage.keys) if is_answerable(key))
    return next(map(example.passage.spelling, words), _NO_ANSWER)


def _protect_questions(output: Path, encoding: str | None) -> None:
    try:
        is_question_file = output.is_file() and holds_passages(output, encoding)
    except InputError:
        return  # not text that we can read, so not a question file
    if is_question_file:
        raise InputError(
            f"{output}:1: holds questions, and is not overwritten. "
            "Name the question file first, and then the answer file to write."
        )
