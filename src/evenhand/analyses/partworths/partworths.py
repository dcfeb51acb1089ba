"""Effects by condition, pooled: the analysis of Adam et al. (2021), for any design."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.analyses.partworths import predictions
from evenhand.analyses.partworths import quantities as q
from evenhand.analyses.partworths.cells import CellData, cell_likelihood, design_effects, usable_parts
from evenhand.analyses.partworths.design import Design, design_of, held_notes, read_account
from evenhand.analyses.partworths.effects import Effects, exchange_units
from evenhand.analyses.partworths.hierarchy import recipes, tree
from evenhand.analyses.partworths.hypotheses import resolve_hypothesis
from evenhand.analyses.partworths.result import COLUMNS, Partworths
from evenhand.analyses.shared.entry import analysis, direction_notes, need_attributes, record
from evenhand.analyses.shared.posterior import sample_posterior
from evenhand.analyses.shared.terms import profile_vector
from evenhand.analyses.shared.utility import Utility, utility_of
from evenhand.core.context import Context
from evenhand.core.errors import SettingsError, counted
from evenhand.core.method import Variance
from evenhand.core.options.partworths import PartworthsOptions
from evenhand.numerics.pooled.likelihoods import PRIOR_SD, Counts
from evenhand.numerics.pooled.sampler import PooledSampler
from evenhand.study.columns import Factor
from evenhand.study.sample import Sample
from evenhand.study.study import Study

CHAINS = 16  # they advance as one array, so many short ones cost less than a few long ones
UNLIKE_RIVALS = 'Levels met unlike rivals, which misleads a model of single rows. Remove likelihood = "rows".'
LIKELIHOODS = {"choice": "conditional logit", "rank": "rank-ordered logit", "yes_no": "row logit", "rating": "linear"}


@dataclass(frozen=True)
class Pilot:
    """What `power` needs of a fit besides its table; see `cells.design_effects`."""

    design_effect: dict[str, dict[str, float]]


@dataclass(frozen=True)
class PartworthsDetails:
    """`exact` says that the rows' own likelihood was sampled, and not the normal one of the cells' estimates."""

    likelihood: str
    exact: bool
    pooling: str
    scale: str
    attributes: list[str]
    profiles: dict[str, dict[str, str]]
    fit_by: list[str]
    pilot: Pilot


@analysis(PartworthsOptions)
def partworths(study: Study, options: PartworthsOptions) -> Partworths:
    """Each level's effect on a profile's utility in each `by` cell, pooled within the first `by` column and overall.

    Each cell is fitted by maximum likelihood. The estimates, with their covariance clustered jointly across cells,
    are the likelihood of a normal hierarchy. ``likelihood="rows", clustered=False`` is the model of Adam et al.
    (2021) instead, sampled from its exact posterior.

    Returns
    -------
    Partworths
        Quantities "partworth" (a cell), "average" (of the cells, by their shares of the sample: the headline),
        "pooled" (a level of the first of several `by` columns), "overall" (the root of the hierarchy) and "spread"
        (how far the effects below those differ). With `interactions`, "interaction" and "average_interaction".

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={"effects": {"gender": {"Man": -0.5}}})
    >>> eh.partworths(eh.simulate(plan).study, position=False).table["prob_positive"][1]
    0.0
    """
    need_attributes(study)
    sample, strong = study.sample, options.pooling == "strong"
    design, utility, notes = _model(sample, options)
    _check(utility, options)
    declared = [resolve_hypothesis(sample, each) for each in study.settings.hypotheses]
    parts = usable_parts(design, equal=options.average == "equal")
    likelihood, cells = cell_likelihood(utility, parts, options)
    nodes, parents = tree([part.label for part in parts], strong)
    sampler = PooledSampler(likelihood, parents, strong, options.chains or CHAINS, np.random.default_rng(options.seed))
    run, table, draws, sampling, warnings = sample_posterior(
        "Sampling",
        sampler,
        list(recipes(utility, cells, nodes)),
        options,
        sample.cells.names,
        study.settings.confidence,
    )
    theta = run.parameters[: len(cells) * len(utility.terms)].reshape(len(cells), -1, *draws.shape[1:])

    details = PartworthsDetails(
        likelihood="fractional logit" if sample.chances else LIKELIHOODS[utility.kind],
        exact=isinstance(likelihood, Counts),
        pooling=options.pooling,
        scale="the rating's units" if utility.kind == "rating" else "log-odds",
        attributes=[attribute.name for attribute in sample.attributes],
        profiles=options.profiles,
        fit_by=options.fit_by,
        pilot=Pilot(design_effects(utility, cells)),
    )
    method = record(
        study,
        "partworths",
        "Part-worths",
        f"Population-average effect of each level against its reference, in {details.scale}; positive is favoured",
        variance=(Variance.JACKKNIFE if options.clustered else Variance.INDEPENDENT,),
        posterior=True,
        sampling=sampling,
        summary=_summary(utility, details, options),
        columns=COLUMNS,
        details=details,
    )
    return Partworths(
        content=table,
        notes=(*warnings, *_separation(cells, len(utility.listed)), *notes, *direction_notes(study), *study.notes),
        method=method.leaving_out(design.left_out),
        context=_with_positions(study.context(sample.cells.names), utility),
        draws=draws,
        further={name: getattr(Partworths, name) for name in _parts(study, utility, len(cells), options)},
        printed=("hypotheses",),
        cell_quantity=q.PARTWORTH,
        fitted=Effects(utility, cells, theta),
        options=options,
        declared=declared,
    )


def _model(sample: Sample, options: PartworthsOptions) -> tuple[Design, Utility, list[str]]:
    """The design, the utility model with the design's controls held fixed, and notes on both."""
    pairs = [(sample.attribute(first), sample.attribute(second)) for first, second in options.interactions]
    crossed = [(a, b) for a, b in pairs if isinstance(a, Factor) and isinstance(b, Factor)]
    by_rows = options.likelihood == "rows"
    scaled = options.clustered or not by_rows  # the paper's model scales nothing
    utility, notes = utility_of(
        sample, by_rows=by_rows, position=options.position, scaled=scaled, interactions=options.interactions
    )
    account = read_account(sample, options, crossed)
    design = design_of(account, options, clustered=options.clustered)
    if by_rows and account.by_logit:
        notes.append(UNLIKE_RIVALS)
    utility, held = design.hold_controls(utility)
    return design, utility, [*design.notes, *notes, *held]


