"""SIGTERM and Ctrl-C: stop at once if there is nothing to lose, else after the next checkpoint."""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stopped(BaseException):
    """Not an `Exception`, so that no library swallows it."""

    def __init__(self, number: int, on_all_ranks: bool) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.number = number
        self.on_all_ranks = on_all_ranks


class StopRequests:
    def __init__(self) -> None:
        self.received = 0
        self._deferred = False
        self._ctrl_c_count = 0

    def listen(self, deferred: bool) -> None:
        """While `deferred`, a signal is only noted in `received`, except that a second Ctrl-C doesn't wait."""
        self._deferred = deferred
        for number in STOP_SIGNALS:
            signal.signal(number, self._handle)

    def _handle(self, number: int, _frame: object) -> None:
        already_stopping = bool(self.received)
        self.received = self.received or number
        self._ctrl_c_count += number == signal.SIGINT
        if self._ctrl_c_count > 1 or not (self._deferred or already_stopping):
            raise Stopped(self.received, on_all_ranks=False)
