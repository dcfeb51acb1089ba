"""``python -m tools.generate``: write the type stubs and the reference pages from the catalogue and the options."""

import inspect
import re
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path

import evenhand as eh
from evenhand.core.catalogue import COMMANDS, EXPORTS
from evenhand.core.options.shared import Scope
from evenhand.core.section import section_in
from evenhand.core.settings import Settings
from evenhand.core.signatures import description, keywords

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Written by `python -m tools.generate`. Change the options' definitions, not this file."
STUB_HEAD = f"""# {NOTICE}
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from evenhand.core.files import PathLike
"""


def generated():
    """The text of each generated file, by path."""
    return {
        ROOT / "src/evenhand/__init__.pyi": _formatted(_package_stub()),
        ROOT / "src/evenhand/study/keywords.pyi": _formatted(_study_stub()),
        ROOT / "docs/reference/commands.md": _commands_page(),
        ROOT / "docs/reference/keys.md": _keys_page(),
    }


def _study_stub():
    roles = "".join(f"    {key.name}: {key.annotation}\n" for key in keywords(Settings, Scope.model_fields))
    scope = "".join(f"    {key.name}: {key.annotation}\n" for key in keywords(Scope))
    keys = ", ".join(map(str, keywords(Settings, {"data"})))
    return f"""{STUB_HEAD}
Label = str | int | float

class Roles(TypedDict, total=False):
{roles}
class StudyKeys(Roles, total=False):
{scope}
class Keywords:
    def __init__(self, data: Any = None, *, {keys}) -> None:
{_docstring(eh.Study, "        ")}
"""


def _package_stub():
    imports = [
        f"from evenhand.core.errors import {name} as {name}" for name in ("DataError", "EvenhandError", "SettingsError")
    ]
    imports += ["from evenhand.core.version import __version__ as __version__"]
    imports += ["from evenhand.study.keywords import Label, Roles, StudyKeys"]
    functions = []
    for name, home in EXPORTS.items():
        function = getattr(import_module(f"evenhand.{home}"), name)
        if inspect.isclass(function) or not hasattr(function, "__signature__"):
            imports.append(f"from evenhand.{home} import {name} as {name}")
            continue
        signature = inspect.signature(function)
        returns = signature.return_annotation
        if returns.__name__ not in EXPORTS:
            imports.append(f"from {returns.__module__.removesuffix('._local')} import {returns.__name__}")
        own = str(signature.replace(return_annotation=signature.empty))[1:-1]
        shadowed = set(signature.parameters) & set(Settings.model_fields)
        if not (name in COMMANDS and COMMANDS[name].section):  # it takes no study, and so no further keys
            own = re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Z])", "", own.replace("str | os.PathLike[str]", "PathLike"))
        elif shadowed in (set(), set(Scope.model_fields)):
            own += f", **keys: Unpack[{'Roles' if shadowed else 'StudyKeys'}]"
        else:
            own += "".join(f", {key}" for key in keywords(Settings, shadowed))
        functions.append(f"def {name}({own}) -> {returns.__name__}:\n{_docstring(function, '    ')}\n")
    aliases = "Source = Any  # a study, a study file, a data file or a frame"
    return "\n".join([STUB_HEAD, *imports, "", aliases, "", *functions])


def _docstring(thing, indent):
    text = inspect.cleandoc(thing.__doc__).partition("\n\nExamples\n")[0]
    return textwrap.indent(f'"""{text}\n"""', indent)


def _formatted(text):
    for step in (["check", "--quiet", "--select", "I,F401,F811", "--fix-only"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "--stdin-filename", "stub.pyi", "-"]
        text = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True, cwd=ROOT).stdout
    return text


def _commands_page():
    lines = [f"<!-- {NOTICE} -->", "# Commands and their options", ""]
    lines += ["Each option is also a Python keyword, and a key in the study file's section of the command's name."]
    lines += ["The analyses also take the [keys of the study](keys.md).", ""]
    for name, command in COMMANDS.items():
        lines += [f"## `{name}`", "", command.summary, ""]
        if (section := command.options()) and set(section.model_fields) - set(Scope.model_fields):
            lines += [*_table(section, Scope.model_fields), ""]
    return "\n".join(lines)


def _keys_page():
    lines = [f"<!-- {NOTICE} -->", "# Keys of a study file", ""]
    lines += ["The sections named after commands are under [commands](commands.md).", ""]
    lines += [*_table(Settings, COMMANDS), ""]
    waiting = [(name, Settings) for name in Settings.model_fields]
    for name, parent in waiting:
        if section := section_in(parent.model_fields[name.rpartition(".")[2]].annotation):
            waiting += [(f"{name}.{key}", section) for key in section.model_fields]
            if name not in COMMANDS and not name.startswith("power."):
                lines += [f"## `{name}`", "", *_table(section, ()), ""]
    return "\n".join(lines)


def _table(section, without):
    yield from ("| Key | Default | Meaning |", "| --- | --- | --- |")
    for key in keywords(section, without):
        field = section.model_fields[key.name]
        default = "required" if field.is_required() else _as_toml(key.default)
        meaning = description(section, key.name)
        if key.annotation.startswith("Literal"):
            choices = key.annotation.partition("[")[2].partition("]")[0].replace("'", "`")
            meaning += f" One of {choices}."
        cell = meaning.replace("|", "\\|").strip()
        yield f"| `{field.alias or key.name}` | {default} | {cell} |"


def _as_toml(value):
    return "" if value in (None, [], {}) else f"`{str(value).lower() if isinstance(value, bool) else value}`"


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
