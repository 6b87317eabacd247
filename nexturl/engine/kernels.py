"""Compiles the engine's inner loops with Numba, and holds the few that all of them share."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, config, event
from numba.extending import register_jitable
from numpy.typing import NDArray

from nexturl.console import note
from nexturl.places import cache_directory

Array = NDArray[Any]
Row = Any
"""One element of a structured array. Writing to it writes to the array."""
Function = TypeVar("Function", bound=Callable[..., Any])

ABSENT = -1
int64 = cast(Callable[[Any], int], np.int64)
"""In a kernel `int` keeps a small integer small, and each width of an argument is compiled anew."""
_SPREAD, _SCATTER, _FOLD = np.uint64(0x2545F4914F6CDD1D), np.uint64(0x5851F42D4C957F2D), np.uint64(29)


@cache
def compiled_directory() -> Path:
    """Named by all the engine's source: Numba would miss a change to a callee in another file."""
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return cache_directory() / "kernels" / digest.hexdigest()[:16]


class Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Keeps compiled kernels where every installation of the same source finds them."""

    def get_cache_path(self) -> str:
        return str(compiled_directory())

    def get_source_stamp(self) -> str:
        return compiled_directory().name

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "Locator":
        return cls(function, source)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the wait, once."""

    told = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.told and compiling.data["dispatcher"].__module__.startswith(__package__):
            self.told = True
            note(
                "Compiling the engine for this machine, which takes about a minute"
                + (
                    " and is done once."
                    if _can_keep()
                    else ". Set XDG_CACHE_HOME to a writable directory to keep it."
                )
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is kept on disk if that can be done."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    others, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    try:
        if _can_keep():
            compiled.enable_caching()
    finally:
        config.CACHE_LOCATOR_CLASSES = others
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """Compile a function into the kernels that call it. It cannot allocate, so it counts no references."""
    return cast(Function, register_jitable(_nrt=False, error_model="numpy")(function))


def slicer(function: Function) -> Function:
    """Like `inner`, for a function that returns part of an array, which Numba allows only in line."""
    return cast(Function, numba.njit(inline="always")(function))


@cache
def _can_keep() -> bool:
    try:
        Locator(_can_keep.__wrapped__, __file__).ensure_cache_path()
    except OSError:
        return False
    return True


@inner
def first_at_least(ordered: Array, value: int) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@inner
def find(ordered: Array, value: int) -> int:
    at = first_at_least(ordered, value)
    return at if at < len(ordered) and ordered[at] == value else ABSENT


@inner
def mix(key: int, value: int) -> int:
    """Extend a 64-bit hash by a value. Stored keys depend on it, so it must never change."""
    # Unsigned, since the compiler takes it that signed numbers never overflow.
    mixed = ((np.uint64(key) * _SPREAD) ^ np.uint64(value)) * _SCATTER
    return int64(mixed ^ (mixed >> _FOLD))


@inner
def copy(source: Array, target: Array) -> int:
    """Fill the start of `target`. A slice assignment would take seconds longer to compile."""
    for at in range(len(source)):
        target[at] = source[at]
    return len(source)


@inner
def clear(values: Array) -> None:
    for at in range(len(values)):
        values[at] = 0
