"""The bodies of requests and responses, from which the OpenAPI description is made."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from cmrc import Verdict
from cmrc.service import limits

_PASSAGE = "秋天到了。冬天，松鼠请刺猬来做客。"
Unit = Literal["words", "spans"]
UNIT = "Answer with one word, or with any span, even a yes/no question."
NAME = "The file's name, whose suffix tells Markdown from plain text. Without it, content does."
Claim = Annotated[str, Field(max_length=limits.CLAIM_CHARACTERS)]


def _strict(*examples: Any) -> ConfigDict:
    return ConfigDict(strict=True, extra="forbid", json_schema_extra={"examples": list(examples)})


class Document(BaseModel):
    model_config = _strict({"id": "松鼠", "text": _PASSAGE})

    id: str | int
    text: str
    title: str | None = Field(None, description="Searched with the text. By default, the id.")


_DOCUMENTS = (
    "In place of the served documents. Their texts may have "
    f"{limits.DOCUMENT_CHARACTERS:,} characters in all."
)


class AnswerRequest(BaseModel):
    model_config = _strict({"passage": _PASSAGE, "question": "松鼠请谁来做客？"})

    passage: str | None = Field(
        None,
        max_length=limits.PASSAGE_CHARACTERS,
        description="Without one, the answer is looked for in the documents.",
    )
    question: str = Field(
        max_length=limits.QUESTION_CHARACTERS,
        description="A question, or a sentence with blanks such as `____`.",
    )
    options: list[str] | None = Field(None, description="Two to eight answers to choose from.")
    top_k: int | None = Field(
        None, ge=0, description="How many runners-up to give: by default 4, or all other options."
    )
    unit: Unit | None = Field(None, description=UNIT)
    documents: list[Document] | None = Field(None, description=_DOCUMENTS)


class VerifyRequest(BaseModel):
    model_config = _strict(
        {"claim": "刺猬冬天去做客。", "documents": [{"id": 1, "text": _PASSAGE}]}
    )

    claim: Claim
    documents: list[Document] | None = Field(None, description=_DOCUMENTS)


@dataclass(frozen=True)
class VerifyResponse(Verdict):
    system: str


class ExtractRequest(BaseModel):
    model_config = _strict({"text": _PASSAGE, "schema": {"entities": ["动物", "季节"]}})

    text: str = Field(max_length=limits.PASSAGE_CHARACTERS)
    wanted: dict[str, Any] = Field(
        alias="schema",
        description="Any of `entities` and `relations`, which are lists of names, `events`, which "
        "gives each name its roles, and `opinions`, which is true.",
    )


class Mention(BaseModel):
    start: int
    end: int
    text: str
    probability: float


class Entity(Mention):
    type: str


class Relation(BaseModel):
    head: Mention
    tail: Mention
    type: str


class Argument(Mention):
    role: str


class Event(BaseModel):
    trigger: Mention
    type: str
    arguments: list[Argument]


class Opinion(BaseModel):
    aspect: Mention
    opinion: Mention
    polarity: Literal["positive", "negative", "neutral"]


class ExtractResponse(BaseModel):
    """It has the lists that the schema asks for."""

    entities: list[Entity] = []
    relations: list[Relation] = []
    events: list[Event] = []
    opinions: list[Opinion] = []
    system: str


class Instance(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")

    id: str | int | None = None
    claim: Claim


class PredictRequest(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"instances": [{"id": 0, "claim": "岑望舒养猫。"}]}]}
    )

    instances: list[Instance] = Field(
        max_length=limits.CLAIMS, description="A plain string is a claim whose id is its position."
    )

    @field_validator("instances", mode="before", json_schema_input_type=list[Instance | Claim])
    @classmethod
    def _number_strings(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given
        return [{"id": n, "claim": one} if type(one) is str else one for n, one in enumerate(given)]


class Prediction(BaseModel):
    predicted_label: Literal["SUPPORTS", "REFUTES", "NOT ENOUGH INFO"]
    predicted_evidence: list[tuple[str, int]] = Field(description="Documents and their sentences.")
    request_instance: Instance


class Predictions(BaseModel):
    predictions: list[Prediction]


class PredictResponse(BaseModel):
    result: Literal["success"]
    data: Predictions


class Message(BaseModel):
    message: str


class PredictError(BaseModel):
    result: Literal["error"]
    data: Message


class Error(BaseModel):
    detail: str = Field(description="The cause, and its remedy.")
    code: str | None = Field(description="Names the cause, for a client with words of its own.")
    values: dict[str, Any] = Field(description="What those words need, such as a limit.")


class TextResponse(BaseModel):
    text: str
    faults: list[Error] = Field(description="Warnings, as of pages that have only pictures.")


class StatedLimits(BaseModel):
    passage_characters: int = limits.PASSAGE_CHARACTERS
    question_characters: int = limits.QUESTION_CHARACTERS
    claim_characters: int = limits.CLAIM_CHARACTERS
    json_bytes: int
    file_bytes: int
    waiting_requests: int
    waiting_files: int


class Health(BaseModel):
    status: Literal["ready"]
    version: str
    system: str
    tasks: list[str] = Field(
        description="Some of `words`, `spans`, `choices`, `claims` and `extraction`."
    )
    documents: int = Field(description="How many are served.")
    limits: StatedLimits
