"""The likelihood of a finite mixture of conditional logits (Kamakura and Russell 1989).

Respondent i belongs to class c with probability share_c = softmax(logits)_c, and makes all their choices with that
class's coefficients. With l_ic the log-likelihood of those choices and a_i the respondent's weight,

    loglik = sum_i a_i log sum_c share_c exp(l_ic),    membership h_ic = share_c exp(l_ic) / sum_d share_d exp(l_id).

`parameters` have shape (classes, K + 1): each class's coefficients, and then its logit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.numerics.choices import LEAST_LOG_ODDS
from evenhand.numerics.design import gram
from evenhand.numerics.grouping import first_rows, group_sums


@dataclass(frozen=True)
class Choices:
    """Each rival's attributes less those of the profile chosen.

    Choices are sorted from most rivals to fewest, and rivals by their turn within a choice. So the rivals of one turn
    belong to the first so many choices, and a sum within choices takes one slice for each turn.
    """

    x: np.ndarray  # (K, rivals)
    turns: list[slice]
    choice: np.ndarray  # each rival's
    respondent: np.ndarray  # each choice's
    weights: np.ndarray  # each respondent's

    @classmethod
    def of(cls, differences: np.ndarray, choice: np.ndarray, respondent: np.ndarray, weights: np.ndarray) -> "Choices":
        """From a row for each rival, sorted by `choice`."""
        first, by_size = first_rows(choice), np.argsort(-np.bincount(choice), kind="stable")
        turn, renumbered = np.arange(len(choice)) - first[choice], np.argsort(by_size)[choice]
        order, ends = np.lexsort((renumbered, turn)), np.cumsum(np.bincount(turn)).tolist()
        turns = [slice(start, stop) for start, stop in zip([0, *ends], ends)]
        x = np.ascontiguousarray(differences[order].T)
        return cls(x, turns, renumbered[order], respondent[first[by_size]], weights)


class Mixture:
    """The likelihood at one point."""

    def __init__(self, choices: Choices, parameters: np.ndarray) -> None:
        self.choices, self.parameters = choices, parameters
        self.odds = parameters[:, :-1] @ choices.x  # of each rival against the profile chosen: (classes, rivals)
        np.exp(np.minimum(self.odds, -LEAST_LOG_ODDS, out=self.odds), out=self.odds)
        self.totals = np.ones((len(parameters), len(choices.respondent)))  # the inverse of the choice's chance
        for turn in choices.turns:
            self.totals[:, : turn.stop - turn.start] += self.odds[:, turn]
        log_shares = parameters[:, -1] - np.logaddexp.reduce(parameters[:, -1])
        own = np.array([-np.bincount(choices.respondent, np.log(totals)) for totals in self.totals])
        joint = log_shares[:, None] + own
        highest = joint.max(axis=0)
        scaled = np.exp(joint - highest)
        self.shares = np.exp(log_shares)
        self.membership = scaled / scaled.sum(axis=0)  # (classes, respondents)
        self.loglik = float(choices.weights @ (highest + np.log(scaled.sum(axis=0))))

    def gradient(self) -> np.ndarray:
        """That of the classes' conditional logits, with each respondent weighted by a_i h_ic."""
        choices, weighted = self.choices, self.membership * self.choices.weights
        per_odds, chances = weighted.take(choices.respondent, axis=1) / self.totals, np.empty_like(self.odds)
        for turn in choices.turns:
            np.multiply(self.odds[:, turn], per_odds[:, : turn.stop - turn.start], out=chances[:, turn])
        in_logits = weighted.sum(axis=1) - self.shares * choices.weights.sum()
        return np.column_stack([-(choices.x @ chances.T).T, in_logits])

    @cached_property
    def class_scores(self) -> np.ndarray:
        """g_ic, the gradient of l_ic + logit_c in class c's parameters: shape (respondents, classes, K + 1)."""
        choices = self.choices
        owner, count = choices.respondent[choices.choice], len(choices.weights)
        scores = np.ones((count, *self.parameters.shape))
        for c, chances in enumerate(self._chances):
            scores[:, c, :-1] = -group_sums(choices.x.T, chances, owner, count).T
        return scores

    def scores(self) -> np.ndarray:
        """Each respondent's unweighted score: shape (respondents, parameters)."""
        scores = self.membership.T[:, :, None] * self.class_scores
        scores[:, :, -1] -= self.shares
        return scores.reshape(len(scores), -1)

    def information(self) -> np.ndarray:
        """The observed information: what it would be with the classes known, less what is missing (Louis 1982).

        What is missing is the covariance, over a respondent's possible classes, of their score given the class.
        """
        choices, (classes, width) = self.choices, self.parameters.shape
        expected = (self.membership.T[:, :, None] * self.class_scores).reshape(len(choices.weights), -1)
        information = gram(expected, choices.weights).reshape(classes, width, classes, width)
        for c, chances in enumerate(self._chances):
            weights = choices.weights * self.membership[c]
            by_choice = weights[choices.respondent]
            mean = group_sums(choices.x.T, chances, choices.choice, len(by_choice)).T
            known = gram(choices.x.T, by_choice[choices.choice] * chances) - gram(mean, by_choice)
            information[c, :-1, c, :-1] += known
            information[c, :, c, :] -= gram(self.class_scores[:, c], weights)
        information[:, -1, :, -1] += choices.weights.sum() * (np.diag(self.shares) - np.outer(self.shares, self.shares))
        return information.reshape(classes * width, -1)

    @cached_property
    def _chances(self) -> np.ndarray:
        return self.odds / self.totals[:, self.choices.choice]
