"""Work done by threads ahead of its use, so that a GPU never waits for a picture or a plan."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")


def map_ahead(work: Callable[[Given], Made], items: Iterable[Given], depth: int, threads: int) -> Iterator[Made]:
    """Like `map`, with up to `depth` items begun before they are asked for."""
    if not depth:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    begun: deque[Future[Made]] = deque()
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > depth:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def iterate_ahead(items: Iterator[Made], depth: int) -> Iterator[Made]:
    """Runs an iterator in a thread of its own. None of its items may be None."""
    for item in map_ahead(lambda _: next(items, None), repeat(None), depth, threads=1):
        if item is None:
            return
        yield item
