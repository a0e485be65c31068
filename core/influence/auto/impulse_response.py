"""An edge's dead time, curve and steadiness, from a Hammerstein model: one static curve, then consecutive lags."""

from dataclasses import dataclass

import numpy as np

from lagscope.arrays import Floats, Ints
from lagscope.regression.basis import FEATURE_COUNT
from lagscope.regression.design import Factor
from lagscope.regression.least_squares import compute_schur_complement, solve_normal_equations
from lagscope.regression.narx import NarxModel

CURVE_POINT_COUNT = 25
STEADINESS_PART_COUNT = 5
MIN_INTERACTION_RATIO = 4
"""An edge is a joint effect if its interactions explain this multiple of what its additive terms explain."""
LAG_MARGIN = 3
"""Dead times this many lags either side of the selected terms are also tried."""
NOISE_FRACTIONS = np.array([0, 0.5, 0.7, 0.85])
"""Sensor noise variances tried for the source, as fractions of the smallest eigenvalue of its lags' covariance."""
ONSET_FRACTION = 0.5
"""The dead time is the first lag whose coefficient reaches this fraction of the largest."""
EARLY_START_PENALTY = 2.0
"""Sensor noise biases dead times downward, so a start one lag earlier must lower the deviance by this much."""
MAX_PLAUSIBLE_DEVIANCE = 6.0


@dataclass(frozen=True, eq=False)
class EdgeSummary:
    lag: int
    earliest: int
    latest: int
    shape: str
    steadiness: float
    source_values: Floats
    target_change: Floats


@dataclass(frozen=True, eq=False)
class DeadTimeEstimate:
    lag: int
    earliest: int
    latest: int
    curve: Floats
    """The coefficient of each of the source's features at the dead time."""


def summarize_edge(model: NarxModel, source: int, adjusted: NarxModel) -> EdgeSummary:
    """`adjusted` is `model` with its nuisance regressors as covariates."""
    terms = model.get_terms(source)
    steadiness = _compute_steadiness(model, source)
    interactions = [term for term in terms if term.is_interaction]
    additive = [term for term in terms if not term.is_interaction]
    extra_ss = model.compute_extra_sum_of_squares
    if not additive or (interactions and extra_ss(interactions) > MIN_INTERACTION_RATIO * extra_ss(additive)):
        strongest = max(interactions, key=lambda term: extra_ss([term]))
        lag = min(factor.lag for factor in strongest.columns[0] if factor.channel == source)
        return EdgeSummary(lag, lag, lag, "joint effect", steadiness, *np.full((2, CURVE_POINT_COUNT), np.nan))
    estimate = estimate_dead_time(model, source, adjusted)
    bases = model.design.bases
    grid = np.linspace(*bases[source].central_range, CURVE_POINT_COUNT)
    change = bases[model.target].std * estimate.curve @ bases[source].transform(grid)
    shape = classify_shape(change)
    return EdgeSummary(estimate.lag, estimate.earliest, estimate.latest, shape, steadiness, grid, change)


def classify_shape(curve: Floats) -> str:
    steps = np.diff(curve)
    rise = steps.clip(min=0).sum()
    fall = -steps.clip(max=0).sum()
    if min(rise, fall) <= 0.3 * max(rise, fall):
        return "raises" if rise > fall else "lowers"
    dip = curve[[0, -1]].min() - curve.min()
    hump = curve.max() - curve[[0, -1]].max()
    return "wavy" if min(dip, hump) >= 0.3 * max(dip, hump) else "U-shaped" if dip > hump else "hump-shaped"


