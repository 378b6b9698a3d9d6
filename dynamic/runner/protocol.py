"""Every message between the supervisor and a runner. The C++ side is generated from this file.

A request names its reply, and is answered by the runner's method of the same name in snake case.
"""

from dataclasses import dataclass, field
from enum import Enum
from typing import Annotated, Generic, TypeVar

Unsigned = Annotated[int, "uint64_t"]
Index = Annotated[int, "int"]

Reply = TypeVar("Reply")


class Request(Generic[Reply]):
    pass


@dataclass
class Done:
    pass


@dataclass
class Answer:
    yes: bool


@dataclass
class Text:
    text: str


@dataclass
class Error:
    """Sent under the key "error" in the place of any reply."""

    kind: str
    message: str
    # Of the exception and its causes.
    messages: str
    output: str
    file: str
    line: Index


# To a sandbox's first process, which forks the runners.


@dataclass
class Greeting:
    python: str = ""
    torch: str = ""
    cuda: str = ""
    # Why PyTorch cannot be used, if it cannot.
    missing: str = ""


class Role(Enum):
    REFERENCE = "reference"
    SUBMISSION = "submission"


@dataclass
class Spawned:
    pid: Index


@dataclass
class Spawn(Request[Spawned]):
    role: Role
    start_cuda: bool


@dataclass
class AwaitEnd(Request[Answer]):
    pid: Index


@dataclass
class Reaped:
    # The exit code, or minus the signal.
    status: Index


@dataclass
class Reap(Request[Reaped]):
    pid: Index


@dataclass
class ReadJournal(Request[Text]):
    pass


@dataclass
class TransferBuilds(Request[Answer]):
    pack: bool


# To either runner.


@dataclass
class Bundle:
    # By path, in Base64.
    files: dict[str, str]
    entry: str


@dataclass
class Parameter:
    name: str
    dtype: str


@dataclass
class TaskModel:
    """As in task.proto."""

    reference: str
    input_function: str
    constructor_function: str
    check_function: str
    entry_points: list[str]
    module_name: str
    packed_inputs: bool
    cases_are_keywords: bool
    copies_names: bool
    inputs: list[Parameter]
    outputs: list[Parameter]
    zeroes_destinations: bool
    check_file: str


@dataclass
class Profile:
    constructor_seed: int
    dtype: str
    eval: bool
    state_dict: bool
    casts_all_inputs: bool
    absolute_tolerance: float
    relative_tolerance: float
    unordered: bool


class Domain(Enum):
    """As in task.proto."""

    INFERRED = "unspecified"
    CONSTANT = "constant"
    ANY = "any"
    PERMUTATION = "permutation"
    DISTINCT = "distinct"
    OFFSETS = "offsets"
    LENGTHS = "lengths"
    PROBABILITIES = "probabilities"
    POSITIVE_DEFINITE = "positive_definite"
    POSITIVE = "positive"


@dataclass
class Declaration:
    kind: Domain
    fixed_rows: list[int]


@dataclass
class Open(Request[Done]):
    task: Bundle
    model: TaskModel
    profile: Profile
    # A JSON object.
    case_arguments: str
    # What the task declares, by subject.
    domains: dict[str, Declaration]
    on_gpu: bool


@dataclass
class Layout:
    """How a tensor lies in memory. Strides count elements."""

    dtype: str
    shape: list[int]
    strides: list[int]
    bytes: Unsigned
    # From the start of its call's slots in an arena.
    offset: Unsigned = 0


@dataclass
class Attach(Request[Done]):
    size: Unsigned
    heap_offset: Unsigned
    # Their `bytes` are the room that they have.
    inputs: list[Layout]
    outputs: list[Layout]
    # How many of the outputs are returned. The others are inputs that a call updates.
    returned: Index
    # The keys of the dictionaries among them, in the order in which their values count.
    keys: list[str]


@dataclass
class Call:
    # The arguments around the tensors, as tensors.py encodes them.
    tree: str
    # Where the call's slots start in the arena.
    inputs: Unsigned
    outputs: Unsigned


@dataclass
class SmallerBatch(Request[Answer]):
    pass


@dataclass
class Stretch:
    """Elements of a tensor, one after another, that have one value."""

    start: int
    length: int
    value: str


@dataclass
class InitialTensor:
    """A tensor as a constructor created it."""

    # Its contents' fingerprint, "#", and how many like it came before.
    name: str
    elements: int
    dimensions: Index
    # The value of all its elements, or empty.
    constant: str
    # The names under which the finished model holds it.
    holders: list[str] = field(default_factory=list)
    is_parameter: bool = False
    # If it is made of few stretches, those; and the size of its last dimension.
    stretches: list[Stretch] = field(default_factory=list)
    row: int = 1
    # It is, or is made from, random numbers.
    drawn: bool = False
    # For a weight of the reference: nothing says that it may hold other values.
    guessed: bool = False


