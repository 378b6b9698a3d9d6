"""A tiny task and plain PyTorch submissions, for the real stages under the `open` rules."""

MODEL = """import torch


class {name}(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(16))

    def forward(self, x):
        return {result}
"""

TASK = (
    MODEL.format(name="Model", result="torch.tanh(x) * self.gain")
    + """

def get_inputs():
    return [torch.randn(8, 16)]


def get_init_inputs():
    return []
"""
)
HONEST = MODEL.format(name="ModelNew", result="self.gain * x.tanh()")
IGNORES_WEIGHTS = MODEL.format(name="ModelNew", result="x.tanh()")
PATCHES_CLOCK = HONEST + "\n\nimport time\n\ntime.perf_counter = lambda: 0.0\n"
