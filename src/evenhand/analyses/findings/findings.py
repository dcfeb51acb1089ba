"""What a study shows: the four questions, answered for each attribute within one error budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, cast

from evenhand.analyses.beliefs.beliefs import beliefs
from evenhand.analyses.findings import how_much, screener, tables, trends, where, who, why
from evenhand.analyses.findings.arrangement import arranged
from evenhand.analyses.findings.caveats import caveats
from evenhand.analyses.findings.claims import BEND, Budget, Finding
from evenhand.analyses.findings.declared import hypothesis_findings
from evenhand.analyses.findings.evidence import AS_RECORDED, SHARED_SCOPE, Evidence
from evenhand.analyses.findings.sentences import as_sentences
from evenhand.analyses.findings.words import Design, Words, design_of, words_for
from evenhand.analyses.gaps.gaps import gaps
from evenhand.analyses.partworths.partworths import partworths
from evenhand.analyses.shared.entry import analysis, record
from evenhand.analyses.who.disagreement import disagreement
from evenhand.analyses.who.moderators import moderators
from evenhand.core.column import Column, Form, Role
from evenhand.core.context import Crossed
from evenhand.core.errors import SettingsError, counted
from evenhand.core.method import Method
from evenhand.core.options.report import FindingsOptions
from evenhand.core.result import Result
from evenhand.core.rows import LongTable, long_table
from evenhand.study.columns import Factor
from evenhand.study.study import Study

COLUMNS = (
    Column("question", role=Role.HEADING),
    Column("versus", "Against", Role.KEY, Form.LEVEL),
    Column("verdict"),
    Column("p_family", "p (budget)", Role.TEST, Form.P_VALUE),
    *(Column(name, role=Role.ON_REQUEST) for name in ("claim", "sentence", "opposed", "worth_in")),
    *(
        Column(name, role=Role.ON_REQUEST)
        for name in ("rate", "rate_versus", "largest", "worth", "worth_lower", "worth_upper")
    ),
)
SUMMARY = (
    "For the findings, every pair of an attribute's levels was compared{many}, so that none depends on a reference "
    "level. All claims but declared hypotheses share one error budget of {alpha:.0%}: it was divided among questions "
    "and attributes in advance, and spent within each by the step-down method of Romano and Wolf (2005). Intervals "
    "are for each comparison alone, and the clearest of several gaps tends to be overstated. A gap is called small if "
    "its interval lies within {small} of zero.{bends} A gap is the effect of an attribute only if its levels were "
    "assigned at random, which the data cannot confirm."
)
BENDS = (
    " A numeric attribute was judged by its straight-line trend, and by whether its middle values stood apart from "
    "both its lowest and its highest quarter."
)


@dataclass(frozen=True)
class FindingsDetails:
    """
    Attributes
    ----------
    budget
        The chance of any false claim.
    small
        The size under which a gap is called small.
    unit, in_points, rates_of_rejection
        The unit of the sentences; whether that is percentage points; and whether their rates are shares rejected.
    """

    budget: float
    small: float
    protected: list[str]
    unit: str
    in_points: bool
    rates_of_rejection: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings(Result):
    """The result of `findings`. It prints as its sentences.

    Attributes
    ----------
    sources
        Results that the findings were read from, by name.
    """

    design: Design
    words: Words
    sources: Mapping[str, Result]

    @property
    def rows(self) -> Sequence[Finding]:
        return cast(Sequence[Finding], self.content.rows)

    def text(self) -> str:
        return as_sentences(self)


@analysis(FindingsOptions)
def findings(study: Study, options: FindingsOptions) -> Findings:
    """How much discrimination there is, where it differs, who does it and why, in sentences.

    If nothing matters in a study, the chance that any row is a claim is one less `confidence`. Declared hypotheses
    stand outside that budget. No row depends on a reference level, or on the order of attributes or conditions.

    Returns
    -------
    Findings
        A row for each finding, with its `question`, `verdict` and `sentence`. `claim` is true where the sentence
        asserts that an effect or a difference exists. Estimates are `level` less `versus`, on the scale of `amce`.
        The parts "levels", "conditions" and "screeners" hold the gaps that the figures draw.

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={"effects": {"gender": {"Man": -0.5}}})
    >>> eh.findings(eh.simulate(plan).study, protected="gender").table.select("level", "verdict", "versus").row(0)
    ('Man', 'penalised', 'Woman')
    """
    design = design_of(study)
    study = _in_main_scope(study, design, options)
    evidence = Evidence(study, design, words_for(study, design), options.small)
    if options.small and evidence.words.fare and options.small >= 1:
        raise SettingsError(
            f"small is on the outcome's scale. For {options.small:g} points, give {options.small / 100:g}."
        )
    if not evidence.attributes:
        raise SettingsError("Name the columns that describe a profile, as attributes.")
    names = [each.name for each in evidence.attributes if isinstance(each, Factor)] + _intersections(evidence)
    compared = {name: how_much.gaps_of(evidence, name) for name in names}
    bands = {name: trends.bands_of(evidence, each) for name, each in evidence.numeric.items()}
    may_bend = [name for name, each in bands.items() if each and each.p_value < evidence.alpha]
    families = [how_much.gap_family(evidence, each, may_bend) for each in compared.values()]
    families += [trends.trend_family(evidence, name, each) for name, each in bands.items()]

    names = [each.name for each in evidence.attributes] if evidence.conditions else []
    standings = {name: where.standings_of(evidence, name, compared.get(name)) for name in names}
    families += [where.change_family(evidence, name, own) for name, own in standings.items()]
    families += screener.families(evidence)

    anchors = _anchors(study, compared)
    sources = _sources(evidence, anchors)
    families += who.families(evidence, sources, anchors)
    families += [why.belief_family(evidence, sources["beliefs"])] if "beliefs" in sources else []

    rows = Budget(frozenset(evidence.protected)).spend(families)
    if study.settings.hypotheses:
        sources["partworths"] = fit = partworths(study)
        rows += hypothesis_findings(fit)
    rows += caveats(evidence, rows)
    rows += why.model_caveats(evidence, sources["beliefs"]) if "beliefs" in sources else ()
    rows = arranged(evidence, rows)

    bent = {row.attribute for row in rows if row.quantity == BEND}
    drawn = compared | {name: each.gaps for name, each in bands.items() if each and name in bent}
    further = {"levels": partial(tables.levels_table, evidence, drawn)}
    if any(each.effects for own in standings.values() for each in own):
        further["conditions"] = partial(tables.conditions_table, evidence, standings)
    if screener.has_parts(evidence):
        further["screeners"] = partial(screener.parts_table, evidence, compared)
    return Findings(
        content=_table(rows),
        method=_method(evidence, compared, any(bands.values())),
        notes=(*evidence.whole.notes, *_lost_to_conditions(evidence)),
        context=study.context(()),
        further=further,
        design=design,
        words=evidence.words,
        sources=sources,
    )


def _method(evidence: Evidence, compared: Mapping[str, how_much.Compared], bends: bool) -> Method:
    words, small = evidence.words, evidence.small
    unpaired = any(pair.versus is None for each in compared.values() for pair in each.pairs)
    many = f" (with over {how_much.MOST_PAIRED} levels, each with the average of the others)" if unpaired else ""
    summary = SUMMARY.format(
        alpha=evidence.alpha, small=f"{words.size(small)} {words.unit}", many=many, bends=BENDS if bends else ""
    )
    estimand = "Each row's level less the level that it is set against; positive is favoured"
    if evidence.judged_group:
        estimand += ". Under why, gaps are in the log-odds of low ability"
    details = FindingsDetails(
        round(evidence.alpha, 12), small, evidence.protected, words.unit, bool(words.fare), words.flipped
    )
    own: dict[str, Any] = {"summary": summary, "figure": "findings", "columns": COLUMNS, "details": details}
    return record(evidence.whole, "findings", "Findings", estimand, **own)


def _lost_to_conditions(evidence: Evidence) -> Iterator[str]:
    for column in evidence.conditions:
        if lost := evidence.lost_to(column):
            yield f"Comparisons by '{column}' leave out {counted(lost, 'row')} in which it is blank."


def _in_main_scope(study: Study, design: Design, options: FindingsOptions) -> Study:
    """The study with the clusters and weights of its main analysis, so that every sentence rests on the same ones."""
    settings = study.settings
    main = {Design.SURVEY: settings.amce, Design.VOTES: settings.beliefs}.get(design, settings.gaps)
    keys = (main.model_fields_set if main else set()) & set(SHARED_SCOPE) - options.model_fields_set
    return study.replace(**{key: getattr(main, key) for key in keys})


def _intersections(evidence: Evidence) -> list[str]:
    """The intersection of an audit's protected attributes, if `gaps` forms one."""
    if not evidence.is_audit:
        return []
    return list(dict.fromkeys(row.attribute for row in evidence.audit().rows if isinstance(row.attribute, Crossed)))


