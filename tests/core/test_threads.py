import itertools
import threading

import pytest

from yolov1.core.threads import DEPTH, ahead, in_threads, newest


def test_work_stays_in_order_and_only_a_little_ahead():
    source = itertools.count()
    assert list(itertools.islice(in_threads(lambda item: -item, source), 5)) == [0, -1, -2, -3, -4]
    assert next(source) <= 5 + DEPTH
    assert list(ahead(iter(range(20)))) == list(range(20))


def test_an_error_in_the_source_comes_after_the_results_before_it():
    results = in_threads(abs, (1 // number for number in (-1, 1, 0)))
    assert [next(results), next(results)] == [1, 1]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_a_slow_reader_gets_the_newest_item():
    go_on, done = threading.Event(), threading.Event()

    def source():
        yield 0
        go_on.wait()
        yield from range(1, 100)
        done.set()

    items = newest(source())
    assert next(items) == 0
    go_on.set()
    done.wait()
    assert list(items) == [99]


@pytest.mark.parametrize("overlapped", [ahead, newest])
def test_a_failure_arrives_after_the_last_item(overlapped):
    items = overlapped(1 // divisor for divisor in (1, 0))
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)
