"""What a fit of `tastes` predicts: choice shares of named profiles, and held-out tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtri, softmax

from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.shared.posterior import Drawn, thinned
from evenhand.analyses.shared.terms import INTERCEPT, profile_vector
from evenhand.analyses.who import taste_quantities as q
from evenhand.analyses.who.rivals import Rivals, rivals_of
from evenhand.analyses.who.taste_design import CHAINS, TasteDesign, taste_design
from evenhand.core.errors import SettingsError
from evenhand.core.method import Variance
from evenhand.core.options.tastes import TastesOptions
from evenhand.core.progress import progress
from evenhand.core.rows import LongTable, Row
from evenhand.numerics.choices import LEAST_LOG_ODDS
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.grouping import first_rows, renumber
from evenhand.numerics.identify import identify
from evenhand.numerics.least_squares import group_means
from evenhand.numerics.mcmc.sampling import run
from evenhand.numerics.mixed_logit.sampler import TasteSampler
from evenhand.numerics.newton import fit_logit

POPULATION = 2000  # simulated respondents, over whom a choice share is averaged
SHARE_DRAWS = 500  # enough for an interval's ends to about a tenth of a posterior standard deviation
HOLDOUT_DRAWS = 300  # of each chain; only mean predictions are needed
SAME_CHANCE = 1e-9  # profiles whose chances differ by less are alike but for rounding
LEAST_CHANCE = 1e-12  # one minus the rivals' chances is rounding error below this


def choice_shares(
    design: TasteDesign, parameters: np.ndarray, profiles: Mapping[str, Mapping[str, str]], seed: int
) -> list[Drawn]:
    """Average each draw's choice probabilities over a simulated population. With yes/no answers, the share of yes."""
    utility = design.utility
    sample, alone = utility.sample, utility.kind == "yes_no"
    if len(profiles) < (1 if alone else 2):
        raise SettingsError('Name the profiles to choose among, as profiles = { a = { gender = "Man" }, b = {} }.')
    x = np.array([profile_vector(sample, utility.terms, profile) for profile in profiles.values()])
    x[:, [term.attribute == INTERCEPT for term in utility.terms]] = 1
    if not design.known[(x != (0 if alone else x[0])).any(axis=0), 0].all():
        raise SettingsError("These profiles differ in a level whose effect cannot be estimated.")
    rng, draws = np.random.default_rng(seed), thinned(parameters, SHARE_DRAWS)
    grid = ndtri((np.arange(POPULATION) + 0.5) / POPULATION)
    normal = rng.permuted(np.tile(grid, (len(design.random), 1)), axis=1)
    people = design.population(POPULATION).T
    shares = []
    for means, covariance in zip(np.moveaxis(design.means(draws), -1, 0), np.moveaxis(design.covariance(draws), -1, 0)):
        eta = x @ means @ people + x[:, design.random] @ np.linalg.cholesky(covariance) @ normal
        shares.append((expit(eta) if alone else softmax(eta, axis=0)).mean(axis=1))
    return [
        (Row(q.SHARE, more={"profile_name": name}), each[None]) for name, each in zip(profiles, np.transpose(shares))
    ]


def held_out(design: TasteDesign, options: TastesOptions, by: Sequence[str], confidence: float) -> LongTable:
    """Hit rate and log score on each respondent's last tasks, with errors clustered by respondent.

    Both models have the attributes alone: the effect of being the last task cannot be learnt from the others.
    """
    utility, rows = replace(design.utility, terms=design.utility.listed, held=0), design.rows
    sample, design = utility.sample, taste_design(utility, rows, options)
    task, respondent = renumber(sample.task[rows])[1], renumber(sample.respondent[rows])[1]
    first = task[first_rows(respondent)]
    count = np.diff(first, append=task[-1] + 1)[respondent]
    out = (task - first[respondent] >= count - options.holdout) & (count > options.holdout)
    if not out.any():
        raise SettingsError(f"No respondent has more than {options.holdout} tasks. Lower holdout.")
    train, test = rivals_of(utility, rows[~out]), rivals_of(utility, rows[out])

    model = utility.model(rows[~out])[0]
    columns = identify(model.spread()).kept
    personal = _scores(test, _personal_chances(design, options, train, test))
    pooled = _scores(test, _chances(test, test.differences[:, columns] @ fit_logit(model.select(columns)).beta))

    starts = first_rows(test.choice)
    clusters, weights = Clusters.of(test.respondent[starts]), sample.weights_at(test.source[starts])
    entries = []
    for quantity, ours, theirs in zip((q.HIT_RATE, q.LOG_SCORE), personal, pooled):
        compared = (("tastes", ours, None), ("pooled", theirs, None), ("tastes minus pooled", ours - theirs, 0.0))
        for name, values, null in compared:
            mean = group_means(np.zeros(len(starts), np.intp), 1, values, weights, clusters, Variance.CR1)[0]
            entries.append(EstimateRow(quantity, more={"model": name, "n": len(starts)}, estimate=mean, null=null))
    return tabulate(by, entries, confidence)


def _personal_chances(design: TasteDesign, options: TastesOptions, train: Rivals, test: Rivals) -> np.ndarray:
    """The chance of each rival in `test`, averaged over its respondent's tastes as fitted to `train`."""
    sampler = TasteSampler(design.model(train), options.chains or CHAINS, options.seed, False)
    with progress("Refitting without the held-out tasks") as report:
        parameters = run(sampler, lambda draws: draws[:1], HOLDOUT_DRAWS, HOLDOUT_DRAWS, report).parameters
    means = design.means(parameters.mean(axis=(1, 2)))
    common = design.common_columns(test) @ np.array([means[pair] for pair in design.common])
    respondent = design.utility.sample.respondent
    who = np.searchsorted(respondent[train.people], respondent[test.source])
    own, draws = test.differences[:, design.random], np.concatenate(sampler.respondent_draws())
    total = np.zeros(len(who))
    for draw in draws:
        total += _chances(test, common + (own * draw[who]).sum(axis=1))
    return total / len(draws)


def _chances(rivals: Rivals, eta: np.ndarray) -> np.ndarray:
    """Of each rival; the profile chosen has the rest."""
    odds = np.exp(np.minimum(eta, -LEAST_LOG_ODDS))
    return odds / (1 + np.bincount(rivals.choice, odds))[rivals.choice]


def _scores(rivals: Rivals, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each choice's hit, which profiles with equal chances share, and its log score."""
    chosen = np.maximum(1 - np.bincount(rivals.choice, chances), LEAST_CHANCE)
    lead = chances - chosen[rivals.choice]
    beaten = np.bincount(rivals.choice, lead > SAME_CHANCE)
    equals = np.bincount(rivals.choice, np.abs(lead) <= SAME_CHANCE)
    return (beaten == 0) / (1 + equals), np.log(chosen)
