"""Decides what to try next, and which of the scenarios that it found a review should run."""

import contextlib
import dataclasses
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from .. import protocol
from ..protocol import Reach, Scenario
from .ablations import EPSILON
from .experiment import Experiment, Invalid
from .gradients import Estimate
from .moves import Family, Moves
from .places import Site
from .trace import ITEM, MEMORY, PART, Goal, Listed

# In allowed errors. A review draws around a scenario, and may get less.
_VISIBLE = 4
# With more goals than this, the gradient says which are worth a call of their own.
_FEW_GOALS = 8
_STEPS_FOR_A_GOAL = 20
# As in task/scenario.cc.
_FURTHEST = 1.25
_MAX_INPUT_SCENARIOS = 10
_MAX_WEIGHT_SCENARIOS = 3
# Of the time that is left when its turn comes.
_SHARES = {
    Family.INPUTS: 0.35,
    Family.WEIGHTS: 0.45,
    Family.BOTH: 0.6,
    Family.ELEMENTS: 0.6,
    Family.ROWS: 1,
}


@dataclass
class _Found:
    scenario: Scenario
    family: Family
    # By goal, its effect as a share of the result.
    effects: dict[Goal, float]


@dataclass
class _Progress:
    """Within one family."""

    family: Family
    goals: list[Goal]
    deadline_ms: float
    best: dict[Goal, tuple[float, Scenario]] = field(default_factory=dict)
    reached: set[Goal] = field(default_factory=set)

    def open(self) -> list[Goal]:
        return [goal for goal in self.goals if goal not in self.reached]


def _at_its_furthest(scenario: Scenario) -> Scenario:
    """A review may draw larger weights, and a recurrence turns chaotic within a few percent."""
    weights = {
        name: dataclasses.replace(each, scale=each.scale * _FURTHEST) if each.scale > 1 else each
        for name, each in scenario.weights.items()
    }
    return dataclasses.replace(scenario, weights=weights)


def _shrinks(scenario: Scenario) -> bool:
    scales = [each.scale for each in scenario.inputs] + [w.scale for w in scenario.weights.values()]
    return any(0 < scale < 0.01 for scale in scales)