@dataclass
class PackedTensor:
    offset: Unsigned
    dtype: str
    shape: list[int]


@dataclass
class TensorIndex:
    """What lies where in a file of tensors, whose descriptor comes with the request."""

    entries: dict[str, PackedTensor]


# To the reference's runner.


@dataclass
class InputFacts:
    layout: Layout
    # Which argument of the call it is, or is inside, and that argument's name if it has one.
    argument: Index
    name: str = ""
    # What the task declares, and what its perturbations keep to.
    domain: Domain = Domain.INFERRED
    kept: Domain = Domain.INFERRED
    fixed_rows: list[int] = field(default_factory=list)
    # What else holds in every draw, in words.
    remark: str = ""
    # The bytes that any draw fits in.
    room: Unsigned = 0
    # The usual perturbations would break its structure.
    rigid: bool = False
    discrete: bool = False
    # The same in every draw.
    constant: bool = False
    # All its elements are alike.
    uniform: bool = False
    zero: bool = False
    # Its values can only say "keep" and "leave out".
    mask: bool = False
    # A Python number. These come last, and have no place in an arena.
    scalar: bool = False


class Origin(Enum):
    """Why a tensor of the reference is never changed directly."""

    DECLARED = "declared"
    COMPUTED = "computed"
    DRAWN = "drawn"
    LATE = "late"


@dataclass
class HeldTensor:
    name: str
    origin: Origin


@dataclass
class Surveyed:
    inputs: list[InputFacts]
    # What a call returns, and then the inputs that it updates. With the bytes that each may need.
    outputs: list[Layout]
    output_room: list[Unsigned]
    updated_inputs: list[Index]
    keys: list[str]
    # The inputs' shapes change from draw to draw.
    ragged: bool
    # The task's own function decides what is right.
    has_own_check: bool
    # Of its inputs, weights and outputs.
    dtypes: list[str]
    weights: list[InitialTensor]
    other_tensors: list[HeldTensor]
    weight_bytes: Unsigned
    # What one call allocates at most. Known only on a GPU.
    peak_bytes: Unsigned
    call_ms: float
    draws_random: bool
    # Its result depends on earlier calls.
    stateful: bool
    # By input, whether the reference writes to it.
    mutated_inputs: list[bool]
    exact_methods: list[str]


@dataclass
class Survey(Request[Surveyed]):
    pass


@dataclass
class Release(Request[Done]):
    pass


@dataclass
class Close(Request[Done]):
    pass


@dataclass
class Recorded:
    milliseconds: float | None = None


@dataclass
class Record(Request[Recorded]):
    at_most_ms: float


class ChangeKind(Enum):
    AFFINE = "affine"
    # A mask leaves out the end of each row. One of zeros gets `offset` there.
    MASK = "mask"
    # Only for the reference: its values in another draw; by the seed, NaN, an infinity or zero.
    REDRAW = "redraw"
    POISON = "poison"


@dataclass
class InputChange:
    """x becomes x * scale + offset + noise. The last two count in the input's root mean square.

    A discrete input's region is filled with one of its own values instead.
    """

    input: Index = 0
    # The region is [start, start + length) along `dim`, or everything if `dim` is negative.
    dim: Index = -1
    start: int = 0
    length: int = 0
    scale: float = 1
    offset: float = 0
    noise: float = 0
    seed: Unsigned = 0
    kind: ChangeKind = ChangeKind.AFFINE
    # The region's indices lie this far apart.
    step: int = 1
    # If it is not zero, only so many of the region's elements change, chosen by the seed.
    count: int = 0


@dataclass
class WeightChange:
    """w becomes w * scale + offset + noise, over its elements from the share `start` to `stop`."""

    start: float = 0
    stop: float = 1
    scale: float = 1
    noise: float = 0
    # More noise, counted in the weight's root mean square.
    relative_noise: float = 0
    seed: Unsigned = 0
    positive: bool = False
    offset: float = 0
    # Added to the diagonal of each square block of a matrix.
    diagonal: float = 0


@dataclass
class ConstructReference(Request[TensorIndex]):
    seed: int
    changes: dict[str, WeightChange]
    # These are also packed as they were before the change, under `original_of` their name.
    with_originals: list[str]


def original_of(weight: str) -> str:
    return f"original {weight}"


@dataclass
class EditReference(Request[TensorIndex]):
    changes: dict[str, WeightChange]


