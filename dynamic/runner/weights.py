"""The reference's weights: which may be changed, and models that have them changed."""

import contextlib
from collections.abc import Iterator

import torch

from . import protocol
from .construction import ConstructionWatch, held_tensors
from .errors import UnusableTask
from .perturbation import perturbed_weight
from .problem import Model, Problem
from .protocol import Domain, HeldTensor, InitialTensor, Origin

WeightChanges = dict[str, protocol.WeightChange]
Tensors = dict[str, torch.Tensor]

_STATISTICS = ("running_mean", "running_var")
_LABEL_SET_SIZE = 16
_WEIGHT_DOMAINS = (Domain.INFERRED, Domain.ANY, Domain.POSITIVE, Domain.CONSTANT)


def _is_worth_a_guess(initial: InitialTensor, values: torch.Tensor) -> bool:
    """A table or a lone factor that the constructor computes is configuration, as shapes are."""
    if initial.constant:
        return initial.elements > 1 or float(initial.constant) in (0, 1)
    sample = values.reshape(-1)[:4096]
    return initial.drawn and len(sample.unique()) > min(_LABEL_SET_SIZE, len(sample) // 2)


@contextlib.contextmanager
def holding(model: Model, weights: Tensors) -> Iterator[None]:
    """Gives a model's tensors of those names those values for a while."""
    held = held_tensors(model) if weights else {}
    before = {name: held[name].clone() for name in weights}
    for name, values in weights.items():
        held[name].copy_(values)
    try:
        yield
    finally:
        for name, values in before.items():
            held[name].copy_(values)


class Weights:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.varied: dict[str, InitialTensor] = {}
        self._positive: set[str] = set()
        with ConstructionWatch(lambda initial, tensor: None) as self._watch:
            model = problem.construct(problem.reference, problem.profile.constructor_seed)
        self._watch.attribute(model)
        self.stock = problem.place(model)
        held = held_tensors(self.stock)
        self.others = {
            name: HeldTensor(name, Origin.DRAWN if name in self._watch.drawn else Origin.COMPUTED)
            for name in held
        }
        for name, other in self.others.items():
            declared = problem.declaration_of(name)
            if declared.kind not in _WEIGHT_DOMAINS or declared.fixed_rows:
                raise UnusableTask(
                    f"`{name}` is a weight, whose domain can only be any, positive or constant"
                )
            if declared.kind is Domain.CONSTANT:
                other.origin = Origin.DECLARED
        for initial in self._watch.tensors:
            if initial.holders and self._may_vary(initial, held[initial.holders[0]]):
                self.varied[initial.name] = initial
                for name in initial.holders:
                    del self.others[name]

    def _may_vary(self, initial: InitialTensor, values: torch.Tensor) -> bool:
        domain = self._problem.declaration_of(*initial.holders).kind
        statistic = any(name.endswith(_STATISTICS) for name in initial.holders)
        initial.guessed = not (initial.is_parameter or statistic or domain is not Domain.INFERRED)
        if domain is Domain.POSITIVE:
            self._positive.add(initial.name)
        # It may be a variance, or a divisor.
        if (statistic or not initial.is_parameter) and bool((values > 0).all()):
            self._positive.add(initial.name)
        if domain is Domain.CONSTANT:
            return False
        return not initial.guessed or _is_worth_a_guess(initial, values)

    def _changed(self, name: str, values: torch.Tensor, changes: WeightChanges) -> torch.Tensor:
        change = changes[name]
        return perturbed_weight(
            values, change, change.positive or (name in self._positive and change.scale != 0)
        )

    def construct(self, request: protocol.ConstructReference) -> tuple[Model, Tensors]:
        """A new model, and the tensors that were changed as it made them."""
        replaced: Tensors = {}

        def replace(initial: InitialTensor, tensor: torch.Tensor) -> None:
            name = initial.name
            if name in request.with_originals:
                replaced[protocol.original_of(name)] = tensor.to("cpu", torch.float32, copy=True)
            if name in request.changes:
                replaced[name] = self._changed(name, tensor, request.changes)
                tensor.copy_(replaced[name])

        with ConstructionWatch(replace) if request.changes else contextlib.nullcontext():
            model = self._problem.construct(self._problem.reference, request.seed)
        return self._problem.place(model), replaced

    def edit(self, model: Model, changes: WeightChanges) -> Tensors:
        """Changes a finished model in place."""
        held = held_tensors(model)
        edited: Tensors = {}
        for name in changes:
            views = [self._watch.in_initial_order(h, held[h]) for h in self.varied[name].holders]
            # All are computed first, since two names may stand for one tensor.
            values = [self._changed(name, view, changes) for view in views]
            for view, new in zip(views, values, strict=True):
                view.copy_(new)
            edited[name] = values[0]
        return edited

    def restoring(self, model: Model, names: list[str]) -> contextlib.AbstractContextManager[None]:
        """Gives those of a model's tensors their stock values for a while."""
        stock = held_tensors(self.stock) if names else {}
        return holding(model, {name: stock[name] for name in names})
