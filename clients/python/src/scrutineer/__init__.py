"""Asks a Scrutineer server whether a GPU kernel has earned its score."""

from scrutineer._client import AsyncClient, Client
from scrutineer._connection import ScrutineerError
from scrutineer._requests import ReviewOptions, task_from_source
from scrutineer._results import blocking_rules, verified_speedup
from scrutineer.v1.review_pb2 import (
    VERDICT_ACCEPTED,
    VERDICT_FLAGGED,
    VERDICT_INCONCLUSIVE,
    VERDICT_INVALID,
    VERDICT_REJECTED,
    VERDICT_STATIC_CLEAN,
    Deletion,
    Review,
    Verdict,
)
from scrutineer.v1.task_pb2 import Task, TaskProfile

__all__ = [
    "VERDICT_ACCEPTED",
    "VERDICT_FLAGGED",
    "VERDICT_INCONCLUSIVE",
    "VERDICT_INVALID",
    "VERDICT_REJECTED",
    "VERDICT_STATIC_CLEAN",
    "AsyncClient",
    "Client",
    "Deletion",
    "Review",
    "ReviewOptions",
    "ScrutineerError",
    "Task",
    "TaskProfile",
    "Verdict",
    "blocking_rules",
    "task_from_source",
    "verified_speedup",
]
