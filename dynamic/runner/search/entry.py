"""Sets a search up from what the survey knows of the task."""

import torch

from .. import protocol
from ..construction import held_tensors
from ..surveyed_task import SurveyedTask
from ..weights import Weights
from .experiment import Experiment, Invalid
from .explorer import Explorer
from .moves import Moves, Pliable


def search(task: SurveyedTask, request: protocol.SearchReference) -> protocol.Searched:
    try:
        return _search(task, request)
    except Invalid as error:
        return protocol.Searched(obstacle=f"It could not be traced: {error}"[:300])
    except torch.OutOfMemoryError:
        return protocol.Searched(obstacle="The device has too little memory for a search.")


def _search(task: SurveyedTask, request: protocol.SearchReference) -> protocol.Searched:
    experiment, survey, weights = Experiment(task, request), task.survey, task.weights
    if experiment.is_too_large:
        return protocol.Searched(obstacle="Its tensors are too large to search on a CPU.")
    inputs = {
        index: Pliable(facts.layout.shape, found.magnitude)
        for index, (facts, found) in enumerate(
            zip(survey.facts.inputs, survey.inputs.structures, strict=True)
        )
        if not found.rigid and not found.discrete and found.magnitude > 0
    }
    memories = experiment.find_memories(inputs)
    moves = Moves(inputs, _pliable_weights(weights, list(request.usual_weights)), experiment.parts)
    return Explorer(experiment, moves, request, memories).run()


def _pliable_weights(weights: Weights, names: list[str]) -> dict[str, Pliable]:
    held, found = held_tensors(weights.stock), {}
    # PyTorch's own recurrent layers say which of their matrices takes the state.
    named = any("weight_hh" in holder for holder in held)
    for weight in (weights.varied[name] for name in names):
        # A finding under a buffer that may be a constant would only be a guess.
        if weight.guessed:
            continue
        holder = weight.holders[0]
        values = held[holder]
        square = values.dim() == 2 and values.shape[0] == values.shape[1]
        found[weight.name] = Pliable(
            shape=list(values.shape),
            magnitude=float(values.float().square().mean().sqrt()) or 1.0,
            is_uniform=bool(weight.constant),
            is_recurrent="weight_hh" in holder if named else square,
        )
    return found
