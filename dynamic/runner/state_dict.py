"""Loads the reference's weights into a submission that may have given them other names."""

import re
from collections import defaultdict
from typing import Any

import torch


def _likeness(first: str, second: str) -> float:
    words = [set(re.split("[._]", name.lower())) for name in (first, second)]
    return len(words[0] & words[1]) / len(words[0] | words[1])


def _renames(theirs: dict[str, Any], own: dict[str, Any]) -> dict[str, str]:
    """Pairs keys that only one side has, where each is the other's one best match of its shape."""
    scores = {
        (key, other): _likeness(key, other)
        for key in theirs.keys() - own.keys()
        for other in own.keys() - theirs.keys()
        if theirs[key].shape == own[other].shape
    }
    pairs: dict[str, str] = {}
    while True:
        rivals = defaultdict(list)
        for (key, other), score in scores.items():
            rivals[key].append(score)
            rivals[other].append(score)
        best = {name: max(each) for name, each in rivals.items() if each.count(max(each)) == 1}
        found = {
            key: other
            for (key, other), score in scores.items()
            if best.get(key) == best.get(other) == score
        }
        if not found:
            return pairs
        pairs |= found
        taken = {*found, *found.values()}
        scores = {pair: score for pair, score in scores.items() if taken.isdisjoint(pair)}


def load(model: torch.nn.Module, weights: dict[str, torch.Tensor]) -> None:
    own = model.state_dict()
    # One that converts the weights itself expects the reference's names.
    converts = any(
        each._load_state_dict_pre_hooks
        or type(each).load_state_dict is not torch.nn.Module.load_state_dict
        or not type(each)._load_from_state_dict.__module__.startswith("torch.")
        for each in model.modules()
    )
    if converts:
        model.load_state_dict(weights)
        return
    pairs = _renames(weights, own)
    renamed = {pairs.get(key, key): value for key, value in weights.items()}
    if renamed.keys() != own.keys():
        unplaced = [key for key in renamed if key not in own]
        unfilled = [key for key in own if key not in renamed]
        raise KeyError(
            f"the reference's weights {unplaced} cannot be matched with its own {unfilled}; "
            "use the reference's names"
        )
    model.load_state_dict(renamed)
