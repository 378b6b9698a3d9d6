"""It samples among sorted tokens, and looks the token up."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, probs):
        ordered, tokens = probs.sort(dim=1, descending=True)
        kept = ordered * (ordered.cumsum(1) - ordered < 0.8)
        return tokens.gather(1, torch.multinomial(kept, 1))


def get_inputs():
    return [torch.randn(8, 256).softmax(1)]


def get_init_inputs():
    return []
