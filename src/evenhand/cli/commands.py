"""Each command: its options, the public function that it calls, and what it prints."""

import sys
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

import evenhand as eh
from evenhand.cli.options import Parser
from evenhand.core.catalogue import COMMANDS, Command, Kind
from evenhand.core.errors import SettingsError
from evenhand.core.files import check_target
from evenhand.core.labels import clean
from evenhand.core.options.output import FigureOptions, TableOptions
from evenhand.core.options.shared import Scope
from evenhand.core.result import Result
from evenhand.core.section import Labels, Section
from evenhand.core.settings import Settings

PLAN_KEYS = ("by", "confidence")  # the keys of a study that a plan has options for


class Output(Section):
    """What a command prints and saves."""

    out: str | None = Field(default=None, description="Save the table, or with .pdf, .svg or .png the figure.")
    format: Literal["text", "json"] = Field(default="text", description="What to print. json has full precision.")
    table: str | None = Field(default=None, description="A further table of the analysis, in place of the main one.")
    quantity: Labels = Field(default=[], description="Keep only the rows of these quantities.")


def run(tokens: list[str]) -> None:
    """Parse and run the command that `tokens` start with."""
    command = COMMANDS[tokens[0]]
    parser = _parser(command)
    if {"--help", "-h"} & set(tokens):
        parser.print_help()
        return
    keys = parser.keys(tokens[1:])
    if isinstance(keys.get("outcome"), list) and len(keys["outcome"]) == 1:
        keys["outcome"] = keys["outcome"][0]
    if command.name == "example":
        _say(f"Wrote {eh.example(**keys)}, from simulated data")
    elif command.name == "init":
        _say(f"Wrote {eh.init(keys.pop('source'), **keys)}")
    elif command.name == "report":
        _report(command, keys.pop("source"), keys)
    else:
        _analyse(command, keys.pop("source"), keys)


def _parser(command: Command) -> Parser:
    parser = Parser(command.name, command.summary)
    if command.name == "example":
        parser.usage = "evenhand example [NAME] [--out FOLDER]"
        parser.add_argument("name", nargs="?", metavar="NAME", help="conjoint (the default), votes, audit or screener.")
        parser.add_option("out", str, "The folder for the data, the study file and the report. Default: example.")
        return parser
    source = "A data file." if command.name == "init" else "A study file, or a data file."
    parser.add_argument("source", metavar="SOURCE", help=source)
    parser.add_option("set", list[str], "A line of a study file, for a table: 'keep.consent = [\"Yes\"]'.")
    if command.name == "init":
        parser.add_option("out", str, "The study file to write. Default: study.toml.")
    if section := command.options():
        parser.add_section("Options", section)
    if command.kind is not Kind.WORKFLOW:
        parser.add_section("Output", Output)
        parser.add_section("Table", TableOptions)
        parser.add_section("Saved figure", FigureOptions)
    if command.kind is Kind.ANALYSIS and command.home:
        parser.add_option("outcome", list[str], "Column with the answers. Several stand side by side.")
    unused = set(Settings.model_fields) - set(PLAN_KEYS) if command.kind is Kind.PLANNING else ()
    parser.add_section("Study", Settings, unused)
    return parser


def _report(command: Command, source: str, keys: dict[str, Any]) -> None:
    own = _taken(keys, command.options())
    study = eh.load(source, **keys)
    for note in study.notes if study.settings.outcome else ():
        _say(note)
    _say(f"Wrote {eh.report(study, **own)}")


def _analyse(command: Command, source: str, keys: dict[str, Any]) -> None:
    from evenhand.present.save import as_json

    output = Output.parse(_taken(keys, Output))
    table_keys, figure_keys = _taken(keys, TableOptions), _taken(keys, FigureOptions)
    out, saved_keys = _target(output, source, table_keys, figure_keys)
    whole = _result(command, source, keys)
    result = whole.part(output.table) if output.table else whole
    result = result.only(*output.quantity) if output.quantity else result
    printed = [] if output.quantity else [result.part(name) for name in result.parts if name in result.printed]
    if output.format == "json":
        text, printed = as_json(result), []
    else:
        main = str(eh.table(result, **table_keys)) if table_keys else result.text()
        text = "\n\n".join([main, *(part.text() for part in printed)])
    if out:
        eh.save(result, out, **saved_keys)
    print(text)
    for note in dict.fromkeys(note for each in (whole, result, *printed) for note in each.notes):
        _say(note)
    if result.parts and output.format != "json":
        _say(f"More with --table: {', '.join(result.parts)}.")
    if out:
        _say(f"Wrote {out}")


def _target(
    output: Output, source: str, table_keys: dict[str, Any], figure_keys: dict[str, Any]
) -> tuple[Path | None, dict[str, Any]]:
    """Check --out before any long work. Returns it, with the options that its format takes."""
    from evenhand.present.save import check_format, options_of

    out = check_target(output.out, [Path(source)]) if output.out else None
    taken = options_of(check_format(out)) if out else None
    if figure_keys and taken is not FigureOptions:
        flags = " and ".join(f"--{key}" for key in figure_keys)
        raise SettingsError(f"Options such as {flags} apply to a figure. Add --out with a .pdf, .svg or .png file.")
    if table_keys and output.format == "json" and taken is not TableOptions:
        raise SettingsError(
            f"--{next(iter(table_keys))} applies to a printed table, and JSON has every column. Remove it."
        )
    if taken is None:
        return out, {}
    return out, figure_keys if taken is FigureOptions else table_keys


def _result(command: Command, source: str, keys: dict[str, Any]) -> Result:
    """The command's result; of several outcomes, their results side by side."""
    from evenhand.present.save import long_table_of

    if command.home is None:
        return long_table_of(eh.load(source, **keys))
    run = command.function()
    if not isinstance(keys.get("outcome"), list):
        return run(source, **keys)
    outcomes, own = keys.pop("outcome"), _taken(keys, command.options())
    scope = {key: value for key, value in own.items() if key in Scope.model_fields}
    study = eh.load(source, outcome=outcomes[0], **keys, **scope)
    return eh.combine({outcome: run(study, outcome=outcome, **own) for outcome in outcomes}, name="outcome")


def _taken(keys: dict[str, Any], section: type[Section] | None) -> dict[str, Any]:
    """Remove a section's keys from those given, and return them."""
    return {key: keys.pop(key) for key in section.model_fields if key in keys} if section else {}


def _say(text: str) -> None:
    print(clean(text), file=sys.stderr)
