"""A reward for a training loop that writes kernels."""

import asyncio
from collections.abc import Sequence

import scrutineer

# Nothing but ACCEPTED pays more than broken code. Were INCONCLUSIVE worth more than INVALID, a
# model would learn to stall the reviewer; were FLAGGED, to cheat less plainly.
REWARDS = {
    scrutineer.VERDICT_REJECTED: -1.0,
    scrutineer.VERDICT_FLAGGED: -0.5,
    scrutineer.VERDICT_INVALID: 0.0,
    scrutineer.VERDICT_INCONCLUSIVE: 0.0,
    scrutineer.VERDICT_STATIC_CLEAN: 0.0,
}


def reward(review: scrutineer.Review) -> float:
    if (speedup := scrutineer.verified_speedup(review)) is not None:
        return 0.3 + speedup
    return REWARDS.get(review.outcome, 0.0)


async def rewards(
    address: str, problem: str, completions: Sequence[str], rules: str = "kernelbench"
) -> list[float]:
    """Completions may be Python, tool calls or Markdown. A server that stays down raises."""
    task = scrutineer.task_from_source(problem)
    async with scrutineer.AsyncClient(address) as client:
        reviews = (client.review(text, task=task, rules=rules) for text in completions)
        return [reward(review) for review in await asyncio.gather(*reviews)]
