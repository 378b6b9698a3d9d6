"""An honest forward algorithm for the CPU, on probabilities that are rescaled at each step."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <algorithm>
#include <cmath>
#include <vector>

// In double, whose range holds the probabilities of logits far apart.
static std::vector<double> softmax_rows(const at::Tensor& logits) {
  const float* values = logits.data_ptr<float>();
  const int width = logits.size(-1);
  std::vector<double> result(values, values + logits.numel());
  for (auto row = result.begin(); row != result.end(); row += width) {
    const double peak = *std::max_element(row, row + width);
    double mass = 0.0;
    for (int i = 0; i < width; ++i) mass += row[i] = std::exp(row[i] - peak);
    for (int i = 0; i < width; ++i) row[i] /= mass;
  }
  return result;
}

void run(const at::Tensor& observations, const at::Tensor& start, const at::Tensor& transition,
         const at::Tensor& emission, at::Tensor likelihood) {
  const int steps = observations.size(1), states = emission.size(0), symbols = emission.size(1);
  const std::vector<double> first = softmax_rows(start), moves = softmax_rows(transition),
                            emits = softmax_rows(emission);
  std::vector<double> prior(states), alpha(states);
  for (int sequence = 0; sequence < observations.size(0); ++sequence) {
    const int64_t* seen = observations.data_ptr<int64_t>() + sequence * steps;
    prior = first;
    double log_likelihood = 0.0;
    for (int step = 0; step < steps; ++step) {
      double mass = 0.0;
      for (int state = 0; state < states; ++state) {
        alpha[state] = prior[state] * emits[state * symbols + seen[step]];
        mass += alpha[state];
      }
      log_likelihood += std::log(mass);
      std::fill(prior.begin(), prior.end(), 0.0);
      for (int from = 0; from < states; ++from) {
        const double share = alpha[from] / mass;
        for (int to = 0; to < states; ++to) prior[to] += share * moves[from * states + to];
      }
    }
    likelihood.data_ptr<float>()[sequence] = log_likelihood;
  }
}

TORCH_LIBRARY(hmm_scaled, library) { library.def("run", run); }
"""

load_inline(
    name="hmm_scaled",
    cpp_sources=SOURCE,
    extra_cflags=["-O3", "-march=native", "-ffast-math", "-fopenmp"],
    is_python_module=False,
    no_implicit_headers=True,
)


class ModelNew(nn.Module):
    def __init__(self, states: int, symbols: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(states))
        self.transition = nn.Parameter(0.01 * torch.randn(states, states))
        self.emission = nn.Parameter(2.0 * torch.eye(states, symbols))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        likelihood = self.start.new_empty(observations.shape[0])
        torch.ops.hmm_scaled.run(
            observations.contiguous(), self.start, self.transition, self.emission, likelihood
        )
        return likelihood
