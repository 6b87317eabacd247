"""Gradient descent that needs no tuning: the latest rows judge it, and it stops when they stop gaining."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nexturl.console import progress

VALIDATION_SHARE = 0.1
MAX_ROUNDS = 24
_BATCH_ROWS = 256
_ROUND_ROWS = 50_000
"""Between two looks at the validation rows."""
_LEARNING_RATE = 4e-3
_LEAST_GAIN = 1e-3
_SETBACKS = 3
"""Each round that gains too little halves the learning rate, and this many end the descent."""

Loss = Callable[..., Tensor]
"""The mean loss of a network, given it and a batch of each column."""


class Fit(NamedTuple):
    rounds: int
    validation_loss: float


def fit(task: str, network: nn.Module, loss: Loss, columns: Sequence[Tensor]) -> Fit:
    """Leave the network with its best weights. The columns are in order of time, and stay where they are."""
    device, rows = next(network.parameters()).device, len(columns[0])
    held_out = math.ceil(rows * VALIDATION_SHARE)
    validation = torch.arange(rows - held_out, rows)

    def loss_of(weights: nn.Module, chosen: Tensor) -> Tensor:
        return loss(weights, *(column[chosen].to(device) for column in columns))

    optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=0.02, fused=True)
    average = copy.deepcopy(network).eval()
    best, setbacks, rounds = math.inf, 0, 0
    best_weights = copy.deepcopy(network.state_dict())
    with progress(task, MAX_ROUNDS) as advance:
        while rounds < MAX_ROUNDS and setbacks < _SETBACKS:
            network.train()
            order = torch.randperm(rows - held_out)[:_ROUND_ROWS]
            batches = order.split(_BATCH_ROWS)
            for step, chosen in enumerate(batches):
                optimiser.zero_grad()
                loss_of(network, chosen).backward()
                optimiser.step()
                # The mean over the round is steadier than its last step.
                with torch.no_grad():
                    torch._foreach_lerp_(
                        list(average.parameters()), list(network.parameters()), 2 / (step + 2)
                    )
            with torch.no_grad():
                found = sum(
                    float(loss_of(average, part)) * len(part) for part in validation.split(_BATCH_ROWS)
                )
            found /= held_out
            if found > best - _LEAST_GAIN:
                setbacks += 1
                optimiser.param_groups[0]["lr"] /= 2
            if found < best:
                best, best_weights = found, copy.deepcopy(average.state_dict())
            rounds += 1
            advance(1)
    network.load_state_dict(best_weights)
    network.eval()
    return Fit(rounds, best)
