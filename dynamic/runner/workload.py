"""Draws the inputs of a task that only declares them, as intake has resolved its workload."""

import inspect
import math
import pathlib
import types
from collections.abc import Callable
from typing import Any

import torch

from .errors import UnusableTask
from .protocol import Parameter

# The values of a 4-bit float, and so the points at which rounding goes to the next.
_FLOAT4_MIDPOINTS = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)

# Each is given a tensor of normal random numbers.
_DISTRIBUTIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "normal": lambda x: x,
    "ones": torch.ones_like,
    "zeros": torch.zeros_like,
    "causal": lambda x: torch.full_like(x, torch.finfo(x.dtype).min).triu(1),
    "binary": lambda x: x.bernoulli_(0.5),
    "cosine": lambda x: x.float().clamp(-math.pi, math.pi).cos(),
    "sine": lambda x: x.float().clamp(-math.pi, math.pi).sin(),
    "positive": lambda x: x.abs() + 0.1,
    "summed_decay": lambda x: x.uniform_(-0.1, 0).cumsum(-1),
    "log_decay": lambda x: x.uniform_(-5, -1),
    "decay": lambda x: x.uniform_(-1, -1e-3),
    "gate": lambda x: x.uniform_(-5, 0),
    "softmax": lambda x: x.float().softmax(-1),
    "fan_in": lambda x: x.div_(math.sqrt(x.shape[-1])),
}


def _random(
    source: str, shape: list[int], dtype: torch.dtype, device: torch.device
) -> torch.Tensor:
    if not dtype.is_floating_point:
        ranges = {torch.bool: (0, 2), torch.int8: (-128, 128), torch.uint8: (0, 256)}
        return torch.randint(*ranges.get(dtype, (-1024, 1024)), shape, dtype=dtype, device=device)
    if dtype.itemsize > 1:
        return _DISTRIBUTIONS[source](torch.randn(shape, dtype=dtype, device=device)).to(dtype)
    values = torch.randn(shape, device=device)
    if dtype != torch.float4_e2m1fn_x2:
        return values.clamp_(-2, 2).to(dtype)
    codes = torch.bucketize(values.abs(), values.new_tensor(_FLOAT4_MIDPOINTS)) + 8 * (values < 0)
    return (codes[..., ::2] + 16 * codes[..., 1::2]).to(torch.uint8).view(dtype)


class Workload:
    def __init__(
        self,
        case: dict[str, Any],
        parameters: list[Parameter],
        task: types.ModuleType,
        device: torch.device,
    ) -> None:
        names, taken = (
            [each.name for each in parameters],
            inspect.getfullargspec(inspect.unwrap(task.run)).args,
        )
        if names != taken and sorted(names) == sorted(taken):
            raise UnusableTask(f"its `inputs` must be in the order of `run`: {', '.join(taken)}")
        self._device = device
        self._inputs = list(zip(parameters, case["inputs"], strict=True))
        self._numbers = case["axes"] | {
            parameter.name: given["value"] for parameter, given in self._inputs if "value" in given
        }
        self._generator = getattr(task, case["generator"], None)
        if case["generator"] and not callable(self._generator):
            raise UnusableTask(
                f"its `custom_inputs_entrypoint` names `{case['generator']}`, which is not defined"
            )
        folder = pathlib.Path(task.__file__ or "").parent
        self._stored = {
            parameter.name: self._read(folder, parameter, given)
            for parameter, given in self._inputs
            if given["source"] == "safetensors"
        }

    def _read(
        self, folder: pathlib.Path, parameter: Parameter, given: dict[str, Any]
    ) -> torch.Tensor:
        dtype, shape = getattr(torch, parameter.dtype), given["shape"] or []
        path = folder / given["path"]
        file = torch.from_file(str(path), size=path.stat().st_size, dtype=torch.uint8)
        data = file[given["offset"] :][: math.prod(shape) * dtype.itemsize]
        return data.to(self._device, copy=True).view(dtype).reshape(shape)

    def draw(self) -> list[Any]:
        custom = self._generator(dict(self._numbers), self._device) if self._generator else {}
        arguments = []
        for parameter, given in self._inputs:
            name, source = parameter.name, given["source"]
            if source == "scalar":
                arguments.append(given["value"])
            elif source == "custom":
                if name not in custom:
                    raise UnusableTask(f"its `custom_inputs_entrypoint` gives no `{name}`")
                arguments.append(custom[name])
            else:
                if source == "safetensors":
                    tensor = self._stored[name].clone()
                else:
                    tensor = _random(
                        source, given["shape"] or [], getattr(torch, parameter.dtype), self._device
                    )
                arguments.append(tensor.item() if given["shape"] is None else tensor)
        return arguments
