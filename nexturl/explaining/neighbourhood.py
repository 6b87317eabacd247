"""The part of the site's automaton around a walk. The whole has thousands of edges, which nobody can read."""

from collections import defaultdict
from typing import Literal, NamedTuple

from nexturl.engine.explanation import Edge, Explanation
from nexturl.engine.sra import START

_WAYS_AHEAD = 5
_WAYS_NOT_TAKEN = 2

Role = Literal["walked", "re-entered", "ahead", "not taken"]


class Neighbourhood(NamedTuple):
    edges: dict[Edge, Role]
    current: list[int]
    """The states in which the walk ends. None, if the automaton does not know the last URL."""


def neighbourhood(explanation: Explanation) -> Neighbourhood:
    """The walk over the window's URLs, and the most travelled other ways out of its states."""
    busiest_first = sorted(explanation.edges, key=lambda edge: -edge.count)
    stands = [[START], *explanation.states][-len(explanation.window) - 1 :]
    roles: dict[Edge, Role] = {}
    for view, before, after in zip(explanation.window, stands, stands[1:], strict=False):
        arriving = [edge for edge in busiest_first if edge.url == view.url and edge.target in after]
        if walked := [edge for edge in arriving if edge.source in before]:
            roles |= dict.fromkeys(walked, "walked")
        else:
            for edge in {edge.target: edge for edge in reversed(arriving)}.values():
                roles.setdefault(edge, "re-entered")

    leaving = defaultdict(list)
    for edge in busiest_first:
        if edge not in roles:
            leaving[edge.source].append(edge)
    for state in dict.fromkeys(state for states in stands for state in states):
        if state in stands[-1]:
            roles |= dict.fromkeys(leaving[state][:_WAYS_AHEAD], "ahead")
        else:
            roles |= dict.fromkeys(leaving[state][:_WAYS_NOT_TAKEN], "not taken")
    return Neighbourhood(roles, stands[-1])
