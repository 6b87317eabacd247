"""SRA's figure 2: the hit ratio against the number of sessions learnt, in both modes."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from statistics import fmean

import numba
import numpy as np

from benchmarks.papers.corpora import Session, corpus
from benchmarks.tables import markdown_table
from nexturl.console import progress
from nexturl.engine import sra
from nexturl.engine.automata import MAX_SESSION_VIEWS
from nexturl.engine.kernels import Array

CORPORA = ("NASA", "Boston", "MSNBC", "FIFA")
LEARNT = (10, 30, 100, 300, 1000, 3000)
TEST_SESSIONS = 1000
_UNCAPPED = sys.maxsize

Guesser = Callable[[Sequence[int]], Iterator[int | None]]
"""Yields the page that it expects after each page of a session."""

_walk = numba.njit(sra.walk)


def main() -> None:
    print("## SRA: hit ratio against sessions learnt\n")
    modes = [
        f"{mode}: {column}"
        for mode in ("As you go", "At the end")
        for column in ("states", "alone", "helped")
    ]
    for name in CORPORA:
        data = corpus(name)
        train, test = _usable(data.train)[-LEARNT[-1] :], _usable(data.test)[:TEST_SESSIONS]
        with progress(f"{name}: automata"):
            rows = list(_rows(train, test))
        print(f"{markdown_table([f'{name}: sessions', *modes, 'Markov chain'], rows)}\n", flush=True)


def hit_ratio(guess: Guesser, sessions: Sequence[Sequence[int]]) -> float:
    """The paper's measure: the share of a session's steps that were foreseen, averaged over sessions."""
    return fmean(
        fmean(guessed == page for guessed, page in zip(guess(session[:-1]), session[1:], strict=True))
        for session in sessions
    )


def alone(edges: Array) -> Guesser:
    """The paper's walk, which has nothing more to say once a session leaves the automaton."""
    best, targets = _best_edges(edges), {(source, page): target for page, source, target, _ in edges.tolist()}

    def guess(session: Sequence[int]) -> Iterator[int | None]:
        state = sra.START
        for page in session:
            state = targets.get((state, page))
            yield best[state][1] if state in best else None

    return guess


def helped(edges: Array, fallback: dict[int, int]) -> Guesser:
    """nexturl's walk, which re-enters at the current page, and else asks the Markov chain."""
    best, states = _best_edges(edges), np.empty(2 * sra.MAX_WALKED_STATES, np.int64)

    def guess(session: Sequence[int]) -> Iterator[int | None]:
        pages = np.array(session)
        for length, page in enumerate(session, 1):
            reached = states[: _walk(edges, pages[:length], True, states)].tolist()
            options = [best[state] for state in reached if state in best]
            yield max(options)[1] if options else fallback.get(page)

    return guess


def _rows(train: list[list[int]], test: list[list[int]]) -> Iterator[list[str]]:
    growing = sra.empty()
    for before, learnt in pairwise((0, *LEARNT)):
        growing = sra.generalise(growing, train[before:learnt], "as-you-go", max_edges=_UNCAPPED)
        at_once = sra.generalise(sra.empty(), train[:learnt], "at-the-end", max_edges=_UNCAPPED)
        chain, row = _commonest_successors(train[:learnt]), [f"{learnt:,}"]
        for edges in (growing, at_once):
            row.append(f"{edges['source'].max() + 1:,}")
            row += [f"{hit_ratio(guess, test):.3f}" for guess in (alone(edges), helped(edges, chain))]
        yield [*row, f"{hit_ratio(partial(map, chain.get), test):.3f}"]


def _usable(sessions: Sequence[Session]) -> list[list[int]]:
    return [pages[:MAX_SESSION_VIEWS] for _, pages in sessions if len(pages) > 1]


def _best_edges(edges: Array) -> dict[int, tuple[float, int]]:
    """The count and the page of each state's most travelled edge."""
    onward = edges[edges["symbol"] != sra.END]
    rising = onward[np.argsort(onward["count"], kind="stable")]
    return {source: (count, page) for page, source, _, count in rising.tolist()}


def _commonest_successors(sessions: Sequence[Sequence[int]]) -> dict[int, int]:
    following: dict[int, Counter[int]] = defaultdict(Counter)
    for session in sessions:
        for page, next_page in pairwise(session):
            following[page][next_page] += 1
    return {page: counts.most_common(1)[0][0] for page, counts in following.items()}