def _check(utility: Utility, options: PartworthsOptions) -> None:
    """Refuse, before the fit, options that only a further table would find to be wrong."""
    sample = utility.sample
    if not sample.cells.factors and (options.pooling == "strong" or options.average == "equal"):
        key = 'pooling = "strong"' if options.pooling == "strong" else 'average = "equal"'
        raise SettingsError(f"{key} pools conditions, and there are none. Name them as by, or remove it.")
    for profile in options.profiles.values():
        profile_vector(sample, utility.terms, profile)
    for name in options.fit_by:
        predictions.grouping(sample, name)
    exchange_units(sample, options.exchange)


def _parts(study: Study, utility: Utility, cells: int, options: PartworthsOptions) -> list[str]:
    sample = study.sample
    gaps = {each.name for each in sample.protected or sample.attributes}
    crossed = [sample.attribute(name) for pair in options.interactions for name in pair]
    offered = {
        "hypotheses": study.settings.hypotheses,
        "hypothesis_cells": study.settings.hypotheses and sample.cells.factors,
        "odds_ratios": utility.kind != "rating",
        "differences": cells > 1,
        "centred": sample.factors,
        "conditional": any(isinstance(each, Factor) for each in crossed),
        "exchange_rates": any(gaps - {unit.name} for unit in exchange_units(sample, options.exchange)),
        **dict.fromkeys(["importance", "chances", "fit", "worst_predicted", "diagnostics"], True),
        "maximum_likelihood": options.clustered,
    }
    return [name for name, applies in offered.items() if applies]


def _separation(cells: Sequence[CellData], listed: int) -> Iterator[str]:
    if count := sum(not cell.reasons[j] for cell in cells for j in np.flatnonzero(cell.separated[:listed])):
        yield f"Separation (a level that always wins or always loses) affects {counted(count, 'effect')}; see note."


def _with_positions(context: Context, utility: Utility) -> Context:
    """Display names for the position terms, unless the study gives its own."""
    if not utility.positions or not utility.positions.against:
        return context
    name, first = utility.positions.terms[0].attribute, str(utility.positions.terms[0].level)
    label, levels = f"Position (against {utility.positions.against})", {}
    if utility.positions.of_two:
        label, levels = "Position", {first: "Shown first"}
    return replace(context, labels={name: label, **context.labels}, level_labels={name: levels, **context.level_labels})


def _summary(utility: Utility, details: PartworthsDetails, options: PartworthsOptions) -> str:
    sample, by = utility.sample, utility.sample.cells.names
    model = f"Part-worths come from a {details.likelihood} model"
    if by:
        model += f", fitted separately by {' and '.join(by)}"
    if details.exact:
        sentences = [f"{model}, sampled from its exact posterior."]
    else:
        sentences = [f"{model}, whose estimates and their joint covariance form a normal likelihood."]
    sentences += held_notes(utility.terms[len(utility.listed) :])
    if sample.tied:
        rule = "follow Efron (1977)" if sample.kind == "rank" else "share the choice equally"
        sentences.append(f"Profiles that tie {rule}.")
    if by:
        priors = "half-Cauchy(0.5) scales" if options.pooling == "strong" else "Gamma(1, 1) precisions"
        first = f"within {by[0]} and then " if len(by) > 1 else ""
        weights = "equally" if options.average == "equal" else "by their shares of the sample"
        sentences.append(
            f"Effects are pooled {first}overall, with {priors} (Adam et al. 2021), and the average weights the cells "
            f"{weights}."
        )
    return " ".join([*sentences, f"The top-level prior is normal with standard deviation {PRIOR_SD}."])