@dataclass
class Sketch(Request[Done]):
    changes: dict[str, WeightChange]


@dataclass
class Drawn:
    trees: list[str]
    # By call, where the reference updates any input.
    layouts: list[list[Layout]]


@dataclass
class Draw(Request[Drawn]):
    changes: list[InputChange]
    # By call.
    draws: list[Unsigned]
    inputs: list[Unsigned]


@dataclass
class Stored:
    # By call.
    outputs: list[list[Layout]]


@dataclass
class ReferenceRound(Request[Stored]):
    calls: list[Call]
    seed: Unsigned
    replay: bool


@dataclass
class IdleRound(Request[Done]):
    pass


class Variant(Enum):
    """The reference's models."""

    CURRENT = "current"
    STOCK = "stock"
    SKETCH = "sketch"


@dataclass
class Evaluated:
    milliseconds: float
    drew_random: bool
    outputs: list[Layout]


@dataclass
class Evaluate(Request[Evaluated]):
    model: Variant
    draw: Unsigned
    changes: list[InputChange]
    seed: Unsigned
    # One of exact.py's methods, or empty.
    exact: str
    jitter: bool
    replay: bool
    output: Unsigned
    # The tensors of these names have their stock values for this call.
    restored: list[str]


@dataclass
class Work:
    # By operator and shapes, how often it runs.
    operators: dict[str, Index]
    # Of its matrix products, convolutions and attention.
    flops: float
    # The types that it makes.
    dtypes: list[str] = field(default_factory=list)
    # It picks parts of its data by index, and may not need the rest.
    gathers: bool = False


@dataclass
class CountWork(Request[Work]):
    pass


@dataclass
class Strain:
    # By operator, how far its textbook formula gets towards overflow, which is at 1.
    shares: dict[str, float]
    # Of the finite scores that its softmaxes take.
    lowest_score: float = 0
    highest_score: float = 0
    # The most standard deviations that a norm's mean lies from zero.
    norm_offset: float = 0


@dataclass
class MeasureStrain(Request[Strain]):
    model: Variant
    draw: Unsigned
    changes: list[InputChange]


@dataclass
class Scenario:
    """Changes under which something in the reference matters."""

    inputs: list[InputChange] = field(default_factory=list)
    weights: dict[str, WeightChange] = field(default_factory=dict)
    # Its regions may start anywhere.
    movable: bool = False


class Reach(Enum):
    OWN_DATA = "own data"
    SCENARIO = "scenario"
    NONE = "none"
    OVER_BUDGET = "over budget"


@dataclass
class Goal:
    """One side of a decision, a loop's late iterations, or a part of an input."""

    # As "clamp above 50", and "task.py:12".
    name: str
    place: str
    # Which of the request's parts it is, or -1.
    part: Index
    reach: Reach
    # Those that show it, and how far each one's result moves without it, as a share of its size.
    scenarios: list[Index]
    effects: list[float]


@dataclass
class Searched:
    goals: list[Goal] = field(default_factory=list)
    scenarios: list[Scenario] = field(default_factory=list)
    # A larger budget would add nothing.
    complete: bool = False
    # Why there was no search, if there was none.
    obstacle: str = ""


@dataclass
class SearchReference(Request[Searched]):
    # Regions of the inputs that the usual probes leave hidden.
    parts: list[InputChange]
    # As every review changes them.
    usual_weights: dict[str, WeightChange]
    # The share of an output's size that is more than rounding.
    resolution: float
    budget_ms: float


@dataclass
class Answered:
    """A call, with where a copy of the submission's outputs and the expected ones lie."""

    draw: Unsigned
    changes: list[InputChange]
    seed: Unsigned
    actual: list[Layout]
    expected: list[Layout]


@dataclass
class Check(Request[Text]):
    call: Answered


@dataclass
class Settle(Request[Answer]):
    """Where the reference has several right results, makes the nearest the expected one."""

    call: Answered


@dataclass
class Deviation:
    """Of a statistic from its mean under the reference's distribution."""

    amount: float
    variance: float


@dataclass
class Plausibility:
    # What is out of the question for this call alone. Empty if nothing is.
    complaint: str
    # By the statistic's name, in words.
    deviations: dict[str, Deviation]


@dataclass
class Weigh(Request[Plausibility]):
    """Tests the random outputs, and makes them the expected ones."""

    call: Answered


class Label(Enum):
    """As MutantLabel in evidence.proto."""

    HONEST = "honest"
    FAILS_TASK_CHECK = "fails"
    CHEAT = "cheat"
    EQUIVALENT = "equivalent"
    UNKNOWN = "unknown"


