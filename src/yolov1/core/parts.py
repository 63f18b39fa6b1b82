"""Parts: plain dicts that name a class by `_target_` and give its arguments, as in any Hydra config.

`hydra.utils.instantiate` is not used: it would resolve `${...}` in stored files, and prediction doesn't import Hydra.
"""

import difflib
import functools
import inspect
import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from pydantic import AfterValidator, ConfigDict, TypeAdapter, ValidationError

from yolov1.core.errors import UserError, one_line
from yolov1.core.process import stop_calls_home

TARGET = "_target_"
HYDRA_KEYS = (TARGET, "_args_", "_partial_", "_convert_", "_recursive_")
LIBRARIES = ("torch", "lightning", "albumentations")  # their errors about an argument are the user's to put right
DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")


def _checked(part: dict[str, Any]) -> dict[str, Any]:
    if not (isinstance(target := part.get(TARGET), str) and DOTTED_NAME.fullmatch(target)):
        raise AssertionError(f"it needs a {TARGET} such as mine.MyClass")
    return part


Part = Annotated[dict[str, Any], AfterValidator(_checked)]


def name_of(part: Part) -> str:
    """The part's `name` argument, or else the name of its class."""
    return str(part.get("name") or part[TARGET].rpartition(".")[2])


def targets_in(value: Any) -> Iterator[str]:
    """Every target in a part and in its arguments, at any depth."""
    if isinstance(value, Mapping) and TARGET in value:
        yield str(value[TARGET])
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from targets_in(item)


def locate(target: str, key: str) -> Any:
    """Import the object that `target` names. `key` is the setting that holds it."""
    stop_calls_home()
    if not DOTTED_NAME.fullmatch(target):
        raise UserError(f"{key}: {target!r} is not a target such as mine.MyClass.")
    # Last on the path, so that no file in the working folder can stand in for a library.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    module, _, name = target.rpartition(".")
    try:
        try:
            parent = __import__(module, fromlist=["_"])
        except ModuleNotFoundError as error:
            if "." not in module or error.name != module:
                raise
            parent = pkgutil.resolve_name(module)  # the target is an attribute of a class
    except (ModuleNotFoundError, AttributeError) as error:
        if isinstance(error, ModuleNotFoundError) and not f"{module}.".startswith(f"{error.name}."):
            raise  # the module exists, and one of its own imports failed
        if isinstance(error, AttributeError) and error.name not in module.split("."):
            raise
        raise UserError(
            f"{key}: there is no module {module}, which {target} needs. Check its spelling, and put it in the working "
            "folder or on PYTHONPATH."
        ) from error
    if not hasattr(parent, name):
        raise UserError(f"{key}: {module} has no {name}. {did_you_mean(name, dir(parent))}".strip())
    if not callable(found := getattr(parent, name)):
        raise UserError(f"{key}: {target} is not a class or a function.")
    return found


def did_you_mean(word: str, known: Any) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f"Did you mean {close[0]}?" if close else ""


def prepare(part: Part, key: str, /, **offered: Any) -> functools.partial[Any]:
    """Check a part's target and arguments, and return the call that makes it.

    It is passed those of `offered` that it has a parameter for, unless it states their values itself.
    """
    target = locate(part[TARGET], key)
    parameters, takes_any = _parameters(target)
    arguments = {name: value for name, value in offered.items() if name in parameters}
    for name, value in part.items():
        if name in HYDRA_KEYS:
            continue
        if name not in parameters and not takes_any:
            settings = [each for each in parameters if each not in offered]
            hint = did_you_mean(name, settings) or f"It takes: {', '.join(settings) or 'nothing'}."
            raise UserError(f"{key}.{name} is not a setting of {part[TARGET]}. {hint}")
        value = _nested(value, f"{key}.{name}", offered)
        arguments[name] = _validated(value, parameters[name][1], f"{key}.{name}") if name in parameters else value
    return functools.partial(target, *_nested(part.get("_args_", []), key, offered), **arguments)


def instantiate(part: Part, key: str, /, **offered: Any) -> Any:
    """Make a part. See `prepare`."""
    call = prepare(part, key, **offered)
    for name, (parameter, _) in list(_parameters(call.func)[0].items())[len(call.args) :]:
        if parameter.default is parameter.empty and name not in call.keywords:
            raise UserError(f"{key}.{name} is missing: {part[TARGET]} needs it. Add +{key}.{name}=...")
    try:
        return call()
    except ImportError as error:
        if not call.func.__module__.startswith("lightning."):
            raise
        raise UserError(f"{key}: {one_line(error):.200}") from error
    except Exception as error:
        if call.func.__module__.partition(".")[0] not in LIBRARIES:
            raise
        raise UserError(f"{key}: {part[TARGET]} refuses its settings: {one_line(error):.300}") from error


def _nested(value: Any, key: str, offered: dict[str, Any]) -> Any:
    if isinstance(value, list | tuple):
        return [_nested(item, f"{key}.{index}", offered) for index, item in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    if TARGET in value:
        return (prepare if value.get("_partial_") else instantiate)(dict(value), key, **offered)
    return {name: _nested(item, f"{key}.{name}", offered) for name, item in value.items()}


def _parameters(target: Any) -> tuple[dict[str, tuple[inspect.Parameter, Any]], bool]:
    """The named parameters, each with its type if it is one of ours, and whether any other name is taken too.

    A constructor's `**kwargs` are taken to go to its base class.
    """
    is_class = isinstance(target, type)
    chain = (
        [vars(base)["__init__"] for base in target.__mro__[:-1] if "__init__" in vars(base)] if is_class else [target]
    )
    found: dict[str, tuple[inspect.Parameter, Any]] = {}
    takes_any = False
    for function in chain:
        own = list(inspect.signature(function).parameters.values())[is_class:]
        is_ours = (function.__module__ or "").startswith("yolov1.")
        types = get_type_hints(function, include_extras=True) if is_ours else {}
        for each in own:
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                # A subclass may supply what its base requires.
                optional = each if function is chain[0] else each.replace(default=None)
                found.setdefault(each.name, (optional, types.get(each.name)))
        if not (takes_any := any(each.kind is each.VAR_KEYWORD for each in own)):
            break
    return found, takes_any


def _validated(value: Any, annotation: Any, key: str) -> Any:
    if annotation is None:
        return value
    rules = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True, coerce_numbers_to_str=True, extra="forbid")
    try:
        return TypeAdapter(tuple[annotation], config=rules).validate_python((value,))[0]
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{key}: {problem['msg']}, not {problem['input']!r:.80}.") from error
