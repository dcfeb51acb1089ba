"""Who discriminates, without a bell curve: camps of respondents who choose alike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import polars as pl

from evenhand.analyses.shared.entry import analysis, record
from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.shared.utility import Utility
from evenhand.analyses.who import camp_tables
from evenhand.analyses.who.camp_tables import BY, CAMP, CRITERIA, MEMBERSHIP
from evenhand.analyses.who.moderators import FAMILY
from evenhand.analyses.who.rivals import Rivals, answers_of, rivals_of
from evenhand.core.errors import DataError, SettingsError, counted, listing
from evenhand.core.method import Variance
from evenhand.core.options.camps import CampsOptions
from evenhand.core.progress import progress
from evenhand.core.result import Result
from evenhand.core.rows import LongTable
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import check_size, gram
from evenhand.numerics.identify import Basis, identify
from evenhand.numerics.latent_class.errors import cluster_classes
from evenhand.numerics.latent_class.likelihood import Choices
from evenhand.numerics.latent_class.search import ClassFit, fit_classes, fit_pooled
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute, varies_within
from evenhand.study.study import Study

MOST_BY_BIC = 8  # if still more camps fit better, tastes are a continuum and not camps
LEAST_RESPONDENTS = 5  # for each camp; fewer cannot show a camp's errors
SELECTED = "The camps were formed to differ, so these tests say where they do, and not that there are camps."


@dataclass(frozen=True)
class CampsDetails:
    classes: int
    loglik: float
    bic: float
    starts: int
    starts_at_best: int
    converged: bool
    seed: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Camps(Result):
    """The fit of `camps`."""

    estimates: list[EstimateRow]
    rivals: Rivals
    fit: ClassFit
    tried: list[ClassFit]
    respondent_traits: list[Attribute]
    clusters: Clusters

    def classes(self) -> Result:
        """Each number of camps that was tried: its BIC, its log-likelihood, and how many starts reached that."""
        table = camp_tables.criteria(self.tried)
        result = self.derive("classes", "Fit of each number of camps", table, variance=(), columns=CRITERIA)
        return replace(result, context=replace(result.context, by=()))

    def differences(self) -> Result:
        """What sets each camp apart: its part-worths less those of the largest camp."""
        if self.fit.classes == 1:
            raise SettingsError("There is one camp, so there are no differences between camps.")
        table = camp_tables.partworth_differences(self.estimates, self.method.confidence)
        title = "Each camp's part-worths less those of camp 1"
        return self.derive("differences", title, table, notes=[SELECTED], columns=FAMILY)

    def respondents(self) -> Result:
        """Each respondent's probability of being in each camp, given their choices."""
        membership = self.fit.mixture.membership
        person, camp = np.indices(membership.T.shape).reshape(2, -1)
        table = pl.DataFrame(
            {"respondent": self.rivals.ids().gather(person), CAMP: pl.Series(camp + 1).cast(pl.String)}
        ).with_columns(
            quantity=pl.lit(MEMBERSHIP.name),
            **dict.fromkeys(("attribute", "level"), pl.lit(None, pl.String)),
            estimate=membership.T.ravel(),
            **dict.fromkeys(("std_error", "lower", "upper"), pl.lit(None, pl.Float64)),
            note=pl.lit(None, pl.String),
            likeliest=membership.argmax(axis=0)[person] == camp,
        )
        title = "Each respondent's probability of being in each camp"
        result = self.derive("respondents", title, LongTable(table), variance=(), figure="distributions")
        return replace(result, context=replace(result.context, by=("respondent", *BY)))

    def traits(self) -> Result:
        """Who is in each camp, and how that differs from the largest camp. ``p_family`` allows for all the tests."""
        if self.fit.classes == 1:
            raise SettingsError("There is one camp, so no trait can predict a respondent's camp.")
        if not self.respondent_traits:
            raise SettingsError("Name the respondents' columns that may predict their camp, as traits.")
        table = camp_tables.trait_table(self.fit, self.respondent_traits, self.clusters, self.method.confidence)
        title = "Respondents' traits in each camp, and their differences from camp 1"
        return self.derive("traits", title, table, columns=FAMILY)