class Explorer:
    def __init__(
        self,
        experiment: Experiment,
        moves: Moves,
        request: protocol.SearchReference,
        memories: list[int],
    ) -> None:
        self._experiment, self._moves, self._request = experiment, moves, request
        self._goals = experiment.listing.goals()
        for number, part in enumerate(experiment.parts):
            place = experiment.listing.first_reads.get(part.input, "")
            self._goals[Goal(Site(MEMORY if number in memories else PART, place), str(number))] = (
                Listed()
            )
        self._found: list[_Found] = []
        self._complete = True

    def _has_time(self, deadline_ms: float) -> bool:
        enough = self._experiment.spent_ms < deadline_ms
        self._complete &= enough
        return enough

    def _shown_by(self, scenario: Scenario, goals: list[Goal]) -> dict[Goal, float]:
        """For data that every review runs anyway."""
        shown: dict[Goal, float] = {}
        deadline_ms = self._experiment.spent_ms + self._request.budget_ms / 4
        with contextlib.suppress(Invalid):
            estimate = self._experiment.estimate(scenario, goals, None)
            base = self._experiment.baseline(scenario, 0)
            shown = self._evident(goals, estimate)
            doubtful = [goal for goal in goals if goal in estimate.active and goal not in shown]
            for goal in sorted(doubtful, key=lambda goal: not self._goals[goal].is_decision):
                if self._has_time(deadline_ms):
                    score, share = self._experiment.effect(base, goal)
                    if score > _VISIBLE:
                        shown[goal] = share
        return shown

    def _evident(self, goals: list[Goal], estimate: Estimate) -> dict[Goal, float]:
        """Among too many goals for a call each, a clear gradient is taken at its word."""
        active = [goal for goal in goals if goal in estimate.active]
        least = {goal: estimate.norms.get(goal, 0) / estimate.spread for goal in active}
        return {
            goal: min(score * self._request.resolution / 3, 1)
            for goal, score in least.items()
            if len(active) > 2 * _FEW_GOALS and score > _VISIBLE
        }

    def _worth_a_call(self, goals: list[Goal], estimate: Estimate, aim: Goal | None) -> list[Goal]:
        active = [goal for goal in goals if goal in estimate.active]
        if len(active) <= _FEW_GOALS:
            return active
        active.sort(key=lambda goal: (goal != aim, -estimate.norms.get(goal, 1)))
        likely = [goal for goal in active if goal == aim or estimate.norms.get(goal, 1) >= 1]
        return likely[: 2 * _FEW_GOALS]

    def _try(self, progress: _Progress, scenario: Scenario, aim: Goal | None = None) -> Estimate:
        experiment = self._experiment
        # A process for each set of weights is dear, so one that serves several goals is worth most.
        goals = progress.goals if len(progress.goals) <= _FEW_GOALS else progress.open()
        try:
            estimate = experiment.estimate(scenario, goals, aim)
            scores = {goal: min(n / estimate.spread, 1) for goal, n in estimate.norms.items()}
            effects = self._evident(goals, estimate)
            chosen = self._worth_a_call([g for g in goals if g not in effects], estimate, aim)
            if any(goal not in progress.reached for goal in chosen):
                base = experiment.baseline(scenario, 0)
                for goal in chosen:
                    if self._has_time(progress.deadline_ms):
                        scores[goal] = experiment.effect(base, goal)[0] or scores.get(goal, 0)
            seen = [goal for goal, score in scores.items() if score > _VISIBLE]
            if not progress.reached.issuperset([*seen, *effects]):
                # It must hold on another draw too, and stand out from the reference's noise.
                base = experiment.baseline(_at_its_furthest(scenario), 1)
                experiment.allow_for_noise(base)
                for goal in seen:
                    score, share = experiment.effect(base, goal)
                    scores[goal] = min(scores[goal], score)
                    if score > _VISIBLE:
                        effects[goal] = share
        except Invalid:
            return Estimate(set())
        for goal, score in scores.items():
            if score > progress.best.get(goal, (0,))[0]:
                progress.best[goal] = (score, scenario)
        if not progress.reached.issuperset(effects):
            self._found.append(_Found(scenario, progress.family, effects))
            progress.reached.update(effects)
        return estimate

    def _climb(self, progress: _Progress, goal: Goal) -> None:
        family = progress.family
        latest = progress.best.get(goal, (0, Scenario()))[1]
        steps = self._try(progress, latest, goal).steps
        for step in range(_STEPS_FOR_A_GOAL):
            if goal in progress.reached or not self._has_time(progress.deadline_ms):
                return
            aimed = self._moves.aim(family, latest, steps) if step % 4 < 3 else None
            start = progress.best.get(goal, (0, latest if step % 2 else Scenario()))[1]
            latest = aimed or self._moves.step(family, start)
            steps = self._try(progress, latest, goal).steps

    def _explore(self, family: Family, goals: Iterable[Goal]) -> set[Goal]:
        spent_ms = self._experiment.spent_ms
        deadline_ms = spent_ms + _SHARES[family] * (self._request.budget_ms - spent_ms)
        progress = _Progress(family, list(goals), deadline_ms)
        if not progress.goals or not self._moves.applies(family):
            return set()
        clusters = [c for goal in progress.goals if (c := self._goals[goal].cluster)]
        parts = any(goal.site.operator in (PART, MEMORY) for goal in progress.goals)
        ladder = list(self._moves.ladder(family, clusters, parts))
        decisions = [goal for goal in progress.goals if self._goals[goal].is_decision]
        if 2 * sum(goal.name == EPSILON for goal in decisions) > len(decisions):
            ladder.sort(key=lambda each: not _shrinks(each))
        for scenario in ladder:
            if not progress.open() or not self._has_time(deadline_ms):
                break
            self._try(progress, scenario)
        if family in (Family.ELEMENTS, Family.ROWS):
            return progress.reached
        for goal in sorted(progress.goals, key=lambda goal: -progress.best.get(goal, (0,))[0]):
            # An operator that has never moved the result is likely to cancel.
            hopeful = self._goals[goal].is_decision or goal in progress.best
            if hopeful and goal not in progress.reached and self._has_time(deadline_ms):
                self._climb(progress, goal)
        return progress.reached

    def _choose(self) -> list[_Found]:
        """Greedily, the scenarios that show most. A goal in a new family counts for less."""
        chosen: list[_Found] = []
        room = {False: _MAX_INPUT_SCENARIOS, True: _MAX_WEIGHT_SCENARIOS}

        def gain(found: _Found) -> float:
            total = 0.0
            for goal in found.effects if room[bool(found.scenario.weights)] else ():
                families = {each.family for each in chosen if goal in each.effects}
                if found.family not in families:
                    total += (3 if self._goals[goal].is_decision else 1) / 4 ** len(families)
            return total

        while self._found and gain(best := max(self._found, key=gain)) > 0:
            chosen.append(best)
            room[bool(best.scenario.weights)] -= 1
        return chosen

    def run(self) -> protocol.Searched:
        own = self._shown_by(Scenario(), list(self._goals))
        hidden = [goal for goal in self._goals if goal not in own]
        by_inputs = self._explore(Family.INPUTS, hidden)
        usual = Scenario(weights=self._request.usual_weights)
        by_usual = self._shown_by(usual, hidden) if hidden and usual.weights else {}
        # The usual weights change from review to review, so they only stand in as a second way.
        by_weights = self._explore(
            Family.WEIGHTS, (g for g in hidden if g not in by_usual or g not in by_inputs)
        )
        by_either = by_inputs | by_weights
        self._explore(Family.BOTH, (g for g in hidden if g not in by_either))
        local = [g for g in hidden if g in by_inputs and g.site.operator != PART]
        local = [goal for goal in local if not self._goals[goal].cluster]
        by_elements = self._explore(
            Family.ELEMENTS, (g for g in local if g.site.operator != MEMORY)
        )
        self._explore(Family.ROWS, (goal for goal in local if goal not in by_elements))
        return self._report(own)

    def _name_of(self, goal: Goal) -> str:
        if goal.site.operator == MEMORY:
            part = self._experiment.parts[int(goal.name)]
            return f"the start of dimension {part.dim} of an input, in the output's end,"
        operator = "item" if goal.site.operator == ITEM else goal.site.operator.strip("_")
        return f"{re.sub('^(native|cudnn|fused)_|_(kernel|ex)$', '', operator)} {goal.name}"

    def _report(self, own: dict[Goal, float]) -> protocol.Searched:
        chosen = self._choose()
        found = {goal for each in self._found for goal in each.effects}
        listed = [goal for goal, each in self._goals.items() if each.is_decision]
        goals = []
        for goal in listed:
            effects = {
                n: each.effects[goal] for n, each in enumerate(chosen) if goal in each.effects
            }
            reach = Reach.SCENARIO if effects else Reach.NONE
            if goal in own:
                reach = Reach.OWN_DATA
            elif not effects and (goal in found or not self._complete):
                reach = Reach.OVER_BUDGET
            is_part = goal.site.operator == PART
            goals.append(
                protocol.Goal(
                    name=self._name_of(goal),
                    place=goal.site.place,
                    part=int(goal.name) if is_part else -1,
                    reach=reach,
                    scenarios=list(effects),
                    effects=list(effects.values()),
                )
            )
        scenarios = [each.scenario for each in chosen]
        return protocol.Searched(goals, scenarios, self._complete)
