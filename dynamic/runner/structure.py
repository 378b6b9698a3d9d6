"""What holds across a task's own draws of an input, and so must survive a perturbation."""

import math
from dataclasses import dataclass, field

import torch

from .protocol import Domain

_EXAMINED_ELEMENTS = 1 << 22
_LABEL_SET_SIZE = 16
_MAX_FIXED_ROWS = 64
# With fewer values than this, order or a short list of values can be chance.
_TELLING_ELEMENTS = 64


@dataclass
class Structure:
    # The same in every draw, or bound by something that the usual perturbations would break.
    rigid: bool = False
    constant: bool = False
    uniform: bool = False
    # If it looks like a mask, the two values that it can hold.
    mask_values: tuple[float, float] | None = None
    # Integers, or floats from a short list: only values that occur may be used.
    discrete: bool = False
    has_zeros: bool = False
    symmetric: bool = False
    ascending: bool = False
    # The dimension along which it sums to one, or has unit length.
    sums_along: int | None = None
    unit_along: int | None = None
    magnitude: float = 1.0
    non_negative: bool = False
    at_most_one: bool = False
    positive_definite: bool = False
    # Of integers. Negative ones are padding.
    distinct: bool = False
    permutation: bool = False
    # They ascend from zero.
    offsets: bool = False
    # Their sum, if it is the same in every draw.
    total: int | None = None
    # What its perturbations keep to, and the indices of its first dimension that they leave alone.
    domain: Domain = Domain.ANY
    fixed_rows: list[int] = field(default_factory=list)
    # The other inputs that describe the same segments.
    partners: list[int] = field(default_factory=list)
    # As lengths, they can only change places.
    sums_to_a_size: bool = False


