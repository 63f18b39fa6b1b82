"""Overrides on their way from the command line to Hydra."""

from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

PATH_KEYS = ("data.root", "model.weights", "hydra.run.dir", "hydra.sweep.dir")


def take(overrides: list[str], key: str) -> str | None:
    """Remove the overrides of `key`, which is ours and not Hydra's, and return the last one's value."""
    value = value_of(overrides, key)
    overrides[:] = [item for item in overrides if item.lstrip("+").partition("=")[0] != key]
    return None if value == "null" else value


def value_of(overrides: list[str], key: str) -> str | None:
    values = [value for name, _, value in (item.partition("=") for item in overrides) if name.lstrip("+") == key]
    return values[-1].strip("'\"") if values else None


def take_trust(overrides: list[str]) -> list[str]:
    """The modules in `trust=[a,b]`. Only the command line can give them: a stored file can't trust itself."""
    return [name for item in (take(overrides, "trust") or "").strip("[]").split(",") if (name := item.strip(" '\""))]


def quoted(override: str, is_sweep: bool = False) -> str:
    """The override, with quotes around a value that Hydra would trip over, such as a path with accents or brackets."""
    key, equals, value = override.partition("=")
    is_a_path = key.lstrip("+") in PATH_KEYS and value not in ("", "null", "auto") and _exists(value)
    if not equals or (_parses(override) and not (is_a_path and set(value) & set(",[]{}$:\\"))):
        return override
    values = value.split(",") if is_sweep and not is_a_path else [value]
    escaped = [each.replace("${", r"\${") if is_a_path else each for each in values]
    return f"{key}=" + ",".join(QuotedString(each, Quote.single).with_quotes() for each in escaped)


def _exists(path: str) -> bool:
    try:
        return Path(path).expanduser().exists()
    except (OSError, RuntimeError):
        return False


def _parses(override: str) -> bool:
    try:
        OverridesParser.create().parse_override(override)
    except HydraException:
        return False
    return True
