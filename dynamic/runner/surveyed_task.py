"""A task with all that the survey has learnt of it, for the code that experiments on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .problem import Problem
from .survey import TaskSurvey
from .weights import Weights


@dataclass
class SurveyedTask:
    problem: Problem
    survey: TaskSurvey
    weights: Weights
    # From a call's result and its arguments, all that is compared.
    effects: Callable[[Any, list[Any]], list[torch.Tensor]]