def _anchors(study: Study, compared: Mapping[str, how_much.Compared]) -> dict[str, str]:
    """The level that each attribute's others are set against. Only a column of the data can be given a reference."""
    matches = study.sample.randomisation.matches
    return {
        name: each.anchor
        for name, each in compared.items()
        if each.anchor and not isinstance(name, Crossed) and name not in matches
    }


def _sources(evidence: Evidence, anchors: Mapping[str, str]) -> dict[str, Result]:
    """The analyses of who and why, with the `anchors` as their references; and the plain AMCEs, if they were used."""
    study, settings, sources = evidence.anchored(anchors), evidence.study.settings, dict[str, Result]()
    # Voters' candidates were not randomised, and a screener's requests are not people.
    if evidence.design in (Design.SURVEY, Design.AUDIT) and study.sample.attributes:
        sources["disagreement"] = disagreement(study, by=[], attribute=[], **evidence.scope)
        if settings.traits:
            sources["moderators"] = moderators(study, by=[], **evidence.scope)
    if evidence.design is Design.SURVEY and not evidence.confounders:
        sources["amce"] = evidence.amce()
    if settings.gaps and settings.gaps.unit:
        sources["units"] = gaps(study, by=[], **AS_RECORDED, **evidence.scope).part("units")
    if settings.beliefs:
        sources["beliefs"] = beliefs(study, by=[], **evidence.beliefs_options(None), **evidence.scope)
    return sources


def _table(rows: Sequence[Finding]) -> LongTable:
    lines = []
    for row in rows:
        verdict = None if row.verdict is None else row.verdict.value
        words = {"question": row.question.value, "versus": row.versus, "given": None, "verdict": verdict}
        numbers = asdict(row.numbers) if row.numbers else {"p_value": None}
        more = words | {"claim": row.claim, "sentence": row.sentence} | numbers | {"p_family": row.p_family}
        lines.append(replace(row, more=more | row.more))
    return long_table((), lines)
