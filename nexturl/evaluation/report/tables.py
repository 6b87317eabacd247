"""Terminal output in which no text is markup and no digit is cut off."""

from collections.abc import Container

from rich import box
from rich.console import Console
from rich.table import Column, Table

_WIDTH = 80


def plain_console() -> Console:
    return Console(width=_WIDTH, markup=False, emoji=False, highlight=False)


def plain_table(*titles: str, texts: Container[int] = (0,)) -> Table:
    """The columns numbered in `texts` wrap. The others hold figures."""
    columns = [
        Column(title, overflow="fold") if at in texts else Column(title, justify="right", no_wrap=True)
        for at, title in enumerate(titles)
    ]
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
