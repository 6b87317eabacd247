"""The models that LAR's paper compares. Each returns the category that it expects at each test step."""

from functools import cache

import numpy as np
import torch
from hmmlearn.hmm import CategoricalHMM
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.papers.corpora import corpus, steps
from nexturl.engine.categories import CATEGORIES, PADDING
from nexturl.engine.description import LSTM_WINDOW
from nexturl.engine.kernels import Array
from training.fitting import fit
from training.networks import CategoryLstm

TRAINING_STEPS = 40_000
"""Every model learns from this many, the latest of the training part."""
SEED = 0
_HMM_ITERATIONS = 10


class FeedForward(nn.Module):
    """The paper's "BP network": one hidden layer over the window's one-hot categories."""

    def __init__(self, hidden: int = 64) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(LSTM_WINDOW * CATEGORIES, hidden), nn.ReLU(), nn.Linear(hidden, CATEGORIES)
        )

    def forward(self, history: Tensor) -> tuple[Tensor]:
        return (self.layers(functional.one_hot(history, CATEGORIES).flatten(1).float()),)


@cache
def lstm(name: str, window: int, attention: bool) -> Array:
    torch.manual_seed(SEED)
    return _fitted(name, f"LSTM over {window}", CategoryLstm(attention=attention), window)


def feed_forward(name: str) -> Array:
    torch.manual_seed(SEED)
    return _fitted(name, "feed-forward network", FeedForward(), LSTM_WINDOW)


def same_again(name: str) -> Array:
    data = corpus(name)
    return steps(data.test, data.categories, 1).windows[:, 0]


def markov(name: str) -> Array:
    return _transitions(name).argmax(axis=1)[same_again(name)]


def hmm(name: str) -> Array:
    """Baum-Welch from a blurred Markov chain: from a random start it would be a straw man."""
    data, transitions = corpus(name), _transitions(name)
    learnt = steps(data.train, data.categories, 2).windows[-TRAINING_STEPS:]
    lengths = np.diff(np.union1d(np.flatnonzero(learnt[:, 0] == PADDING), [0, len(learnt)]))
    model = CategoricalHMM(
        CATEGORIES,
        emissionprob_prior=1.01,
        n_features=CATEGORIES,
        n_iter=_HMM_ITERATIONS,
        params="te",
        init_params="",
        implementation="scaling",
    )
    model.startprob_, model.transmat_ = shares(transitions.sum(axis=1)), shares(transitions)
    model.emissionprob_ = 0.9 * np.eye(CATEGORIES) + 0.1 / CATEGORIES
    model.fit(learnt[:, 1:], lengths)

    windows = steps(data.test, data.categories, LSTM_WINDOW).windows
    states = np.tile(model.startprob_, (len(windows), 1))
    for seen in windows.T:
        real = seen != PADDING
        states[real] = shares(states[real] * model.emissionprob_.T[seen[real]]) @ model.transmat_
    return (states @ model.emissionprob_).argmax(axis=1)


def _fitted(name: str, task: str, network: nn.Module, window: int) -> Array:
    def loss(weights: nn.Module, windows: Tensor, wanted: Tensor) -> Tensor:
        return functional.cross_entropy(weights(windows)[0], wanted)

    torch.set_num_threads(1)
    data = corpus(name)
    train, test = (steps(part, data.categories, window) for part in (data.train, data.test))
    columns = [torch.tensor(column[-TRAINING_STEPS:]) for column in (train.windows, train.next_categories)]
    fit(f"{name}: {task}", network, loss, columns)
    with torch.no_grad():
        parts = torch.tensor(test.windows).split(4096)
        return torch.cat([network(part)[0].argmax(1) for part in parts]).numpy()


def _transitions(name: str) -> Array:
    data = corpus(name)
    train = steps(data.train, data.categories, 1)
    counts = np.full((CATEGORIES, CATEGORIES), 0.01)
    np.add.at(counts, (train.windows[-TRAINING_STEPS:, 0], train.next_categories[-TRAINING_STEPS:]), 1)
    return counts


def shares(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)