@analysis(CampsOptions)
def camps(study: Study, options: CampsOptions) -> Camps:
    """Camps of respondents who choose alike: a latent-class conditional logit.

    Every respondent belongs to one camp, and each camp has its own part-worths. The number of camps is `classes`, or
    else the first that one more does not beat on BIC; it may be one. Errors are clustered.

    Returns
    -------
    Camps
        Quantities "share" and "partworth" for each ``camp``, largest first. The parts are "classes", "differences",
        "respondents" and, if the study has `traits` or `by` columns that describe respondents, "traits".

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={"tasks": 10, "respondents": 200})
    >>> eh.camps(eh.simulate(plan).study).method["classes"]
    1
    """
    answers = answers_of(study, options, "camps", scaled=True)
    utility, rivals = answers.utility, rivals_of(answers.utility, answers.rows)
    clusters, (traits, pooled_over) = _clusters(rivals), _traits(rivals, options)
    basis = identify(gram(rivals.differences, rivals.weights[rivals.respondent]))
    if not len(basis.kept):
        raise DataError("No attribute varies within a task, so no effect can be estimated.")

    choices = Choices.of(rivals.differences[:, basis.kept], rivals.choice, rivals.respondent, rivals.weights)
    pooled = fit_pooled(choices)
    tried = _search(pooled, options)
    fit = min(tried, key=lambda each: each.bic)
    estimates = camp_tables.estimates(utility, basis, fit, cluster_classes(fit, clusters))

    details = CampsDetails(
        fit.classes, fit.mixture.loglik, fit.bic, fit.starts, fit.starts_at_best, fit.converged, options.seed
    )
    method = record(
        study,
        "camps",
        "Camps",
        "Each camp's share of respondents, and its part-worths in log-odds; positive is favoured",
        variance=(Variance.CR1,),
        figure="camps",
        summary=_summary(fit, options),
        details=details,
    )
    notes = [*_search_notes(fit, tried, options), *answers.notes]
    if pooled_over:
        notes.append(f"The camps are pooled over {listing(pooled_over)}, which varies within respondents.")
    several = fit.classes > 1
    if several:
        notes += _cautions(utility, basis, fit, pooled)
    offered = {"classes": True, "differences": several, "traits": several and bool(traits), "respondents": True}
    context = study.context(BY)
    return Camps(
        content=tabulate(BY, estimates, study.settings.confidence),
        notes=tuple(notes),
        method=method.leaving_out(answers.left_out, len(answers.rows)),
        context=replace(context, labels={**context.labels, CAMP: "Camp"}),
        further={name: getattr(Camps, name) for name, offer in offered.items() if offer},
        printed=("traits",),
        estimates=estimates,
        rivals=rivals,
        fit=fit,
        tried=tried,
        respondent_traits=traits,
        clusters=clusters,
    )


