"""Who discriminates: a hierarchical multinomial logit with a coefficient vector for each respondent."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from evenhand.analyses.shared.entry import analysis, record
from evenhand.analyses.shared.posterior import Drawn, Posterior, sample_posterior
from evenhand.analyses.shared.terms import INTERCEPT, profile_vector
from evenhand.analyses.who import taste_predictions, taste_table
from evenhand.analyses.who import taste_quantities as q
from evenhand.analyses.who.rivals import answers_of
from evenhand.analyses.who.taste_design import CHAINS, TasteDesign, comparisons, taste_design
from evenhand.core.context import Condition
from evenhand.core.errors import SettingsError, counted, listing
from evenhand.core.method import Variance
from evenhand.core.options.tastes import TastesOptions
from evenhand.core.result import Result
from evenhand.core.rows import LongTable, Row
from evenhand.numerics.mixed_logit.normality import normality_p_values
from evenhand.numerics.mixed_logit.sampler import TasteSampler
from evenhand.numerics.multiplicity import holm
from evenhand.study.study import Study

NORMALITY_LEVEL = 0.05  # the chance that any share is withheld although every taste is normal


@dataclass(frozen=True)
class TastesDetails:
    prior: str
    size: float | None
    attributes: list[str]
    random: list[str]  # those that vary between respondents
    p_normal: list[float]  # of each coefficient that varies, adjusted for their number


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tastes(Posterior):
    """The posterior of `tastes`.

    Attributes
    ----------
    respondent_draws
        If asked for: shape (chains, draws, respondents, varying terms), in the order of `respondents`.
    """

    design: TasteDesign
    options: TastesOptions
    parameters: np.ndarray
    people: np.ndarray  # (5, respondents, varying terms): mean, sd, chance of being positive, lower, upper
    respondent_draws: np.ndarray | None

    def respondents(self) -> Result:
        """Each respondent's posterior mean, standard deviation and interval for each taste that varies."""
        terms, count = self.design.varying, self.people.shape[1]
        ids = self.design.rivals.ids().gather(np.arange(count).repeat(len(terms)))
        term = np.tile(np.arange(len(terms)), count)
        mean, sd, positive, lower, upper = self.people.reshape(5, -1)
        table = pl.DataFrame(
            {
                "respondent": ids,
                "quantity": pl.repeat("taste", len(term), eager=True),
                "attribute": pl.Series([each.attribute for each in terms]).gather(term),
                "level": pl.Series([each.level for each in terms], dtype=pl.String).gather(term),
                **{"estimate": mean, "std_error": sd, "lower": lower, "upper": upper},
                "note": pl.repeat(None, len(term), dtype=pl.String, eager=True),
                "prob_positive": positive,
            }
        )
        result = self.derive(
            "respondents",
            "Each respondent's posterior mean taste",
            LongTable(table),
            posterior=True,
            centre="mean",
            figure="distributions",
        )
        return replace(result, context=replace(result.context, by=("respondent",)))

    def correlations(self) -> Result:
        """The correlation of each pair of tastes between respondents, net of covariates."""
        terms, covariance = self.design.varying, self.design.covariance(self.parameters)
        drawn: list[Drawn] = []
        for i, j in combinations(range(len(terms)), 2):
            other = Condition(terms[j].attribute, terms[j].level)
            row = Row(q.CORRELATION, terms[i].attribute, terms[i].level, more={"given": other})
            drawn.append((row, covariance[i, j] / np.sqrt(covariance[i, i] * covariance[j, j])))
        return self.summary("correlations", "Correlations between tastes", drawn)

    def shares(self, **profiles: dict[str, Any]) -> Result:
        """The share of respondents who would pick each named profile from among them all (default: `profiles`)."""
        named = TastesOptions.parse({"profiles": profiles}).profiles or self.options.profiles
        drawn = taste_predictions.choice_shares(self.design, self.parameters, named, self.options.seed)
        return self.summary("shares", "Choice shares of named profiles", drawn, signed=False)

    def holdout(self) -> Result:
        """Refit without each respondent's last `holdout` tasks, and predict them, beside the pooled logit."""
        table = taste_predictions.held_out(self.design, self.options, self.context.by, self.method.confidence)
        return self.derive(
            "holdout", "Accuracy on held-out tasks, against the pooled model", table, variance=(Variance.CR1,)
        )


