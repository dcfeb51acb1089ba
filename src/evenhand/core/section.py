"""The base of all settings: frozen, strict about unknown keys, and plain about what is wrong."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import core_schema

from evenhand.core.errors import QUOTED_LENGTH, SettingsError, suggest
from evenhand.core.labels import as_label


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def _as_label(value: object) -> object:
    return as_label(value) if isinstance(value, str | int | float) else value


FileName = Annotated[str, BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value)]
Label = Annotated[str, BeforeValidator(_as_label)]
Labels = Annotated[list[Label], BeforeValidator(_as_list)]


class Section(BaseModel):
    """A group of keys. Each is at once a study-file key, a Python keyword and a command-line option."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, keys: Mapping[str, Any]) -> Self:
        """Check `keys`, and raise a `SettingsError` that says what is wrong with each bad one."""
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            problems = dict.fromkeys(_explain(cls, problem) for problem in error.errors())
            raise SettingsError("\n".join(problems)) from None

    def given(self) -> dict[str, Any]:
        """The keys that were set, as plain values."""
        return self.model_dump(exclude_unset=True)

    def updated(self, keys: Mapping[str, Any]) -> Self:
        """A copy in which `keys` replace their namesakes."""
        return self.parse(self.given() | dict(keys)) if keys else self


class _BuiltOnUse:
    """Leaves a nested section to its own validator. Building those of all sections would take 0.01 s of every run."""

    def __get_pydantic_core_schema__(self, annotation: Any, _: object) -> core_schema.CoreSchema:
        section = section_in(annotation)
        assert section is not None
        dump = core_schema.plain_serializer_function_ser_schema(_dumped, info_arg=True)
        return core_schema.nullable_schema(
            core_schema.no_info_plain_validator_function(section.model_validate, serialization=dump)
        )


def _dumped(section: Section, how: core_schema.SerializationInfo) -> dict[str, Any]:
    return section.model_dump(mode=how.mode, exclude_unset=how.exclude_unset, exclude_none=how.exclude_none)


Nested = TypeVar("Nested", bound=Section)
IfGiven = Annotated[Nested | None, _BuiltOnUse()]  # a section that a study file may lack


def section_in(annotation: Any) -> type[Section] | None:
    """The section that a field holds, looking inside optional and list types."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def _explain(model: type[Section], problem: Mapping[str, Any]) -> str:
    path = [part for part in problem["loc"] if isinstance(part, str)]
    key = ".".join(path)
    if problem["type"] == "extra_forbidden":
        for part in path[:-1]:
            if part in model.model_fields:
                model = section_in(model.model_fields[part].annotation) or model
        known = [field.alias or name for name, field in model.model_fields.items()]
        return f"Unknown key '{key}'. {suggest(path[-1], known)}"
    if problem["type"] == "missing":
        return f"The key '{key}' is missing. Add it."
    reason = problem["msg"].removeprefix("Value error, ")
    joint = ":" if problem["type"] == "value_error" else "."
    return f"'{key}' cannot be {str(problem['input'])[:QUOTED_LENGTH]!r}{joint} {reason}."