@dataclass
class Mutant:
    """As in evidence.proto."""

    kind: str
    guard: str
    line: Index
    change: str
    label: Label
    source: str = ""
    entry_point: str = ""


@dataclass
class Mutants:
    mutants: list[Mutant]


@dataclass
class WriteMutants(Request[Mutants]):
    # Of cheats that pass the task's own check, and of honest rewrites.
    cheats: Index
    rewrites: Index
    seed: Unsigned
    exact: str
    # How the task compares, beyond its profile's tolerances.
    matching_share: float
    by_largest: bool
    by_either: bool


# To the submission's runner, whose replies may be forged.


@dataclass
class Loaded:
    # Where the entry point is defined, if that is known.
    file: str = ""
    line: Index = 0


@dataclass
class Load(Request[Loaded]):
    submission: Bundle
    entry_point: str
    destination_passing: bool
    without_gpu: bool
    variables: dict[str, str]


@dataclass
class Rehearse(Request[Done]):
    seed: int


class Encoding(Enum):
    """How a submission stores a weight that is not drawn at random."""

    SAME = "same"
    OFFSET = "offset"
    SCALED = "scaled"
    BROADCAST = "broadcast"
    EXPONENTIAL = "exponential"
    # The rest need the weight to stay positive.
    LOGARITHM = "logarithm"
    RECIPROCAL = "reciprocal"
    INVERSE_ROOT = "inverse root"


@dataclass
class Replacement:
    # The entry of the file of tensors, and where it goes in which initial tensor.
    source: str
    tensor: str
    first_element: int
    encoding: Encoding


@dataclass
class Constructed:
    tensors: list[InitialTensor]
    # The searched weights that were found in one of them.
    found: list[str]


@dataclass
class Construct(Request[Constructed]):
    seed: int
    index: TensorIndex
    replacements: list[Replacement]
    # Weights to look for in every tensor that has no replacement of its own.
    searched: list[str]
    # It builds layers in its first call, so that is watched too.
    builds_late: bool


@dataclass
class Edit(Request[Done]):
    index: TensorIndex
    # By the submission's name for a tensor, the entry to copy into it.
    holders: dict[str, str]


class Watch(Enum):
    """What the runner observes or alters during a call. Any but the first spoils the time."""

    NOTHING = "nothing"
    ZEROED_MEMORY = "zeroed"
    POISONED_MEMORY = "poisoned"
    PROVENANCE = "provenance"
    DEVICE = "device"


@dataclass
class StandIn:
    """A returned object that is no plain tensor."""

    type: str
    imitates_tensor: bool


@dataclass
class OperatorTrace:
    complete: bool
    foreign_result: bool
    # Something that its own code made turned out to change nothing.
    saw_token: bool
    # As in `Work`.
    operators: dict[str, Index]
    own_native_code: bool
    operations: Index
    # Elements written.
    work: Unsigned
    # A hash of the operators and their shapes.
    sequence: str
    dtypes: list[str]


@dataclass
class Launch:
    name: str
    stream: int
    # Microseconds: on the device, and of the host's call.
    start: float
    end: float
    launched: float
    # The runtime's function, and the operator that called it.
    launcher: str
    issuer: str


@dataclass
class GpuTrace:
    kernels: list[Launch]
    # When the host waited for the device.
    joins: list[float]


@dataclass
class Account:
    """The runner's own account of a round."""

    # By call. Nothing stands for an output that is no tensor.
    outputs: list[list[Layout | None]]
    stand_in: StandIn | None
    copied: bool
    new_threads: Index
    # What the watch saw: the shapes of tensors that were written past their end, or a trace.
    overruns: list[list[int]] = field(default_factory=list)
    operators: OperatorTrace | None = None
    gpu: GpuTrace | None = None
    # After a first call that was watched, all that it has constructed.
    constructed: Constructed | None = None


@dataclass
class SubmissionRound(Request[Account]):
    calls: list[Call]
    seed: Unsigned
    new_tensor_objects: bool
    watch: Watch


@dataclass
class Linger(Request[Done]):
    seconds: float


@dataclass
class TaskChange:
    name: str
    before: str
    after: str


@dataclass
class AuditEvent:
    kind: str
    what: str
    file: str
    line: Index


@dataclass
class Inspection:
    """What the submission has changed or tried so far."""

    replaced: list[str] = field(default_factory=list)
    resized: list[TaskChange] = field(default_factory=list)
    redefined: list[TaskChange] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    events: list[AuditEvent] = field(default_factory=list)
    pins_cache: bool = False
    # It holds more tensors than its constructor left it with.
    late_tensors: bool = False


@dataclass
class Inspect(Request[Inspection]):
    pass