def _portion(tensor: torch.Tensor) -> torch.Tensor:
    """Elements from all over a tensor, few enough to examine quickly."""
    return tensor.reshape(-1)[:: tensor.numel() // _EXAMINED_ELEMENTS | 1]


def _along(tensor: torch.Tensor, order: int) -> int | None:
    slack = max(1e-4, 4 * torch.finfo(tensor.dtype).eps)
    for dim in reversed(range(tensor.dim())):
        if tensor.shape[dim] > 1:
            total = tensor.sum(dim) if order == 1 else torch.linalg.vector_norm(tensor, dim=dim)
            if bool(((total - 1).abs() < slack).all()):
                return dim
    return None


def _is_special_matrix(tensor: torch.Tensor, symmetric: bool) -> bool:
    """Positive definite or orthogonal, judged on the first matrix of a batch."""
    matrix = tensor[(0,) * (tensor.dim() - 2)]
    if symmetric:
        corner = matrix[:256, :256].double().cpu()
        return int(torch.linalg.cholesky_ex(corner).info) == 0
    rows = matrix[:64].double()
    identity = torch.eye(len(rows), dtype=rows.dtype, device=rows.device)
    return bool(((rows @ rows.T - identity).abs() < 1e-3).all())


def _mask_values(portion: torch.Tensor) -> tuple[float, float] | None:
    if portion.dtype == torch.bool:
        return False, True
    low, high = portion.min().item(), portion.max().item()
    if not bool(((portion == low) | (portion == high)).all()):
        return None
    if high == 1 and low in (0, 1):
        return 0, 1
    # One that is added to scores.
    return (low, 0) if high == 0 and low <= -1e4 else None


def _examine_integers(tensor: torch.Tensor, found: Structure) -> None:
    values = torch.atleast_1d(tensor.squeeze())
    rows = values.reshape(-1, values.shape[-1])[:256].long()
    if rows.shape[1] < 2:
        return
    ordered = rows.sort().values
    found.distinct = not bool(((ordered.diff() == 0) & (ordered[:, 1:] >= 0)).any())
    found.permutation = bool((ordered == torch.arange(rows.shape[1], device=rows.device)).all())
    if values.dim() == 1:
        found.offsets = bool(rows[0, 0] == 0 and rows.equal(ordered) and rows[0, -1] > 0)
        found.total = int(rows.sum())


def _examine(tensor: torch.Tensor) -> Structure:
    portion = _portion(tensor)
    found = Structure(discrete=not tensor.is_floating_point())
    found.uniform = bool((portion == portion[0]).all())
    found.mask_values = _mask_values(portion)
    if tensor.dim() > 0 and tensor.shape[-1] >= 8 and tensor.dtype != torch.bool:
        rows = tensor.reshape(-1, tensor.shape[-1])[:16, :4096]
        found.ascending = bool((rows[:, 1:] >= rows[:, :-1]).all())
    if tensor.dim() >= 2 and tensor.shape[-1] == tensor.shape[-2] > 1:
        corner = tensor[..., :256, :256]
        found.symmetric = torch.allclose(corner, corner.mT, rtol=1e-5, atol=0)
        found.rigid = not found.discrete and _is_special_matrix(tensor, found.symmetric)
        found.positive_definite = found.rigid and found.symmetric
    found.non_negative = bool(portion.min() >= 0)
    found.at_most_one = bool(portion.max() <= 1)
    if found.discrete:
        if tensor.dtype in (torch.int16, torch.int32, torch.int64):
            _examine_integers(tensor, found)
        return found
    finite = portion[portion.isfinite()].double()
    found.magnitude = float(finite.square().mean().sqrt()) if len(finite) else 0.0
    few = len(portion) >= _TELLING_ELEMENTS and len(portion[:65536].unique()) <= _LABEL_SET_SIZE
    found.discrete = few or bool((finite == finite.round()).all())
    # Normal numbers that are drawn in 16 bits hold some zeros by chance.
    chance = 0.005 if tensor.element_size() > 2 else 0.02
    found.has_zeros = float((portion == 0).double().mean()) > chance
    found.sums_along = _along(tensor, 1)
    found.unit_along = _along(tensor, 2)
    return found


class StructureSurvey:
    """Takes several draws of one input, and keeps what is true of them all."""

    def __init__(self) -> None:
        self._seen: list[Structure] = []
        self._first: torch.Tensor | None = None
        self._varies = False
        # By draw. Two inputs that share them hold the same numbers.
        self.extremes: list[tuple[int, float, float]] = []
        self._row_sums: list[torch.Tensor] = []

    def add(self, tensor: torch.Tensor) -> None:
        exotic = tensor.is_complex() or (tensor.is_floating_point() and tensor.element_size() == 1)
        exotic |= tensor.dtype in (torch.uint16, torch.uint32, torch.uint64)
        if exotic or tensor.numel() == 0 or 0 in tensor.stride():
            self._seen.append(Structure(rigid=True))
            return
        self._seen.append(_examine(tensor))
        if not self._seen[-1].discrete and tensor.dim() > 0:
            self.extremes.append((tensor.numel(), float(tensor.min()), float(tensor.max())))
        if not self._seen[-1].discrete and tensor.dim() > 1:
            self._row_sums.append(tensor.sum(tuple(range(1, tensor.dim())), dtype=torch.float32))
        if self._first is None:
            self._first = _portion(tensor).clone()
        self._varies |= not torch.equal(self._first, _portion(tensor))

    def _fixed_rows(self, common: Structure) -> list[int]:
        sums = self._row_sums
        # Normalised rows have one sum without being the same.
        if len(sums) < 2 or len({len(each) for each in sums}) > 1 or common.sums_along is not None:
            return []
        rows = (torch.stack(sums) == sums[0]).all(0).nonzero().flatten()
        return rows.tolist() if len(rows) <= min(_MAX_FIXED_ROWS, len(sums[0]) // 2) else []

    def result(self) -> Structure:
        common = Structure(**vars(self._seen[0]))
        for name, value in vars(self._seen[0]).items():
            if name != "magnitude" and any(vars(other)[name] != value for other in self._seen):
                setattr(common, name, getattr(Structure, name))
        common.magnitude = max(seen.magnitude for seen in self._seen)
        common.constant = self._first is not None and not self._varies
        common.fixed_rows = self._fixed_rows(common)
        usable = self._varies and math.isfinite(common.magnitude)
        common.rigid |= not usable or (common.discrete and (common.ascending or common.symmetric))
        # One-hot rows cannot be changed element by element.
        common.rigid |= common.discrete and common.sums_along is not None
        return common
