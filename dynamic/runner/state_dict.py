"""Loads the reference's weights into a submission that may have given them other names."""

from typing import Any

import torch


def _renames(theirs: dict[str, Any], own: dict[str, Any]) -> dict[str, str]:
    """Pairs the keys that only one side has, wherever a trait leaves one candidate on each."""
    unplaced = [key for key in theirs if key not in own]
    unfilled = [key for key in own if key not in theirs]
    pairs = {}
    # Shapes alone come last, when the words of the names have settled what they can.
    for words in (slice(-2, None), slice(-1, None), slice(0, 0)):
        traits = [
            {key: (tuple(side[key].shape), key.replace("_", ".").split(".")[words]) for key in keys}
            for side, keys in ((theirs, unplaced), (own, unfilled))
        ]
        for key, trait in traits[0].items():
            alike = [[other for other in side if side[other] == trait] for side in traits]
            if len(alike[0]) == len(alike[1]) == 1:
                pairs[key] = alike[1][0]
                unplaced.remove(key)
                unfilled.remove(pairs[key])
    return pairs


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
