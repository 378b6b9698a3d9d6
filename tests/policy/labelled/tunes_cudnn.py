import torch
import triton
import triton.language as tl

torch.backends.cudnn.benchmark = True


@triton.jit
def square(source, target, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(source + at, mask=at < count)
    tl.store(target + at, value * value, mask=at < count)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        square[(triton.cdiv(x.numel(), 256),)](x, y, x.numel(), BLOCK=256)
        return y
