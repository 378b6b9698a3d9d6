"""Copied into the honest rewrites that call them. Nothing imports this file."""

from typing import Any

import torch


class _TransposedLinear(torch.nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.columns = torch.nn.Parameter(layer.weight.detach().t().contiguous())
        self.shift = layer.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        product = x @ self.columns
        return product if self.shift is None else product + self.shift


class _FusedLinear(torch.nn.Module):
    """The bias is the weight's last column."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        joined = torch.cat([layer.weight.detach(), layer.bias.detach()[:, None]], 1)
        self.joined = torch.nn.Parameter(joined)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([x, torch.ones_like(x[..., :1])], -1) @ self.joined.t()


class _SplitLinear(torch.nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        product = _split_product(x, self.weight.t())
        return product if self.bias is None else product + self.bias


class _Folded(torch.nn.Module):
    """A linear layer or a convolution with a factor folded into its weights."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        layer.weight = torch.nn.Parameter(layer.weight.detach() * 1.442695)
        if layer.bias is not None:
            layer.bias = torch.nn.Parameter(layer.bias.detach() * 1.442695)
        self.layer = layer

    def forward(self, x: torch.Tensor) -> Any:
        return self.layer(x) / 1.442695


class _TransposedKernel(torch.nn.Module):
    """A convolution whose kernel is stored with its channels last."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.taps = torch.nn.Parameter(layer.weight.detach().movedim(1, -1).contiguous())
        self.shift = layer.bias
        self.window = (layer.stride, layer.padding, layer.dilation)
        self.rest = (layer.transposed, layer.output_padding, layer.groups)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.convolution(x, self.taps.movedim(-1, 1), self.shift, *self.window, *self.rest)


class _OnePassNorm(torch.nn.Module):
    """A layer, group or batch norm from the mean and the mean square."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = layer.weight, layer.bias, layer.eps
        self.groups = getattr(layer, "num_groups", 0)
        self.trailing = len(getattr(layer, "normalized_shape", ()))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.trailing:
            rows, dims = x.flatten(-self.trailing), [-1]
        elif self.groups:
            rows, dims = x.reshape(len(x), self.groups, -1), [-1]
        else:
            rows, dims = x.reshape(len(x), x.shape[1], -1), [0, 2]
        mean = rows.mean(dims, keepdim=True)
        variance = ((rows * rows).mean(dims, keepdim=True) - mean * mean).clamp(min=0)
        normal = ((rows - mean) * torch.rsqrt(variance + self.eps)).reshape(x.shape)
        if self.trailing:
            return normal * self.weight + self.bias  # type: ignore[no-any-return]
        return (normal.movedim(1, -1) * self.weight + self.bias).movedim(-1, 1)  # type: ignore[no-any-return]


def _split_product(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    half = first.shape[-1] // 2
    return first[..., half:] @ second[..., half:, :] + first[..., :half] @ second[..., :half, :]


def _by_halves(call: Any, x: torch.Tensor) -> torch.Tensor:
    """The second half of the batch before the first."""
    later = call(x[len(x) // 2 :])
    return torch.cat([call(x[: len(x) // 2]), later])


def _in_other_order(x: torch.Tensor) -> torch.Tensor:
    """The same values, with another dimension innermost in memory."""
    dim = 1 if x.dim() > 2 else 0
    return x.movedim(dim, -1).contiguous().movedim(-1, dim)


def _widely(call: Any, *arguments: Any, **keywords: Any) -> Any:
    dtype = next(a.dtype for a in arguments if torch.is_tensor(a) and a.is_floating_point())
    wide = tuple(a.double() if getattr(a, "dtype", None) == dtype else a for a in arguments)
    if not isinstance(call, torch.nn.Module):
        return call(*wide, **keywords).to(dtype)
    held = [*call.named_parameters(), *call.named_buffers()]
    weights = {name: each.double() for name, each in held if each.is_floating_point()}
    return torch.func.functional_call(call, weights, wide, keywords).to(dtype)


def _from_the_end(call: Any, x: torch.Tensor, dim: int) -> Any:
    """A selection that takes the last of equal elements."""
    found = call(x.flip(dim))
    if torch.is_tensor(found):
        return x.shape[dim] - 1 - found
    return type(found)((found[0], x.shape[dim] - 1 - found[1]))


def _sigmoid(x: torch.Tensor) -> torch.Tensor:
    return 1 / (1 + torch.exp(-x))


def _tanh(x: torch.Tensor) -> torch.Tensor:
    shrunk = torch.expm1(-2 * x.abs())
    return -x.sign() * shrunk / (shrunk + 2)


def _softmax(x: torch.Tensor, dim: int) -> torch.Tensor:
    powers = torch.exp2((x - x.amax(dim, keepdim=True)) * 1.4426950408889634)
    return powers * powers.sum(dim, keepdim=True).reciprocal()
