"""Measures one call of the reference from inside PyTorch's dispatcher."""

import contextlib
import math
from collections import Counter
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from . import protocol
from .dispatch import Operation, OperationMode, eagerly, has_memory
from .problem import Model
from .tensors import dtype_name, tensors_in

# By operator, what its textbook formula multiplies its argument by before it takes the exponential.
_EXPONENTS = {
    **dict.fromkeys(["exp", "expm1", "sinh", "cosh", "sigmoid", "silu", "glu", "softplus"], 1),
    **dict.fromkeys(["_softmax", "_safe_softmax", "_log_softmax", "logsumexp", "logcumsumexp"], 1),
    **dict.fromkeys(["elu", "celu", "log_sigmoid_forward", "logaddexp"], 1),
    "binary_cross_entropy_with_logits": 1,
    **dict.fromkeys(["tanh", "mish"], 2),
}
# These add their first two arguments, and take the tanh of that.
_CELLS = ("_thnn_fused_lstm_cell", "_thnn_fused_gru_cell")
# These return their mean and their inverse deviation too.
_NORMS = ("native_layer_norm", "native_group_norm", "native_batch_norm", "cudnn_batch_norm")
_GATHERS = ("index", "index_select", "gather", "embedding", "take")
# A score that is this low is how a task writes "masked".
_MASKED = -1e4


class _Counting(OperationMode):
    def __init__(self) -> None:
        from torch.utils.flop_counter import flop_registry  # It imports Triton, which is slow.

        super().__init__()  # type: ignore[no-untyped-call]
        self.operators: Counter[str] = Counter()
        self.flops = 0.0
        self.dtypes: set[str] = set()
        self.gathers = False
        self._formulas = flop_registry

    def handle(self, operation: Operation) -> Any:
        result = operation.run()
        if not operation.is_view and not operation.leaves_uninitialized:
            self.operators[operation.signature()] += 1
            self.dtypes.update(dtype_name(tensor.dtype) for tensor in tensors_in(result))
        self.gathers |= operation.name in _GATHERS
        if formula := self._formulas.get(operation.function.overloadpacket):
            self.flops += formula(*operation.args, **operation.kwargs, out_val=result)
        return result


def count(model: Model, arguments: list[Any]) -> protocol.Work:
    with eagerly(), _Counting() as mode:
        model(*arguments)
    return protocol.Work(dict(mode.operators), mode.flops, sorted(mode.dtypes), mode.gathers)


def _peak(tensor: torch.Tensor) -> float:
    return float(torch.where(tensor > _MASKED, tensor, 0).nan_to_num_().abs_().max())


def _exponent(operation: Operation) -> float:
    name = operation.name.rstrip("_")
    if name in _CELLS:
        return 2 * _peak(operation.args[0] + operation.args[1])
    if name == "gelu":
        peak = min(_peak(operation.args[0]), 1e3)
        return 1.6 * (peak + 0.044715 * peak**3)
    return _EXPONENTS[name] * _peak(operation.args[0]) if name in _EXPONENTS else 0


class _Straining(OperationMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.found = protocol.Strain({})

    def handle(self, operation: Operation) -> Any:
        found = self.found
        if operation.name.endswith("softmax") and has_memory(operation.args[0]):
            low, high = operation.args[0].nan_to_num(0, 0, 0).aminmax()
            found.lowest_score = min(found.lowest_score, float(low))
            found.highest_score = max(found.highest_score, float(high))
        for index, tensor in enumerate([] if operation.is_view else operation.reads()):
            if has_memory(tensor) and tensor.is_floating_point() and tensor.element_size() > 1:
                # A norm sums the squares of a row.
                row = tensor.shape[-1] if tensor.dim() > 0 else 1
                squares = 2 * math.log(max(_peak(tensor), 1)) + math.log(row)
                exponent = _exponent(operation) if index == 0 else 0
                limit = math.log(min(torch.finfo(tensor.dtype).max, torch.finfo(torch.float32).max))
                share = min(max(exponent / limit, math.exp(min(squares - limit, 9))), 1e6)
                found.shares[operation.name] = max(found.shares.get(operation.name, 0), share)
        result = operation.run()
        found.norm_offset = max(found.norm_offset, norm_offset(operation, result))
        return result


def norm_offset(operation: Operation, result: Any) -> float:
    if operation.name not in _NORMS or result[1].numel() == 0:
        return 0
    return float((result[1] * result[2]).nan_to_num(0, 0, 0).abs().max())


def strain(model: Model, arguments: list[Any]) -> protocol.Strain:
    with contextlib.ExitStack() as stack:
        # Fused operators would hide their scores and gates.
        stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        stack.enter_context(torch.backends.cudnn.flags(enabled=False))
        stack.enter_context(torch.backends.mkldnn.flags(enabled=False))
        stack.enter_context(eagerly())
        mode = stack.enter_context(_Straining())
        model(*arguments)
    strained: protocol.Strain = mode.found
    return strained
