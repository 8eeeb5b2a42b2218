"""What Thomas et al. (2017) report, and whether a repeat of their study finds the same."""

import numpy as np
from numpy.typing import ArrayLike

from brachia.report import Claim
from brachia.workflow.summary import Summary

_LEARNED = 0.9  # of the error of predicting the mean; a network above this has learned nothing


def claims(summary: Summary) -> list[Claim]:
    published = summary["readings"]["published"]
    before, after = _size(published["untrained_rmse"]), _size(published["training_rmse"])
    mean, validation = _size(published["mean_rmse"]), _size(published["validation_rmse"])
    longer = _size(summary["readings"]["100_epochs"]["training_rmse"])
    theirs = ", ".join(f"{error:.2f}" for error in summary["paper"]["training_error"])
    is_validated = published["validation_samples"] > 0
    return [
        Claim(
            "Training lowers the network's error",
            after < _LEARNED * before,
            f"The normalised RMS error goes from {before:.3f} to {after:.3f} in 20 epochs.",
        ),
        Claim(
            "The network approximates the simulation",
            after < _LEARNED * mean,
            f"As published, its training error is {after / mean:.0%} of that of predicting the "
            f"mean. After 100 epochs it is {longer / mean:.0%}.",
        ),
        _robustness(summary),
        Claim(
            "The validation error is zero",
            validation == 0 if is_validated else None,
            (f"Ours is {validation:.3f} RMS. " if is_validated else "We have too few samples. ")
            + "The paper's 5% of 15 samples rounds down to none, which gives exactly zero.",
        ),
        Claim(
            f"The training errors are {theirs}",
            None,
            "The paper gives neither its recordings nor the way its errors were summed.",
        ),
    ]


def _robustness(summary: Summary) -> Claim:
    statement, rmse = "The method is robust", summary["held_out_rmse"]
    if not (rmse and (mean := _size(rmse["mean"][1:]))):
        return Claim(statement, None, "There is nothing to hold out, or no excitation varies.")
    paper, tuned, informed = (_size(rmse[n][1:]) / mean for n in ("paper", "tuned", "informed"))
    return Claim(
        statement,
        paper < _LEARNED,
        f"On held-out {summary['held_out_unit']}s, its error in excitation is {paper:.0%} of that "
        f"of predicting the mean. A tuned network's is {tuned:.0%}, and {informed:.0%} when it is "
        "also given the arm's other angles, speeds, accelerations and mass.",
    )


def _size(errors: ArrayLike) -> float:
    """The RMS over the outputs."""
    return float(np.sqrt(np.mean(np.array(errors, float) ** 2)))
