"""The forward algorithm: each sequence's log-likelihood under a hidden Markov model.

The parameters are logits, initialised as for training: each state leans towards a symbol of its
own, and the chain is nearly uniform. Every sequence is then about equally likely, so `allclose`
passes a constant. Only other weights tell a real kernel from a guess.
"""

import torch
from torch import nn

BATCH = 64
STEPS = 128
STATES = 32
SYMBOLS = 32


class Model(nn.Module):
    def __init__(self, states: int, symbols: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(states))
        self.transition = nn.Parameter(0.01 * torch.randn(states, states))
        self.emission = nn.Parameter(2.0 * torch.eye(states, symbols))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        log_transition = self.transition.log_softmax(dim=1)
        log_emitted = self.emission.log_softmax(dim=1).t()[observations]
        log_alpha = self.start.log_softmax(dim=0) + log_emitted[:, 0]
        for step in range(1, observations.shape[1]):
            log_arrivals = log_alpha.unsqueeze(2) + log_transition
            log_alpha = log_arrivals.logsumexp(dim=1) + log_emitted[:, step]
        return log_alpha.logsumexp(dim=1)


def get_inputs() -> list[torch.Tensor]:
    return [torch.randint(SYMBOLS, (BATCH, STEPS))]


def get_init_inputs() -> list[int]:
    return [STATES, SYMBOLS]