@analysis(TastesOptions)
def tastes(study: Study, options: TastesOptions) -> Tastes:
    """How tastes differ between respondents.

    Each respondent's coefficients are normal, with a full covariance and a mean that `by` and `covariates` shift.
    The default prior has half-t spreads (Huang and Wand 2013) on standardised attributes. Unless `random` names
    them, only as many attributes vary as the tasks can inform, the `protected` ones first.

    Returns
    -------
    Tastes
        Quantities "mean" (overall, and in each `by` cell), "sd" (net of covariates), "share_positive",
        "share_negative", "shift" and, with `size`, "share_above" and "share_below". The shares are withheld for a
        taste that the data show not to be normal.

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={"taste_sd": 2, "tasks": 20, "respondents": 200})
    >>> eh.tastes(eh.simulate(plan).study).table.filter(quantity="sd")["lower"][0] > 1
    True
    """
    answers = answers_of(study, options, "tastes", scaled=options.prior == "half-t")
    _check_clusters(study)
    sample, by, confidence = study.sample, study.sample.cells.names, study.settings.confidence
    utility = answers.utility
    for profile in options.profiles.values():
        profile_vector(sample, utility.terms, profile)
    design = taste_design(utility, answers.rows, options)
    rivals = design.rivals

    sampler = TasteSampler(design.model(rivals), options.chains or CHAINS, options.seed, options.respondent_draws)
    recipes = list(taste_table.recipes(design, options.size))
    run, table, draws, sampling, warnings = sample_posterior(
        "Sampling tastes", sampler, recipes, options, by, confidence
    )
    units, kept = utility.units[design.random], sampler.respondent_draws()
    kept *= units.astype(np.float32)

    covariates = design.shifter_values(rivals.people)[:, design.own]
    p_normal = holm(normality_p_values(kept.reshape(-1, *kept.shape[2:]), covariates, rivals.weights))
    rejected = [term for term, p in zip(design.varying, p_normal) if p < NORMALITY_LEVEL]
    not_normal = [term for term in rejected if term.attribute != INTERCEPT]
    table, draws = taste_table.without_shares(table, draws, not_normal)
    table, vague = taste_table.flag_vague_spreads(table, units)

    attributes = [attribute.name for attribute in sample.attributes]
    random = [name for name in attributes if any(term.attribute == name for term in design.varying)]
    details = TastesDetails(options.prior, options.size, attributes, random, p_normal.tolist())
    notes = _what_varies(design, options, random)
    notes += _notes([term.attribute for term in not_normal], vague)
    estimand = "Mean and spread between respondents of each level's effect, in log-odds; positive is favoured"
    if alike := list(dict.fromkeys(design.shifters[p].attribute for p in design.own[1:])):
        estimand += f". The spread is that among respondents of the same {listing(alike)}"
    method = record(
        study,
        "tastes",
        "Tastes",
        estimand,
        variance=(Variance.HIERARCHICAL,),
        posterior=True,
        sampling=sampling,
        figure="spreads",
        summary=_summary(details, weighted=sample.weights is not None),
        details=details,
    )
    offered = {
        "differences": len(sample.cells.labels) > 1,
        "correlations": len(units) > 1,
        "shares": bool(options.profiles),
        "respondents": True,
        "holdout": len(sample.sizes) > len(rivals.people),
        "diagnostics": True,
    }
    return Tastes(
        content=table,
        notes=(*warnings, *answers.notes, *notes),
        method=method.leaving_out(answers.left_out, len(answers.rows)),
        context=study.context(by),
        draws=draws,
        further={name: getattr(Tastes, name) for name, offer in offered.items() if offer},
        printed=("shares",),
        cell_quantity=q.MEAN,
        design=design,
        options=options,
        parameters=run.parameters,
        people=_people(sampler.respondent_moments(), kept, units, confidence),
        respondent_draws=kept if options.respondent_draws else None,
    )


def _check_clusters(study: Study) -> None:
    clusters = {study.columns.name(name) for name in study.settings.cluster}
    if clusters - {study.columns.name(str(study.settings.respondent))}:
        raise SettingsError("tastes treats respondents as independent. Set cluster = [] for it.")


def _people(moments: np.ndarray, draws: np.ndarray, units: np.ndarray, confidence: float) -> np.ndarray:
    """`Tastes.people`, from the sampler's moments and from `draws` that are already in the attributes' units."""
    tails = [(1 - confidence) / 2, (1 + confidence) / 2]
    bounds = [np.quantile(draws[..., k], tails, axis=(0, 1), method="weibull") for k in range(len(units))]
    return np.concatenate([moments[:2] * units, moments[2:], np.stack(bounds, axis=-1)])


def _what_varies(design: TasteDesign, options: TastesOptions, random: list[str]) -> list[str]:
    """Why, by default, everyone has the same taste for some attributes that have an effect."""
    if options.random is not None:
        return []
    sample, notes = design.utility.sample, []
    fitted = {term.attribute for term, known in zip(design.utility.terms, design.known[:, 0]) if known}
    fixed = [each.name for each in sample.attributes if each.name in fitted and each.name not in random]
    between = [name for name in fixed if name in sample.randomisation.fixed_within_respondent]
    if uninformed := [name for name in fixed if name not in between]:
        notes.append(
            f"Tastes vary for {listing(random) if random else 'the constant'} only: the typical respondent made "
            f"{counted(comparisons(sample), 'comparison')}, too few to inform more. Everyone is given the same "
            f"taste for {listing(uninformed)}. To choose otherwise, set random."
        )
    if between:
        notes.append(f"No respondent saw two levels of {listing(between)}, so nothing shows how tastes for it differ.")
    return notes


def _notes(not_normal: list[str], vague: list[str]) -> list[str]:
    notes = []
    if not_normal:
        notes.append(
            f"Tastes for {listing(list(dict.fromkeys(not_normal)))} are not normal across respondents, so the shares "
            "who favour and who penalise are withheld, and the mean and spread are those of the nearest normal. "
            "camps and disagreement assume no bell curve."
        )
    if vague:
        notes.append(
            f"Respondents answered too few tasks to learn the spread of {listing(vague)}; its interval is wide."
        )
    return notes


def _summary(details: TastesDetails, weighted: bool) -> str:
    prior = "Huang and Wand's (2013) half-t prior" if details.prior == "half-t" else "an inverse-Wishart prior"
    varying = f"coefficients for {', '.join(details.random)}" if details.random else "constants"
    sentences = [
        f"Tastes follow a hierarchical multinomial logit, in which respondents' {varying} are multivariate normal, "
        f"with {prior} on their covariance.",
        "Estimates are posterior medians from Markov chain Monte Carlo.",
        "The share of respondents who favour a level is given only where a score test does not reject normality.",
    ]
    if weighted:
        sentences.append("Weights enter as a pseudo-likelihood, scaled to Kish's effective number of respondents.")
    return " ".join(sentences)
