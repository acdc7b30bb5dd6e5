"""ExpMRC's multiple choice (Cui et al., 2022): parallel lists, with a letter for each answer."""

from collections.abc import Iterator

from cmrc.preprocess.formats.layouts.record import Node, Record, fill_ids

_NEEDS = "data > article, questions, and a list of options for each question"


def records(document: Node) -> Iterator[Record]:
    articles = list(document.expecting("ExpMRC choice", _NEEDS).need("data"))
    names = fill_ids([article.get("id").text() for article in articles])
    for name, article in zip(names, articles, strict=True):
        passage = article.need("article").text()
        questions, options = list(article.need("questions")), list(article.need("options"))
        answers, evidences = list(article.get("answers")), list(article.get("evidences"))
        lists = [options, *filter(None, (answers, evidences))]
        if any(len(given) != len(questions) for given in lists):
            raise article.error("its lists are not all as long as its 'questions'")
        for index, question in enumerate(questions):
            if not (texts := options[index].texts()):
                raise options[index].error("it has no options")
            yield Record(
                question.place,
                f"{name}-{index}",
                passage,
                question.text(),
                answers[index].references() if answers else (),
                texts,
                evidences[index].texts() if evidences else (),
            )
