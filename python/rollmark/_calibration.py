from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal

from rollmark import _native
from rollmark._errors import InputError, UsageError

MOST_BINS = 1_000_000


def numbers_in(values: Iterable[Any], name: str) -> list[float]:
    try:
        return [float(value) for value in values]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a list of numbers: {error}.") from None


def calibration_error(
    y_true: Iterable[Any],
    y_prob: Iterable[Any],
    n_bins: int = 5,
    strategy: Literal["uniform", "quantile"] = "uniform",
) -> tuple[float, float, float]:
    """The expected, the average and the largest gap between a bin's probability and its labels.

    The bins are those of scikit-learn's `calibration_curve`. Labels are 0 and 1, or -1 and 1.
    No values give zeros, as in APO's published code.
    """
    labels, probabilities = numbers_in(y_true, "y_true"), numbers_in(y_prob, "y_prob")
    if strategy not in ("uniform", "quantile"):
        raise UsageError(f'strategy is {strategy!r}. Give "uniform" or "quantile".')
    if not isinstance(n_bins, Integral) or not 1 <= int(n_bins) <= MOST_BINS:
        raise UsageError(f"n_bins is {n_bins!r}. Give a whole number from 1 to {MOST_BINS}.")
    if len(labels) != len(probabilities):
        raise InputError(
            f"There are {len(labels)} labels and {len(probabilities)} probabilities. Give the same "
            "number of each."
        )
    if not (set(labels) <= {0, 1} or set(labels) <= {-1, 1}):
        raise InputError("y_true has other labels than 0 and 1. Give 1 for true, and 0 for false.")
    for index, probability in enumerate(probabilities):
        if not 0 <= probability <= 1:
            raise InputError(f"y_prob[{index}] is {probability}. Give probabilities, from 0 to 1.")
    if not labels:
        return 0.0, 0.0, 0.0
    truths = [label == 1 for label in labels]
    return _native.calibration_error(truths, probabilities, int(n_bins), strategy == "quantile")
