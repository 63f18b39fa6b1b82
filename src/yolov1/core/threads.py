"""Overlapping stages of work, in bounded memory. Decoders, encoders and runtimes all release the interpreter lock."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat, takewhile

DEPTH = 4


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = DEPTH
) -> Iterator[Result]:
    """`map`, working only a few items ahead. An error in `items` comes after the results of those before it."""

    def submitted() -> Iterator[Future[Result]]:
        try:
            for item in items:
                yield pool.submit(function, item)
        except Exception as error:
            (failed := Future[Result]()).set_exception(error)
            yield failed

    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for future in submitted():
            pending.append(future)
            if len(pending) >= max(threads, DEPTH):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Every item, made in another thread a few before it is needed. None must not be one."""
    made = in_threads(lambda _: next(items, None), repeat(None), threads=1)
    yield from takewhile(lambda item: item is not None, made)


def newest[Item](items: Iterator[Item]) -> Generator[Item, None, None]:
    """The latest item each time one is asked for. Those that came in between are dropped."""
    slot: deque[Item] = deque(maxlen=1)
    changed, unwanted = threading.Condition(), threading.Event()
    ended: Future[None] = Future()

    def follow() -> None:
        try:
            for item in takewhile(lambda _: not unwanted.is_set(), items):
                with changed:
                    slot.append(item)
                    changed.notify()
            ended.set_result(None)
        except Exception as error:
            ended.set_exception(error)
        with changed:
            changed.notify()

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: slot or ended.done())
                if not slot:
                    return ended.result()
                item = slot.pop()
            yield item
    finally:
        unwanted.set()
        thread.join(timeout=1)  # a source that has stalled must not hold up Ctrl-C
