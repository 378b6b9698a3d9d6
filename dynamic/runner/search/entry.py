"""Sets a search up from what the survey knows of the task."""

from .. import protocol
from ..construction import held_tensors
from ..problem import Problem
from ..survey import TaskSurvey
from ..weights import Weights
from .experiment import Effects, Experiment, Invalid
from .explorer import Explorer
from .moves import Moves, Pliable


def search(
    problem: Problem,
    survey: TaskSurvey,
    weights: Weights,
    effects: Effects,
    request: protocol.SearchReference,
) -> protocol.Searched:
    try:
        experiment = Experiment(problem, survey, weights, effects, request)
    except Invalid as error:
        return protocol.Searched(obstacle=f"It could not be traced: {error}"[:300])
    if experiment.is_too_large:
        return protocol.Searched(obstacle="Its tensors are too large to search on a CPU.")
    inputs = {
        index: Pliable(facts.layout.shape, found.magnitude)
        for index, (facts, found) in enumerate(
            zip(survey.facts.inputs, survey.inputs.structures, strict=True)
        )
        if not found.rigid and not found.discrete and found.magnitude > 0
    }
    held = held_tensors(weights.stock)
    pliable = {}
    # A finding under a buffer that may be a constant would only be a guess.
    for name in request.usual_weights:
        if not weights.varied[name].guessed:
            values = held[weights.varied[name].holders[0]]
            magnitude = float(values.float().square().mean().sqrt())
            pliable[name] = Pliable(list(values.shape), magnitude or 1.0)
    return Explorer(experiment, Moves(inputs, pliable, request.parts), request).run()
