"""A section's keys as Python keywords: the signature and the descriptions that `help`, completion and stubs show."""

import inspect
import textwrap
from collections.abc import Callable, Collection, Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic.fields import FieldInfo

from evenhand.core.section import FileName, Label, Labels, Section, section_in

_ALIASES = ((Labels, "Label | Sequence[Label]"), (Label, "Label"), (FileName, "PathLike"), (NoneType, "None"))
_WIDTH = 110


class Spelled(str):
    """A type as it is written, which a signature prints without quotes. In `Annotated`, it stands for the type."""

    def __repr__(self) -> str:
        return str(self)


def keywords(section: type[Section], without: Collection[str] = ()) -> list[inspect.Parameter]:
    """A keyword parameter for each key, with the type of what a caller may pass."""
    hints = get_type_hints(section, include_extras=True)
    by_name = inspect.Parameter.KEYWORD_ONLY
    return [
        inspect.Parameter(name, by_name, default=_default(field), annotation=Spelled(spelled(hints[name])))
        for name, field in section.model_fields.items()
        if name not in without
    ]


def _default(field: FieldInfo) -> Any:
    """A required key may also come from the study file, so a caller need not give it."""
    if field.is_required():
        return None
    return {} if isinstance(field.default, Section) else field.default


def spelled(annotation: Any) -> str:
    """The type that a key accepts, without its validators. A section is given as a dictionary."""
    for alias, name in _ALIASES:
        if annotation == alias:
            return name
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return next((each for each in arguments if isinstance(each, Spelled)), None) or spelled(arguments[0])
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(map(spelled, arguments)))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if origin is dict:  # a mapping's keys are invariant, and a level may be a number
        return f"Mapping[{'str' if arguments[0] is str else 'Any'}, {spelled(arguments[1])}]"
    if origin in (list, tuple):
        return f"Sequence[{spelled(arguments[0])}]"
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return "Mapping[str, Any]"
    return annotation.__name__ if annotation in (str, int, float, bool) else "Any"


def description(section: type[Section], name: str) -> str:
    """What a key means. That of a nested section is the first line of its docstring."""
    field = section.model_fields[name]
    nested = section_in(field.annotation)
    own = inspect.cleandoc(nested.__doc__ or "").partition("\n")[0] if nested else ""
    return field.description or own or f"The keys of [{name}]."


def show_keywords(
    function: Callable[..., Any], section: type[Section], first: str, returns: type, positional: Collection[str] = ()
) -> None:
    """Give ``function(study, **keys)`` the signature and the documentation of a section's keys.

    `first` documents the parameter ``study``, and the `positional` keys may follow it without their names.
    """
    by_place = inspect.Parameter.POSITIONAL_OR_KEYWORD
    keys = [key.replace(kind=by_place) if key.name in positional else key for key in keywords(section)]
    study = inspect.Parameter("study", by_place, annotation=Spelled("Source"))
    signature = inspect.Signature([study, *sorted(keys, key=lambda key: key.kind)], return_annotation=returns)
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__doc__ = documented(function.__doc__, first, section)


def spell_out(function: Callable[..., Any], *sections: type[Section], without: Collection[str] = ()) -> None:
    """Replace a function's ``**keys`` with the keys of sections, in its signature and at the end of its parameters."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    keys = [key for section in sections for key in keywords(section, without)]
    function.__signature__ = signature.replace(parameters=[*own, *keys])  # type: ignore[attr-defined]
    described = "\n".join(line for section in sections for line in _described(section, without))
    function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("**keys", described)


def documented(doc: str | None, first: str, section: type[Section], without: Collection[str] = ()) -> str:
    """A docstring with a section of parameters: the `first` as given, and then each key."""
    lines = ["Parameters", "----------", first, *_described(section, without)]
    paragraphs = inspect.cleandoc(doc or "").split("\n\n")
    headed = [i for i, text in enumerate(paragraphs) if text.partition("\n")[2].startswith("---")]
    paragraphs.insert(headed[0] if headed else len(paragraphs), "\n".join(lines))
    return "\n\n".join(paragraphs)


def _described(section: type[Section], without: Collection[str]) -> Iterator[str]:
    for name in section.model_fields:
        if name not in without:
            yield name
            yield textwrap.indent(textwrap.fill(description(section, name), _WIDTH), "    ")