def estimate_dead_time(model: NarxModel, source: int, adjusted: NarxModel) -> DeadTimeEstimate:
    """Try each range of consecutive lags as the whole response, and select one by an information criterion.

    Noise on a smooth source spreads its effect over the lags before the dead time. Regression calibration, which
    replaces each lag by its expected true value, removes that spread.
    """
    terms = [term for term in model.get_terms(source) if not term.is_interaction]
    strongest_term = max(terms, key=lambda term: model.compute_extra_sum_of_squares([term]))
    strongest_lag = strongest_term.columns[0][0].lag
    factors = [column[0] for term in terms for column in term.columns]
    used_lags = [factor.lag for factor in factors if abs(factor.lag - strongest_lag) < 2 * model.design.max_lag]
    width = max(factor.feature for factor in factors) + 1
    first_lag = max(min(used_lags) - LAG_MARGIN, min(*used_lags, 1))
    lags = range(first_lag, min(max(used_lags) + LAG_MARGIN, model.design.get_first_row(model.target)) + 1)
    block = model.noise.load_columns((Factor(source, feature, lag),) for lag in lags for feature in range(width))
    gram = adjusted.add_covariates(block).gram
    given = np.delete(np.arange(len(adjusted.gram)), [0, *model.get_column_indices(terms)])
    gram = compute_schur_complement(gram, given, [*range(len(adjusted.gram), len(gram)), 0])
    curve = _fit_static_curve(gram, width, strongest_lag - first_lag)
    projection = np.kron(np.eye(len(lags)), curve)
    cross_products = projection @ gram[:-1, -1]
    total_ss = gram[-1, -1]

    eigenvalues, eigenvectors = np.linalg.eigh(projection @ gram[:-1, :-1] @ projection.T)
    reliabilities = 1 - NOISE_FRACTIONS[:, None] * eigenvalues[0] / eigenvalues
    grams = (eigenvectors * (reliabilities**2 * eigenvalues)[:, None]) @ eigenvectors.T
    products = (reliabilities * (cross_products @ eigenvectors)) @ eigenvectors.T
    criteria, onsets, coefficients = _fit_lag_ranges(grams, products, total_ss, model.row_count)
    best_start = np.argmin(criteria - EARLY_START_PENALTY * np.arange(len(lags)))
    excess = criteria - criteria.min()
    plausible = np.concatenate(
        [onsets[[best_start]], onsets[excess <= MAX_PLAUSIBLE_DEVIANCE], np.flatnonzero(excess <= EARLY_START_PENALTY)]
    )
    curve = np.concatenate([coefficients[best_start] * curve, np.zeros(FEATURE_COUNT - width)])
    return DeadTimeEstimate(lags[onsets[best_start]], lags[plausible.min()], lags[plausible.max()], curve)


def _fit_lag_ranges(grams: Floats, products: Floats, total_ss: float, row_count: int) -> tuple[Floats, Ints, Floats]:
    """Return, for each first lag index, the criterion of its best range, its onset and the coefficient there.

    `grams` and `products` have one entry for each noise fraction. Outside a range they are replaced by the identity
    and by zero, so that all ranges are solved in one batch.
    """
    indices = np.arange(products.shape[1])
    identity = np.eye(len(indices))
    offsets = indices - indices[:, None]  # [start, lag]
    is_used = (offsets >= 0)[:, None]  # [start, noise fraction, lag]
    cholesky = np.linalg.cholesky(np.where(is_used[..., None] & is_used[..., None, :], grams, identity))
    explained_ss = (np.linalg.solve(cholesky, (products * is_used)[..., None])[..., 0] ** 2).cumsum(2)
    criteria = row_count * np.log(np.maximum(total_ss - explained_ss, 1e-12 * total_ss))
    criteria += np.log(row_count) / 2 * offsets[:, None] + 2 * (NOISE_FRACTIONS > 0)[:, None]
    criteria = np.where(is_used, criteria, np.inf).reshape(len(indices), -1)
    noise_indices, lasts = np.divmod(criteria.argmin(1), len(indices))
    is_used = (offsets >= 0) & (indices <= lasts[:, None])
    range_grams = np.where(is_used[..., None] & is_used[:, None], grams[noise_indices], identity)
    coefficients = np.linalg.solve(range_grams, (products[noise_indices] * is_used)[..., None])[..., 0]
    magnitudes = np.abs(coefficients)
    onsets = np.argmax(is_used & (magnitudes >= ONSET_FRACTION * magnitudes.max(1, keepdims=True)), 1)
    return criteria.min(1), onsets, coefficients[indices, onsets]


def _fit_static_curve(gram: Floats, width: int, strongest_index: int) -> Floats:
    """Return the one mix of features that fits every lag best, by alternating least squares from the strongest lag."""
    lag_count = (len(gram) - 1) // width
    covariance = gram[:-1, :-1].reshape(lag_count, width, lag_count, width)
    cross_products = gram[:-1, -1].reshape(lag_count, width)
    curve: Floats = np.ones(1)
    taps = np.eye(lag_count)[strongest_index]
    for _ in range(4 if width > 1 else 0):
        curve = solve_normal_equations(np.einsum("a,aibj,b->ij", taps, covariance, taps), taps @ cross_products)
        curve /= np.linalg.norm(curve)
        taps = solve_normal_equations(np.einsum("i,aibj,j->ab", curve, covariance, curve), cross_products @ curve)
    return curve


def _compute_steadiness(model: NarxModel, source: int) -> float:
    """Return the fraction of the recording's parts in which the source's terms reduce the squared error."""
    reductions = model.compute_restricted_residuals(model.get_terms(source)) ** 2 - model.residuals**2
    return float(np.mean([part.sum() > 0 for part in np.array_split(reductions, STEADINESS_PART_COUNT)]))
