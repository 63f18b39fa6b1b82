"""How far a run has come, by the limits of its Trainer."""

from lightning import Trainer
from lightning.pytorch.callbacks import Timer

from yolov1.training.ranks import largest_among_ranks


def timer_of(trainer: Trainer) -> Timer | None:
    """The callback that enforces `max_time`, if there is such a limit."""
    timers = (each for each in trainer.callbacks if isinstance(each, Timer))  # type: ignore[attr-defined]
    return next((timer for timer in timers if timer.time_remaining() is not None), None)


def run_progress(trainer: Trainer, step: int) -> float:
    """The fraction of the run that is over after `step` steps, by whichever limit is nearest.

    Under a time limit every rank must call this, and all get the same answer.
    """
    progress = step / max(1, trainer.estimated_stepping_batches)
    if step and (timer := timer_of(trainer)):
        progress = max(progress, *largest_among_ranks(trainer, _time_used(timer)))
    return min(1, progress)


def progress_at(trainer: Trainer, batches: int, epoch: int, batch: int) -> float:
    """`run_progress` for a loader with this many `batches`, which works ahead and starts before the Trainer has
    measured it. No rank waits for another."""
    limit, timer = trainer.limit_train_batches, timer_of(trainer)
    batches = max(1, min(batches, limit) if isinstance(limit, int) else int(batches * limit))
    ends = (trainer.max_epochs or -1) * batches, trainer.max_steps * trainer.accumulate_grad_batches
    return max([(epoch * batches + batch) / end for end in ends if end > 0] + [_time_used(timer) if timer else 0])


def _time_used(timer: Timer) -> float:
    elapsed = timer.time_elapsed()
    return elapsed and elapsed / (elapsed + (timer.time_remaining() or 0))


def has_stepped(trainer: Trainer, batch_idx: int) -> bool:
    """Whether this batch ended with an optimiser step, and not just with accumulated gradients."""
    return (batch_idx + 1) % trainer.accumulate_grad_batches == 0


def is_ending(trainer: Trainer) -> bool:
    """Whether training stops after this batch. `min_epochs` and `min_steps` can hold a request to stop back."""
    return trainer.should_stop and trainer.fit_loop._can_stop_early
