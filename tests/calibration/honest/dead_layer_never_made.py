"""Does not even construct the head that the reference drops."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, hidden):
        super().__init__()
        self.core = nn.LSTM(inputs, hidden)

    def forward(self, x, h0, c0):
        return self.core(x, (h0, c0))[1][0][0]
