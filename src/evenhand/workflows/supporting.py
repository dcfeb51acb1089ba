"""The analyses behind a report: which apply to a study, and their results with every part."""

from dataclasses import dataclass, field

from evenhand.analyses.findings.findings import Findings, FindingsDetails
from evenhand.analyses.findings.words import Design, design_of
from evenhand.analyses.who.disagreement import SD
from evenhand.core.catalogue import COMMANDS, Kind
from evenhand.core.errors import DataError, EvenhandError
from evenhand.core.result import Result
from evenhand.study.study import Study


@dataclass
class Supporting:
    """An analysis with its parts, and a sentence for each that could not be made."""

    name: str
    result: Result | None = None
    parts: dict[str, Result] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)


def analyses_for(study: Study) -> list[str]:
    """Those that the design calls for, and those whose sections the study has, in the catalogue's order."""
    settings = study.settings
    names = [name for name, command in COMMANDS.items() if command.kind is Kind.ANALYSIS and name != "findings"]
    wanted = {name for name in names if getattr(settings, name, None)}
    if not settings.outcome and wanted:
        return [name for name in names if name in wanted]
    sample, design = study.sample, design_of(study)
    if design in (Design.AUDIT, Design.SCREENER):
        wanted.add("gaps")
    elif design is Design.SURVEY and (sample.attributes or not wanted):
        wanted |= {"amce", "partworths"} | ({"means"} if sample.factors else set())
    if design is not Design.VOTES and sample.attributes:
        wanted.add("checks")
    if design in (Design.SURVEY, Design.AUDIT) and sample.attributes:
        wanted |= {"disagreement"} | ({"moderators"} if settings.traits else set())
    if settings.hypotheses or (design is not Design.VOTES and sample.attributes and sample.kind in ("choice", "rank")):
        wanted.add("partworths")
    return [name for name in names if name in wanted]


def run_supporting(study: Study, names: list[str], found: Findings | None) -> list[Supporting]:
    """An analysis that these data cannot support, or that is past a size limit, leaves the others standing."""
    supporting = [Supporting(name) for name in names if not _has_nothing_to_say(study, name, found)]
    left_out = _parts_left_out(study, found)
    for each in supporting:
        try:
            each.result = _run(study, each.name, found)
        except DataError as error:
            if found is None:
                raise
            each.missing.append(f"There is no section on {each.name}. {error}")
            continue
        for name in each.result.parts:
            try:
                if name not in left_out:
                    each.parts[name] = each.result.part(name)
            except EvenhandError as error:
                each.missing.append(f"There is no table '{name}'. {error}")
    return supporting


def _parts_left_out(study: Study, found: Findings | None) -> list[str]:
    """Tables that an analysis offers, but that would mislead or expose someone in this study's report."""
    parts, options = ["respondents"], study.settings.partworths  # the first has a row for each person
    if found is None:
        return parts
    if not found.method.detail(FindingsDetails).protected:
        parts.append("local_law_144")
    if len(study.sample.factors) == len(study.sample.attributes) and not (options and options.exchange):
        parts.append("exchange_rates")  # with no number and no named unit, the yardstick would be arbitrary
    return parts


def _has_nothing_to_say(study: Study, name: str, found: Findings | None) -> bool:
    """Whether this is `disagreement`, unasked, in a design that shows no spread. The findings give the reason."""
    if name != "disagreement" or study.settings.disagreement or found is None or name not in found.sources:
        return False
    return all(record["upper"] is None for record in found.sources[name].records() if record["quantity"] == SD)


def _run(study: Study, name: str, found: Findings | None) -> Result:
    """What `findings` fitted is not fitted again. AMCEs are of the whole sample, unless their section has `by`."""
    section = getattr(study.settings, name, None)
    reusable = name == "partworths" or (name in ("amce", "disagreement", "moderators") and section is None)
    if reusable and found and name in found.sources:
        return found.sources[name]
    whole_sample = name == "amce" and not (section and "by" in section.model_fields_set)
    return COMMANDS[name].function()(study, **({"by": []} if whole_sample else {}))
