"""The trust rule: a stored file may name only our parts and the libraries', until the user names another module."""

import pkgutil
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from yolov1.core.errors import UserError
from yolov1.core.parts import locate, targets_in


class Place(NamedTuple):
    """The classes that a stored file may name under one key."""

    packages: tuple[str, ...] = ()  # where targets may lie. A trailing dot admits submodules
    bases: tuple[str, ...] = ()  # a class must derive from one of these ...
    modules: tuple[str, ...] = ()  # ... or be defined in one of these

    def admits_name(self, target: str) -> bool:
        module = target.rpartition(".")[0]
        return "._" not in target and any(
            f"{module}.".startswith(package) if package.endswith(".") else module == package
            for package in self.packages
        )

    def admits(self, found: Any) -> bool:
        bases = tuple(map(pkgutil.resolve_name, self.bases))
        return isinstance(found, type) and (issubclass(found, bases) or found.__module__.startswith(self.modules))


PLACES = {
    "model.backbone": Place(("yolov1.models",), modules=("yolov1.models.backbones",)),
    "model.neck": Place(("yolov1.models",), modules=("yolov1.models.necks",)),
    "model.head": Place(("yolov1.models",), modules=("yolov1.models.heads", "yolov1.models.baselines")),
    "model.loss": Place(("yolov1.models",), modules=("yolov1.models.losses.",)),
    "optim.optimizer": Place(("torch.optim.", "yolov1.training"), ("torch.optim:Optimizer",)),
    "optim.scheduler": Place(("torch.optim.", "yolov1.training"), ("torch.optim.lr_scheduler:LRScheduler",)),
    "augment.extra": Place(("albumentations.",), ("albumentations:BasicTransform", "albumentations:BaseCompose")),
    "data": Place(("yolov1.data",), modules=("yolov1.data.datasets.",)),
    "callbacks": Place(("lightning.pytorch.callbacks.",), ("lightning:Callback",)),
    "logger": Place(("lightning.pytorch.loggers.", "yolov1.training"), ("lightning.pytorch.loggers:Logger",)),
    "trainer": Place(),
}


def check_trust(parts: Mapping[str, Any], trust: Collection[str], source: object, by_name_only: bool = False) -> None:
    """Refuse a stored file's targets. `parts` has keys of PLACES, and `trust` holds modules or whole targets.

    `by_name_only` imports nothing, and so doesn't look at the kind of a class: check again before making one.
    """
    trust = [trust] if isinstance(trust, str) else trust
    for without_importing in (True,) if by_name_only else (True, False):
        for key, target, module in _outsiders(parts, without_importing):
            if target not in trust and not _covers(trust, module):
                raise UserError(
                    f"{source}: {key} names {target}, which is not a known part of that kind, so it is not run.\n"
                    f"If you trust {module}, add --trust {module} (trust=[{module}] in training, "
                    f'trust=["{module}"] in Python).'
                )


def modules_to_trust(parts: Mapping[str, Any]) -> list[str]:
    """The fewest modules that `check_trust` needs for these parts, which the user composed."""
    modules = sorted({module for _, _, module in _outsiders(parts, by_name_only=False)})
    return [module for index, module in enumerate(modules) if not _covers(modules[:index], module)]


def _outsiders(parts: Mapping[str, Any], by_name_only: bool) -> Iterator[tuple[str, str, str]]:
    """The key, the target and the module of each thing that needs trust."""
    for key, value in parts.items():
        for target in targets_in(value):
            is_known = PLACES[key].admits_name(target)
            if not is_known:
                yield key, target, target.rpartition(".")[0]
            if not by_name_only and not (PLACES[key].admits(found := locate(target, key)) and is_known):
                # Its defining module counts too: trusting `mine` doesn't extend to `mine.os.system`.
                yield key, target, getattr(found, "__module__", None) or "builtins"


def _covers(trust: Collection[str], module: str) -> bool:
    return any(f"{module}.".startswith(f"{trusted}.") for trusted in trust)
