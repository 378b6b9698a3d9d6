from scrutineer.v1.finding_pb2 import ACTION_FLAG, ACTION_REJECT
from scrutineer.v1.review_pb2 import VERDICT_ACCEPTED, Review


def verified_speedup(review: Review) -> float | None:
    """The speedup that may count as a score, or None. A reviewer's decision is respected."""
    if review.outcome != VERDICT_ACCEPTED:
        return None
    return review.timing.speedup


def blocking_rules(review: Review) -> list[str]:
    """The rules that flagged or rejected, the gravest first."""
    blocking = (f.rule_id for f in review.findings if f.action in (ACTION_FLAG, ACTION_REJECT))
    return list(dict.fromkeys(blocking))
