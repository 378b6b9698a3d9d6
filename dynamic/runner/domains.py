"""Decides which values each input may take: from its draws, its use and what the task declares."""

import re

from .errors import UnusableTask
from .protocol import Declaration, Domain, Layout
from .structure import Structure

REARRANGED = (Domain.PERMUTATION, Domain.DISTINCT, Domain.OFFSETS, Domain.LENGTHS)

_OFFSETS = re.compile("ptr|offset|cu_|cum|start")
_LENGTHS = re.compile("len|count|size")
_INDICES = re.compile("ind|idx|table|slot|page|block|order|perm")


def _of_integers(name: str, found: Structure, single: bool) -> Domain:
    if found.offsets and (_OFFSETS.search(name) or not found.permutation):
        # One segment is the whole, which the shapes decide.
        return Domain.CONSTANT if single and found.constant else Domain.OFFSETS
    # Their order may be what the task is about, unless it only never varied them.
    if found.ascending and not found.uniform and not (found.constant and _INDICES.search(name)):
        return Domain.ANY
    if found.permutation:
        return Domain.PERMUTATION
    counts = found.non_negative and not found.uniform and found.mask_values is None
    if counts and (found.sums_to_a_size or _LENGTHS.search(name)):
        return Domain.LENGTHS
    return Domain.DISTINCT if found.distinct and found.mask_values is None else Domain.ANY


def _infer(name: str, layout: Layout, found: Structure, use: Domain) -> Domain:
    if layout.dtype in ("int16", "int32", "int64"):
        return _of_integers(
            name.lower(), found, layout.shape == [2] and bool(_OFFSETS.search(name))
        )
    if found.constant or found.discrete:
        return Domain.ANY
    if found.positive_definite:
        return Domain.POSITIVE_DEFINITE
    if found.non_negative and found.sums_along is not None:
        return Domain.PROBABILITIES
    return use if found.non_negative else Domain.ANY


def _check(name: str, layout: Layout, found: Structure, declared: Declaration) -> None:
    holds = {
        Domain.PERMUTATION: found.permutation,
        Domain.DISTINCT: found.distinct,
        Domain.OFFSETS: found.offsets,
        Domain.LENGTHS: found.discrete and found.non_negative,
        Domain.PROBABILITIES: found.non_negative and found.at_most_one,
        Domain.POSITIVE_DEFINITE: found.positive_definite,
        Domain.POSITIVE: found.non_negative,
    }
    single = declared.kind in REARRANGED and max(layout.shape, default=1) == 1
    if not holds.get(declared.kind, True) and not single:
        raise UnusableTask(
            f"it declares `{name}` as {declared.kind.value}, and its own draws are not"
        )
    rows = layout.shape[0] if layout.shape else 0
    if not all(-rows <= row < rows for row in declared.fixed_rows):
        raise UnusableTask(f"`{name}` has {rows} rows, and its `fixed_rows` name another")


def decide(name: str, layout: Layout, found: Structure, declared: Declaration, use: Domain) -> None:
    """Sets the domain of a structure, and whether that lets it be perturbed."""
    _check(name, layout, found, declared)
    inferred = _infer(name, layout, found, use)
    found.domain = inferred if declared.kind is Domain.INFERRED else declared.kind
    found.fixed_rows = declared.fixed_rows or found.fixed_rows
    if found.domain is Domain.CONSTANT:
        found.rigid = True
    elif found.domain in (*REARRANGED, Domain.POSITIVE_DEFINITE):
        found.rigid = found.constant
    elif declared.kind is Domain.ANY and not found.constant and not found.discrete:
        found.rigid &= not found.positive_definite
        found.symmetric = found.ascending = False
        found.sums_along = found.unit_along = None


def join_segments(layouts: list[Layout], structures: list[Structure]) -> None:
    """Offsets and lengths for as many segments may have to agree, so they change together."""
    counts = {
        index: max(layouts[index].shape, default=1) - (found.domain is Domain.OFFSETS)
        for index, found in enumerate(structures)
        if found.domain in (Domain.OFFSETS, Domain.LENGTHS)
    }
    for index, count in counts.items():
        structures[index].partners = [
            other for other in counts if other != index and counts[other] == count
        ]


def remark_on(found: Structure) -> str:
    traits = {
        "the same in every draw, so it may be meant as a constant": found.constant
        and found.domain is not Domain.CONSTANT,
        "only drawn again": found.rigid and not found.constant,
        "only its own values": found.discrete and not found.rigid and found.domain is Domain.ANY,
        "symmetric": found.symmetric and not found.constant and not found.positive_definite,
        "sorted": found.ascending and not found.constant and found.domain not in REARRANGED,
        "rows of unit length": found.unit_along is not None and not found.constant,
        "its zeros stay": found.has_zeros and not found.constant,
    }
    return "; ".join(trait for trait, holds in traits.items() if holds)
