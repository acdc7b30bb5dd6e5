"""What one request, and all of them together, may ask of the service."""

from dataclasses import dataclass

PASSAGE_CHARACTERS = 30_000
QUESTION_CHARACTERS = 1_500
CLAIM_CHARACTERS = 1_000
DOCUMENT_CHARACTERS = 200_000  # of all those in a request
CLAIMS = 10_000  # in one request to /predict


@dataclass(frozen=True)
class Limits:
    workers: int  # questions that are answered at once
    waiting_requests: int = 64
    waiting_files: int = 4
    json_bytes: int = 2_000_000
    file_bytes: int = 32_000_000
    upload_seconds: float = 60
    linger_seconds: float = 30  # for the rest of a body that has been refused
    # Once stopping, with no work left, for clients that are still sending or reading.
    grace_seconds: float = 5