def _search(pooled: ClassFit, options: CampsOptions) -> list[ClassFit]:
    """The fit with the given number of classes; or else those with one, two and so on, until BIC rises."""
    choices = pooled.mixture.choices
    most = max(1, len(choices.weights) // LEAST_RESPONDENTS)
    if options.classes and options.classes > most:
        respondents = counted(len(choices.weights), "respondent")
        raise SettingsError(f"{respondents} cannot show {options.classes} camps. Lower classes to {most} or fewer.")

    def fit(classes: int) -> ClassFit:
        check_size(len(choices.weights), classes * (len(choices.x) + 1))
        with progress(f"Fitting {classes} camps") as report:
            done = count(1)
            return fit_classes(
                pooled, classes, options.starts, options.seed, lambda: report(next(done), options.starts)
            )

    if options.classes:
        return [pooled if options.classes == 1 else fit(options.classes)]
    tried = [pooled]
    for classes in range(2, min(most, MOST_BY_BIC) + 1):
        tried.append(fit(classes))
        if tried[-1].bic >= tried[-2].bic:
            break
    return tried


def _clusters(rivals: Rivals) -> Clusters:
    """The respondents' clusters. A camp is a respondent's for all their tasks, so no cluster may divide one."""
    sample = rivals.sample
    for name, codes in zip(sample.columns.settings.cluster, sample.clusters.ways):
        if varies_within(codes, sample.respondent).any():
            raise SettingsError(f"camps needs clusters of whole respondents, but '{name}' divides some. Remove it.")
    return Clusters.of(*(codes[rivals.people] for codes in sample.clusters.ways))


def _traits(rivals: Rivals, options: CampsOptions) -> tuple[list[Attribute], list[str]]:
    """The traits, with the `by` columns that describe respondents; and the names of the `by` columns that do not."""
    sample = rivals.sample
    person = sample.respondent[rivals.people]
    traits: dict[str, Attribute] = {}
    for trait in sample.traits:
        if isinstance(trait, Factor):
            traits[trait.name] = replace(trait, codes=trait.codes[person])
        else:
            traits[trait.name] = replace(trait, values=trait.values[person], hidden=trait.hidden[person])
    within = [factor.name for factor in sample.cells.factors if varies_within(factor.codes, sample.respondent).any()]
    if within and options.by:
        raise SettingsError(
            f"{listing(within)} varies within respondents, so it cannot predict a camp. Remove it from by."
        )
    for factor in sample.cells.factors:
        if factor.name not in within:
            traits.setdefault(factor.name, replace(factor, codes=factor.codes[rivals.people]))
    return list(traits.values()), within


def _search_notes(fit: ClassFit, tried: list[ClassFit], options: CampsOptions) -> list[str]:
    notes = []
    if not fit.converged:
        notes.append("NOT CONVERGED: the best fit was still rising. Lower classes before you use these numbers.")
    if not options.classes:
        if len(tried) == 1:
            notes.append("There are too few respondents to look for more than one camp.")
        elif fit.classes == 1:
            notes.append("One camp has the lowest BIC. Respondents may still differ by less than these tasks can show.")
        elif fit is tried[-1]:
            notes.append(
                f"BIC was still falling at {fit.classes} camps, the most that were tried, so tastes may be a "
                "continuum. Set classes for a coarser summary, or use tastes."
            )
        else:
            notes.append(f"{fit.classes} camps have the lowest BIC, of 1 to {len(tried)}.")
    if fit.classes > 1:
        advice = " A better one may exist: raise starts." if fit.starts_at_best == 1 else ""
        notes.append(f"{fit.starts_at_best} of {counted(fit.starts, 'start')} reached the best fit.{advice}")
    return notes


def _cautions(utility: Utility, basis: Basis, fit: ClassFit, pooled: ClassFit) -> Iterator[str]:
    """Why several camps may not show that respondents differ in their tastes."""
    if utility.kind == "yes_no":
        yield "Camps may differ only in how readily they say yes. The table 'differences' shows what else does."
    if pooled.bic <= fit.bic:
        yield f"One camp has a lower BIC than these {fit.classes}, so they may be noise. Leave classes unset."
    fitted = {utility.terms[j].attribute for j in basis.kept}
    if unseen := [name for name in utility.sample.randomisation.fixed_within_respondent if name in fitted]:
        yield (
            f"No respondent saw two levels of {listing(unseen)}, so the camps' differences in it rest on the model "
            "alone, and do not show who discriminates."
        )


def _summary(fit: ClassFit, options: CampsOptions) -> str:
    chosen = "set in advance" if options.classes else "chosen by BIC"
    starts = f", from {counted(fit.starts, 'random start')}" if fit.classes > 1 else ""
    return (
        "Camps are the classes of a latent-class conditional logit, in which each respondent makes all their choices "
        f"with the part-worths of one class. The number of classes, {fit.classes}, was {chosen}. The model was fitted "
        f"by maximum likelihood{starts}; errors are clustered, and take the number of classes as known."
    )
