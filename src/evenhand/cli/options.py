"""Command-line options, from the same definitions as the keys of a study file.

Values stay text here: the section that owns a key checks and converts it, as it does for a study file.
"""

import argparse
import tomllib
from collections.abc import Collection, Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Literal, NoReturn, Union, get_args, get_origin

from evenhand.core.errors import SettingsError, suggest
from evenhand.core.section import Section, section_in

LAYOUTS = ("qualtrics", "wide", "ballots", "join")  # sections whose keys are options, such as --qualtrics.choices
# Lists whose items may hold commas.
WHOLE = frozenset({"formula", "missing", "prompts", "answers", "opt_out", "tie", "set", "outcome"})


class Parser(argparse.ArgumentParser):
    """A command's options. Those that are not given are left out of what `keys` returns."""

    def __init__(self, name: str, summary: str) -> None:
        usage = f"evenhand {name} SOURCE [OPTIONS]"
        super().__init__(f"evenhand {name}", usage, summary, allow_abbrev=False, argument_default=argparse.SUPPRESS)
        self.known: dict[str, Any] = {}  # the type of each option

    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message[0].upper()}{message[1:]}. '{self.prog} --help' lists the options.")

    def add_section(self, title: str, section: type[Section], without: Collection[str] = (), prefix: str = "") -> None:
        """An option for each key that is a value or a list, unless an earlier section had it."""
        group = self.add_argument_group(title)
        for name, field in section.model_fields.items():
            if name in without or prefix + name in self.known:
                continue
            if name in LAYOUTS and (layout := section_in(field.annotation)):
                self.add_section(f"Layout [{name}]", layout, prefix=f"{name}.")
            elif kind := _plain(field.annotation):
                shown = not field.is_required() and field.default not in (None, [], False)
                text = f"{field.description} [default: {field.default}]" if shown else field.description
                self.add_option(prefix + name, kind, text or "", group)

    def add_option(self, name: str, kind: Any, text: str, group: Any = None) -> None:
        settings: dict[str, Any] = {"metavar": "VALUE"}
        if kind is bool:
            settings = {"action": argparse.BooleanOptionalAction}
        elif get_origin(kind) is Literal:
            settings = {"metavar": "|".join(get_args(kind))}
        elif get_origin(kind) is list:
            settings |= {"action": "extend", "nargs": "+"}
        self.known[name] = kind
        (group or self).add_argument(_flag(name), dest=name, help=text.replace("%", "%%"), **settings)

    def keys(self, tokens: Sequence[str]) -> dict[str, Any]:
        """The options that were given, as the keys of a study file."""
        given, unknown = self.parse_known_args(self._normalised(tokens))
        if unknown and unknown[0].startswith("--"):
            flag = unknown[0].partition("=")[0]
            raise SettingsError(f"There is no option '{flag}'. {suggest(flag, map(_flag, self.known))}")
        if unknown:
            self.error(f"'{unknown[0]}' follows an option that takes no more values")
        keys: dict[str, Any] = {}
        for name, value in vars(given).items():
            section, _, key = name.rpartition(".")
            (keys.setdefault(section, {}) if section else keys)[key] = _listed(key, value, self.known.get(name))
        return _with_lines(keys, keys.pop("set", ()))

    def _normalised(self, tokens: Sequence[str]) -> list[str]:
        """Let options be spelled as in a study file: with underscores, and with true or false after a switch."""
        switches = {_flag(name) for name, kind in self.known.items() if kind is bool}
        result: list[str] = []
        for token in tokens:
            if token.startswith("--"):
                flag, equals, value = token.partition("=")
                flag = flag.replace("_", "-")
                if flag not in switches or not equals:
                    result.append(flag + equals + value)
                    continue
                result.append(flag)
                token = value
            if result and result[-1] in switches and token.lower() in ("true", "false"):
                result[-1] = result[-1] if token.lower() == "true" else f"--no-{result[-1][2:]}"
            else:
                result.append(token)
        return result


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _listed(key: str, value: Any, kind: Any) -> Any:
    """A list may be written with spaces or with commas, and a list of pairs as their members in turn."""
    if not isinstance(value, list) or key in WHOLE:
        return value
    items = [part.strip() for item in value for part in item.split(",") if part.strip()]
    if get_origin(get_args(kind)[0]) is list:
        return [items[start : start + 2] for start in range(0, len(items), 2)]
    return items


def _with_lines(keys: Mapping[str, Any], lines: Sequence[str]) -> dict[str, Any]:
    """The keys, joined by some lines of a study file."""
    try:
        extra = tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        example = 'keep.consent = ["Yes"]'
        raise SettingsError(f"--set takes a line of a study file, such as '{example}' ({error}).") from None
    joined = dict(keys)
    for key, value in extra.items():
        both_tables = isinstance(keys.get(key), dict) and isinstance(value, dict)
        joined[key] = keys[key] | value if both_tables else value
    return joined


def _plain(annotation: Any) -> Any:
    """The type of an option, or None for a table."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        return _plain(arguments[0])
    if origin is list:
        inner = _plain(arguments[0])
        return None if inner is None else list[inner]  # type: ignore[valid-type]
    return annotation if origin is Literal or annotation in (str, int, float, bool) else None
