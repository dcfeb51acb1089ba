"""What a report says of the data, the design and the methods."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.analyses.findings.findings import Findings
from evenhand.analyses.findings.words import Design
from evenhand.analyses.marginal.checks import ChecksDetails
from evenhand.analyses.marginal.facts import Fact, FactKind
from evenhand.core.errors import counted
from evenhand.core.method import Method
from evenhand.core.result import SIMULATED
from evenhand.present.report.outline import Block, Folded, Paragraph, Point, Points, Section
from evenhand.present.wording import footnote
from evenhand.study.study import Study
from evenhand.workflows.supporting import Supporting

KINDS = {"choice": "forced choices", "yes_no": "yes/no answers", "rank": "rankings"}
MOST_RESTRICTIONS = 5  # more would bury the rest of the section, and are folded away
APPLIED_TO = ("vacancy", "run", "request", "matched set")  # what is sent applications; others are sent profiles


def facts_of(study: Study, found: Findings | None) -> list[str]:
    """The size and kind of the study, in a few phrases."""
    if found is None:
        return [counted(len(study.columns), "row")]
    words, counts, experiment = found.words, found.method.counts, found.method.experiment
    assert counts and experiment
    rows, judges, tasks = counts.rows, experiment.respondents, experiment.tasks
    applications = found.design is not Design.SURVEY and words.judge in APPLIED_TO
    facts = [counted(rows, "application" if applications else "profile")]
    if judges < tasks < rows:
        facts.append(counted(tasks, "task"))
    if judges < rows or found.design is Design.SURVEY:
        facts.append(f"{judges:,} {words.judges}")
    return [*facts, _kind(study, found.design)]


def warnings_of(study: Study, supporting: Sequence[Supporting]) -> list[str]:
    warnings = ["These data are simulated. They describe no real people."] if study.settings.simulated else []
    for each in supporting:
        if each.result and (sampling := each.result.method.sampling) and not sampling.converged:
            warnings.append(
                f"The sampler did not converge for “{each.result.method.title}”. Do not use those numbers yet."
            )
    return warnings


def data_section(study: Study, found: Findings | None, supporting: Sequence[Supporting]) -> Section:
    """How the data were read, what was left out, how the profiles were drawn, and which checks failed."""
    if found is None:
        return Section("Data", [Points([Point(note) for note in study.columns.reading.notes])], "data")
    settings = study.settings
    sentences = [f"The outcome is '{settings.outcome}', read as {_kind(study, found.design)}."]
    sentences += [note for note in found.notes if note != SIMULATED]
    if not study.ledger:
        sentences.append("Nothing was left out.")
    if settings.weights:
        sentences.append(f"Estimates are weighted by '{settings.weights}'.")
    facts: list[Fact] = []
    for each in supporting:
        if each.result is None:
            sentences += each.missing
        elif isinstance(details := each.result.method.details, ChecksDetails):
            facts += details.facts
    restrictions = [fact for fact in facts if fact.kind is FactKind.RESTRICTION]
    folded = restrictions if len(restrictions) > MOST_RESTRICTIONS else []
    shown = [fact for fact in facts if fact.kind is not FactKind.FRESH_DRAWS and fact not in folded]
    sentences += [found.words.fit(fact.sentence) for fact in shown]
    blocks: list[Block] = [Points([Point(text) for text in dict.fromkeys(sentences)])]
    if folded:
        title = f"{len(folded)} combinations of levels never occur"
        blocks.append(Folded(title, [Points([Point(fact.sentence) for fact in folded])]))
    return Section("Data and design", blocks, "data")


def methods_section(found: Findings | None, supporting: Sequence[Supporting]) -> Section:
    """A paragraph for each analysis that was run, from its own record."""
    reword = found.words.fit if found else str
    results = [found, *(each.result for each in supporting)]
    blocks: list[Block] = [
        Paragraph(reword(_paragraph(result.method))) for result in results if result and result.method.summary
    ]
    return Section("Methods", blocks, "methods")


def _kind(study: Study, design: Design) -> str:
    sample = study.sample
    if sample.kind == "rating" and sample.chances:
        return "stated chances"
    if sample.kind == "rating":
        low, high = (round(end, 2) for end in (sample.marked.min(), sample.marked.max()))
        scale = f"from {low:,g} to {high:,g}"
        return f"{'ratings' if design is Design.SURVEY else 'scores'} {scale}"
    return "votes" if design is Design.VOTES and sample.kind == "choice" else KINDS[sample.kind]


def _paragraph(method: Method) -> str:
    sentences = [method.summary, footnote(replace(method, estimand=method.title, simulated=False), counts=False)]
    if sampling := method.sampling:
        sentences.append(
            f"{'The run converged' if sampling.converged else 'THE RUN DID NOT CONVERGE'}: with {sampling.chains} "
            f"chains of {sampling.draws:,} draws and seed {sampling.seed}, the largest R-hat is "
            f"{sampling.max_rhat:.3f} and the least bulk effective sample size {sampling.min_ess:,.0f}."
        )
    return " ".join(filter(None, sentences))
