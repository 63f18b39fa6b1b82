"""SIGTERM and Ctrl-C: stop at once if there is nothing to lose, else after the next checkpoint."""

import signal
import threading
from typing import Self

from yolov1.core.process import STOP_SIGNALS


class Stopped(BaseException):
    """A signal has stopped the run. It is not an `Exception`, so that no library swallows it."""

    def __init__(self, number: int, on_all_ranks: bool) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.number = number
        self.on_all_ranks = on_all_ranks


class StopRequests:
    """Handles the signals while it is entered."""

    def __init__(self) -> None:
        self.received = 0
        self._deferred = False
        self._ctrl_c_count = 0

    def __enter__(self) -> Self:
        self._previous = {number: signal.getsignal(number) for number in STOP_SIGNALS}
        self.listen(deferred=False)
        return self

    def __exit__(self, *_: object) -> None:
        if not self.received:  # else a repeated signal would cut the farewell short
            for number, handler in self._previous.items():
                if signal.getsignal(number) != handler:
                    signal.signal(number, handler)

    def listen(self, deferred: bool) -> None:
        """While `deferred`, a signal is only noted in `received`, except that a second Ctrl-C doesn't wait."""
        self._deferred = deferred
        for number in STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            signal.signal(number, self._handle)

    def _handle(self, number: int, _frame: object) -> None:
        already_stopping = bool(self.received)
        self.received = self.received or number
        self._ctrl_c_count += number == signal.SIGINT
        if self._ctrl_c_count > 1 or not (self._deferred or already_stopping):
            raise Stopped(self.received, on_all_ranks=False)
