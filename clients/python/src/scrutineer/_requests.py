import uuid
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Literal, TypedDict

from scrutineer.v1 import evidence_pb2, finding_pb2
from scrutineer.v1.review_pb2 import REVIEW_MODE_FULL, REVIEW_MODE_STATIC
from scrutineer.v1.review_service_pb2 import ReviewRequest
from scrutineer.v1.submission_pb2 import File, Submission
from scrutineer.v1.task_pb2 import Task, TaskProfile

# Code, a tool call or Markdown; a file that holds one of those; or several files by path.
Source = str | bytes | Path | Mapping[str, str | bytes]
# A built-in or registered name, a KernelBench problem file, or a whole task.
TaskChoice = str | Path | Task

_MAX_BUNDLE_BYTES = 2 << 20
_DEVICES = {"cuda": evidence_pb2.DEVICE_KIND_CUDA, "cpu": evidence_pb2.DEVICE_KIND_CPU}


class ReviewOptions(TypedDict, total=False):
    """The keyword arguments of `review` and `lint`."""

    rules: str | Path
    """A built-in set's name, or the Path of a TOML file."""
    device: Literal["cuda", "cpu"]
    profile: TaskProfile
    claimed_ms: float
    claimed_device: str
    """Where `claimed_ms` was measured, if not on the kind of device that reviews."""
    entry_file: str
    """Which of several files to load."""
    entry_point: str
    author: str
    seed: int
    request_id: str
    """Makes the call safe to repeat even after this process restarts."""
    no_store: bool
    """The server forgets the review and its code once it has answered."""
    timeout: float
    """Seconds, queueing included, after which the review ends INCONCLUSIVE."""


def _encoded(content: str | bytes) -> bytes:
    # A model's stray surrogate is for the reviewer to call INVALID, not for us to raise on.
    return content.encode(errors="surrogatepass") if isinstance(content, str) else content


def task_from_source(source: str | bytes, name: str = "task") -> Task:
    """A task from the text of a KernelBench problem file."""
    return Task(name=name, files=[File(path="task.py", content=_encoded(source))])


def _task_from_file(path: Path) -> Task:
    """Sending one file of a task folder would silently lose its sizes and tolerances."""
    is_part = path.name in ("task.py", "task.toml", "task.yml", "reference.py") and any(
        path.with_name(name).exists() for name in ("task.toml", "task.yml")
    )
    if is_part or path.is_dir():
        raise ValueError(f"{path} belongs to a task folder; register it with `scrutineer task add`")
    return task_from_source(path.read_bytes(), path.stem)


def _submission(source: Source, options: ReviewOptions) -> Submission:
    entry_file = options.get("entry_file", "")
    if isinstance(source, Path):
        source = {source.name: source.read_bytes()}
    elif isinstance(source, str | bytes):
        source = {entry_file or "submission.py": source}
    return Submission(
        files=[File(path=path, content=_encoded(content)) for path, content in source.items()],
        entry_file=entry_file,
        entry_point=options.get("entry_point", ""),
    )


def _refuse_if_too_large(request: ReviewRequest) -> None:
    """Far past the limit, gRPC's own refusal would look like a full queue."""
    if sum(len(file.content) for file in request.submission.files) <= _MAX_BUNDLE_BYTES:
        return
    for file in request.submission.files:
        file.content = b""
    request.intake_failure.cause = evidence_pb2.FAILURE_CAUSE_OVER_LIMIT
    request.intake_failure.stage = finding_pb2.STAGE_INTAKE
    request.intake_failure.message = "it is larger than the limit of 2 MiB"


def make_request(
    source: Source, task: TaskChoice | None, options: ReviewOptions, *, run: bool
) -> ReviewRequest:
    if unknown := options.keys() - ReviewOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    request = ReviewRequest(
        submission=_submission(source, options),
        mode=REVIEW_MODE_FULL if run else REVIEW_MODE_STATIC,
        profile=options.get("profile"),
        seed=options.get("seed"),
        author=options.get("author"),
        no_store=options.get("no_store"),
        # Every attempt carries the same id, so the server reviews it once.
        request_id=options.get("request_id") or str(uuid.uuid4()),
    )
    _refuse_if_too_large(request)
    if isinstance(task, Path):
        task = _task_from_file(task)
    if isinstance(task, Task):
        request.task.CopyFrom(task)
    elif task is not None:
        if "\n" in task:
            raise ValueError("a str names a task; for its code, pass task_from_source(code)")
        request.task_name = task
    if isinstance(rules := options.get("rules"), Path):
        request.rules.toml = rules.read_text(encoding="utf-8")
    elif rules is not None:
        request.rules.name = rules
    if device := options.get("device"):
        if device not in _DEVICES:
            raise ValueError(f"device is 'cuda' or 'cpu', not {device!r}")
        request.device = _DEVICES[device]
    if (claimed_ms := options.get("claimed_ms")) is not None:
        request.claims.add(time_ms=claimed_ms, device_name=options.get("claimed_device"))
    if (timeout := options.get("timeout")) is not None:
        request.timeout.FromTimedelta(timedelta(seconds=timeout))
    return request
