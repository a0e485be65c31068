"""Unrecorded common drivers, by a dynamic factor model with sparse links among the channels.

    y_j(t) = Σ_i a_ji(B) y_i(t) + Σ_k b_jk(B) h_k(t) + e_j(t),    h_k(t) = c_k(B) h_k(t) + w_k(t)

B is the backshift operator, the innovations e and w are independent, and the lag-0 links are acyclic. Structural EM
(Friedman 1997) maximises the penalised Whittle likelihood: the E step is a Wiener smoother, and the M step a stepwise
regression on the expected Gram matrix. The factors h are kept only if they clearly beat the model without them.

Gram matrices are indexed by series * BLOCK_SIZE + lag, with the factors after the channels. A `support` is a boolean
array [target, source, lag], and `filters` of the same shape map the series to innovations of unit variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg

from lagscope.arrays import Bools, Floats, Ints, interpolate_gaps
from lagscope.jit import compile_vector_kernel

MAX_LAG = 12
"""Delays up to 10 samples, and a margin of one sample on each side for the alignment of the factor."""
BLOCK_SIZE = MAX_LAG + 1
LAGS = np.arange(-MAX_LAG, MAX_LAG + 1)
GAIN_FLOOR = 0.02
"""The reduction of the log residual variance below which a link is immaterial at any sample count."""
MIN_DRIVEN_COUNT = 4
"""One factor fits any three channels exactly, so four is the least that can test it (Spearman's tetrad condition)."""
MIN_ROW_COUNT = 20 * BLOCK_SIZE
"""Twenty rows for each coefficient of a link."""
MAX_ROW_COUNT = 8192
MAX_CHANNEL_COUNT = 20
MAX_FACTOR_COUNT = 3
"""These three bound the time of the fit."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LatentFactors:
    """Sign and scale are arbitrary, and each factor leads the channels that it drives by 0 to MAX_LAG samples."""

    scores: Floats
    """[factor, time]. The posterior mean. It contains each channel's own noise, so it is biased as a regressor."""
    imputed_scores: Floats
    """[factor, time]. A seeded posterior draw (stochastic imputation), to be used like a recorded channel."""
    variance_fractions: Floats
    """[channel, factor]. R² of the channel on the factor's lags, or 0 where the factor does not drive it.

    Beyond the MAX_CHANNEL_COUNT channels of the fit, a channel that is driven through another one also counts.
    """


def fit_latent_factors(values: Floats) -> LatentFactors | None:
    """The unrecorded drivers of `values` [time, channel], or None if links among the channels explain them as well.

    NaN marks missing samples, and a row of NaN separates runs. The scores are finite at every row.
    """
    is_finite = np.isfinite(values)
    has_data = is_finite.any(axis=1)
    if has_data.sum() < MIN_ROW_COUNT:
        return None
    row_count = fft.prev_fast_len(min(len(values), MAX_ROW_COUNT), real=True)
    cumulative = np.r_[0, np.cumsum(is_finite.sum(axis=1))]  # The model is fitted on the most complete window.
    start = np.argmax(cumulative[row_count:] - cumulative[:-row_count])
    rows = slice(start, start + row_count)
    window = _fill_channels(values[rows])
    is_usable = (np.ptp(window, axis=1) > 0) & (2 * is_finite[rows].sum(axis=0) > has_data[rows].sum())
    if is_usable.sum() < MIN_DRIVEN_COUNT or has_data[rows].sum() < MIN_ROW_COUNT:
        return None
    usable = np.flatnonzero(is_usable)
    means = window[usable].mean(axis=1, keepdims=True)
    scales = window[usable].std(axis=1, keepdims=True)
    window = (window[usable] - means) / scales
    innovations, spectra = _clean_series(window, has_data[rows])
    fitted: Ints = np.arange(len(usable))
    if len(fitted) > MAX_CHANNEL_COUNT:
        fitted = _rank_channels(_compute_covariances(innovations[:, : MAX_ROW_COUNT // 4]))[:MAX_CHANNEL_COUNT]
    penalty = GAIN_FLOOR + 3 * BLOCK_SIZE / has_data[rows].sum()  # Three times the gain expected by chance.
    filters = _select_model(innovations[fitted], spectra[fitted], penalty)
    if filters is None:
        return None
    scores, imputed_scores = _estimate_scores(
        filters, (_fill_channels(values[:, usable[fitted]]) - means[fitted]) / scales[fitted]
    )
    fractions, gains = np.transpose([_regress_on_factors(row, imputed_scores[:, rows]) for row in window], (1, 0, 2))
    is_driven = gains > penalty
    is_driven[fitted] = filters[: len(fitted), len(fitted) :].any(axis=2)
    variance_fractions = np.zeros((values.shape[1], len(scores)))
    variance_fractions[usable] = is_driven * fractions / np.maximum(fractions.sum(axis=1, keepdims=True), 1)
    return LatentFactors(scores=scores, imputed_scores=imputed_scores, variance_fractions=variance_fractions)


def _fill_channels(values: Floats) -> Floats:
    """[channel, time], with linear interpolation over the missing samples of `values` [time, channel]."""
    return np.array([interpolate_gaps(series) for series in values.T])


def _clean_series(series: Floats, has_data: Bools) -> tuple[Floats, np.ndarray]:
    """AR(3) innovations [channel, time], and the spectra [channel, frequency] of the series rebuilt from them.

    This removes what channels share without a stochastic driver: steps between runs, outliers and periodic terms.
    """
    row_count = series.shape[1]
    is_complete = np.convolve(has_data, np.ones(4), "valid") == 4
    innovations = np.zeros_like(series)
    polynomials = np.ones((len(series), 4))
    for channel, row in enumerate(series):
        lagged = np.array([row[3 - lag : row_count - lag] for lag in range(4)]) * is_complete
        gram = lagged @ lagged.T + 1e-9 * row_count * np.eye(4)
        polynomials[channel, 1:] = -np.linalg.solve(gram[1:, 1:], gram[0, 1:])
        innovations[channel, 3:] = polynomials[channel] @ lagged
    scales = innovations.std(axis=1, keepdims=True) + 1e-12
    innovations = np.clip(innovations / scales, -5, 5)
    spectra = fft.rfft(innovations)
    # The periodogram of white noise is exponential: an ordinate exceeds 15 times the mean with probability 3e-7.
    spectra[:, (np.abs(spectra) ** 2 > 15 * row_count).any(axis=0)] = 0
    spectra[:, 0] = 0
    # The damping keeps a unit root off the unit circle.
    return fft.irfft(spectra, row_count), scales * spectra / fft.rfft(polynomials * 0.999 ** np.arange(4), row_count)


def _compute_covariances(series: Floats) -> Floats:
    """[MAX_LAG + lag, i, j] is the circular mean of series_i(t) series_j(t − lag)."""
    row_count = series.shape[1]
    padded = np.hstack([series[:, -MAX_LAG:], series])
    half = np.array([series @ padded[:, MAX_LAG - lag :][:, :row_count].T for lag in range(BLOCK_SIZE)]) / row_count
    return np.concatenate([half[:0:-1].mT, half])


def _build_gram(covariances: Floats) -> Floats:
    """The block Toeplitz Gram matrix, with a ridge that keeps it positive definite for duplicated channels."""
    lags = np.arange(BLOCK_SIZE)
    size = covariances.shape[1] * BLOCK_SIZE
    return covariances[MAX_LAG + lags - lags[:, None]].transpose(2, 0, 3, 1).reshape(size, size) + 1e-9 * np.eye(size)


def _rank_channels(covariances: Floats) -> Ints:
    """Channels by decreasing eigenvector centrality of their peak cross-covariances."""
    peaks = np.abs(covariances).max(axis=0)
    np.fill_diagonal(peaks, 0)
    return np.argsort(-np.abs(np.linalg.eigh(peaks)[1][:, -1]))


@compile_vector_kernel
def _compute_gains(gram: Floats, columns: Ints, target: int) -> Floats:
    """[source, 2]: the fall in log residual variance when a source's lags join `columns`, without and with lag 0."""
    cholesky = gram[columns]
    for row, column in enumerate(columns):
        for previous in range(row):
            weight = cholesky[previous, column]
            for index in range(len(gram)):
                cholesky[row, index] -= weight * cholesky[previous, index]
        cholesky[row] /= np.sqrt(cholesky[row, column])
    cholesky = cholesky.T.copy()
    gains = np.zeros((len(gram) // BLOCK_SIZE, 2))
    schur = np.empty((BLOCK_SIZE + 1, BLOCK_SIZE + 1))
    indices = np.full(BLOCK_SIZE + 1, target * BLOCK_SIZE)
    for source in range(len(gains)):
        indices[:-1] = source * BLOCK_SIZE + MAX_LAG - np.arange(BLOCK_SIZE)
        for row in range(BLOCK_SIZE + 1):
            for column in range(row + 1):
                total = gram[indices[row], indices[column]]
                for index in range(len(columns)):
                    total -= cholesky[indices[row], index] * cholesky[indices[column], index]
                schur[row, column] = total
        variance = schur[-1, -1]
        for pivot in range(BLOCK_SIZE):
            if schur[pivot, pivot] > 1e-11:
                for row in range(pivot + 1, BLOCK_SIZE + 1):
                    weight = schur[row, pivot] / schur[pivot, pivot]
                    for column in range(pivot + 1, row + 1):
                        schur[row, column] -= weight * schur[column, pivot]
            gains[source, pivot // MAX_LAG] = np.log(variance / max(schur[-1, -1], 1e-12))
    return gains


def _create_support(channel_count: int, factor_count: int = 0) -> Bools:
    """Each series' own lags, and every factor in every channel."""
    support = np.eye(channel_count + factor_count, dtype=bool)[:, :, None] & (np.arange(BLOCK_SIZE) > 0)
    support[:channel_count, channel_count:] = True
    return support


def _select_support(gram: Floats, channel_count: int, penalty: float) -> tuple[Bools, Floats]:
    """Forward selection over all targets, then backward elimination. Also the lagged gains [target, source] left."""
    support = _create_support(len(gram) // BLOCK_SIZE)
    gains = np.array([_compute_gains(gram, np.flatnonzero(support[index]), index) for index in range(channel_count)])
    is_ancestor = np.eye(len(support), dtype=bool)  # Through lag-0 links.
    while True:
        # Lag 0 is a single coefficient, so it costs a quarter of a link.
        has_lag_zero = ~is_ancestor[:channel_count] & (gains[..., 1] - gains[..., 0] > penalty / 4)
        has_lag_zero[:, channel_count:] = True
        costs = np.where(support[:channel_count, :, 1], penalty / 4, penalty)
        net_gains = np.where(has_lag_zero, gains[..., 1], gains[..., 0]) - costs
        target, source = divmod(int(net_gains.argmax()), len(support))
        if not net_gains[target, source] > 0:
            break
        support[target, source, 1:] = True
        if has_lag_zero[target, source]:
            support[target, source, 0] = True
            is_ancestor |= is_ancestor[:, source, None] & is_ancestor[target]
        gains[target] = _compute_gains(gram, np.flatnonzero(support[target]), target)
    for target in range(channel_count):
        while len(sources := [index for index in np.flatnonzero(support[target, :, 1]) if index != target]) > 1:
            columns = np.flatnonzero(support[target])
            losses = [_compute_log_variance(gram, columns[columns // BLOCK_SIZE != index], target) for index in sources]
            if min(losses) > _compute_log_variance(gram, columns, target) + penalty:
                break
            support[target, sources[np.argmin(losses)]] = False
    return support, gains[..., 0]


def _solve_regression(gram: Floats, columns: Ints, target: int) -> tuple[Floats, float]:
    """Least-squares coefficients of `columns` and the residual variance."""
    moments = gram[target * BLOCK_SIZE]
    coefficients = linalg.lapack.dposv(gram[columns][:, columns], moments[columns])[1]
    return coefficients, max(moments[target * BLOCK_SIZE] - coefficients @ moments[columns], 1e-12)


def _compute_log_variance(gram: Floats, columns: Ints, target: int) -> float:
    return np.log(_solve_regression(gram, columns, target)[1])


def _fit_filters(gram: Floats, support: Bools, penalty: float) -> tuple[Floats, float]:
    """The M step: the filters, and the sum of the log residual variances plus `penalty` for each link and loading."""
    filters = np.zeros(support.shape)
    cost = penalty * (support[..., 1].sum() - len(support))
    for target, is_selected in enumerate(support):
        coefficients, variance = _solve_regression(gram, np.flatnonzero(is_selected), target)
        filters[target, is_selected] = -coefficients
        filters[target, target, 0] = 1
        filters[target] /= np.sqrt(variance)
        cost += np.log(variance)
    return filters, cost


def _compute_posterior(filters: Floats, spectra: np.ndarray, row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The Wiener smoother: the factors' mean [factor, frequency] and covariance [frequency, factor, factor]."""
    channel_count = len(spectra)
    responses = fft.rfft(filters, 2 * BLOCK_SIZE)
    products = fft.irfft(np.einsum("jaf,jbf->abf", responses[:, channel_count:].conj(), responses))
    taps = np.zeros((*products.shape[:2], row_count))
    taps[..., LAGS] = products[..., LAGS]
    precision = fft.rfft(taps)
    covariance = np.linalg.inv(np.moveaxis(precision[:, channel_count:], -1, 0))
    return -np.einsum("fab,bf->af", covariance, (precision[:, :channel_count] * spectra).sum(axis=1)), covariance


def _build_expected_gram(
    covariances: Floats, spectra: np.ndarray, mean: np.ndarray, covariance: np.ndarray, row_count: int
) -> Floats:
    """The E step: the Gram matrix of channels and factors, given the factors' posterior `mean` and `covariance`."""
    channel_count = len(spectra)
    cross_spectra = mean[:, None] * np.vstack([spectra, mean]).conj() / row_count
    cross_spectra[:, channel_count:] += np.moveaxis(covariance, 0, -1)
    cross = np.moveaxis(fft.irfft(cross_spectra, row_count)[..., LAGS], -1, 0)
    return _build_gram(np.block([[covariances, cross[::-1, :, :channel_count].mT], [cross]]))


def _initialize_factor(residuals: Floats, covariances: Floats) -> np.ndarray:
    """The spectrum of a delay-and-sum estimate from `residuals`, with the AR(1) pole of the most central channel."""
    # Whitening hides a slow factor under each channel's own noise, so the alignment uses a five-sample low pass.
    bands = np.repeat([[1], [-0.8]], residuals.shape[1], 1)  # As a banded system, since scipy.signal imports slowly.
    smoothed = linalg.solve_banded((1, 0), bands, residuals.T).T
    cross = _compute_covariances(smoothed / (smoothed.std(axis=1, keepdims=True) + 1e-12))
    reference = _rank_channels(cross)[0]
    peaks = np.abs(cross[:, :, reference]).argmax(axis=0)
    weights = cross[peaks, np.arange(len(peaks)), reference]
    weights[reference] = np.sort(np.abs(weights))[-2]
    # The earliest channel with a clear peak gets delay 1.
    delays = peaks - peaks[np.abs(weights) >= 0.4 * weights[reference]].min() + 1
    total = weights @ np.array([np.roll(row, -delay) for row, delay in zip(residuals, delays, strict=True)])
    pole = 0.98 * covariances[MAX_LAG + 1, reference, reference] / (covariances[MAX_LAG, reference, reference] + 1e-12)
    return fft.rfft(total / (total.std() + 1e-12)) / fft.rfft([1, -pole], len(total))


def _has_dense_core(support: Bools) -> bool:
    """Whether the links have a 3-core, which no network with at most two parents for each channel has."""
    links = support[..., 1] * (1 - np.eye(len(support)))
    is_in_core = np.ones(len(links), bool)
    for _ in links:
        is_in_core &= (links + links.T) @ is_in_core >= 3
    return bool(is_in_core.any())


def _is_factor_recorded(gram: Floats, covariances: Floats, support: Bools, penalty: float) -> bool:
    """Whether exactly one channel is the last factor plus nearly white sensor noise, and leads most of the others."""
    driven = np.flatnonzero(support[: covariances.shape[1], -1, 1])
    columns = np.arange(len(gram) - BLOCK_SIZE, len(gram))
    # Given the factor, a channel's own lags predict its disturbance but not its sensor noise.
    own_gains = np.array([_compute_gains(gram, columns, channel)[channel, 0] for channel in driven])
    sensor, runner_up = np.argsort(own_gains)[:2]
    energies = (covariances[MAX_LAG + 1 :] ** 2).sum(axis=0)[np.ix_(driven, driven)]
    is_leading = np.mean(energies[:, sensor] >= energies[sensor]) >= 0.75
    return bool(is_leading and own_gains[runner_up] > 5 * max(own_gains[sensor], penalty))


def _select_model(innovations: Floats, spectra: np.ndarray, penalty: float) -> Floats | None:
    """The filters of the best model with factors, added one at a time, or None if the model without any holds."""
    channel_count, row_count = innovations.shape
    covariances = _compute_covariances(fft.irfft(spectra, row_count))
    gram = _build_gram(covariances)
    support, remaining_gains = _select_support(gram, channel_count, penalty)
    min_improvement = MIN_DRIVEN_COUNT * penalty
    # Without its factor, a model has either a dense group of links or many gains between chance and the penalty.
    excess_gain = np.maximum(remaining_gains - 2 * BLOCK_SIZE / row_count, 0).sum()
    if not _has_dense_core(support) and excess_gain < min_improvement:
        return None
    sparse_cost = previous_cost = _fit_filters(gram, support, penalty)[1]
    sparse_link_count = support[..., 1].sum()
    best_filters = None
    mean = spectra[:0]
    residuals = innovations
    for factor_count in range(1, MAX_FACTOR_COUNT + 1):
        mean = np.vstack([mean, _initialize_factor(residuals, covariances)])
        covariance = np.tile(0.1 * np.eye(factor_count), (spectra.shape[1], 1, 1))
        gram = _build_expected_gram(covariances, spectra, mean, covariance, row_count)
        support = _create_support(channel_count, factor_count)
        for round_index, iteration_count in enumerate((2, 5, 5)):
            for _ in range(iteration_count):
                mean, covariance = _compute_posterior(_fit_filters(gram, support, penalty)[0], spectra, row_count)
                gram = _build_expected_gram(covariances, spectra, mean, covariance, row_count)
            support = _select_support(gram, channel_count, penalty)[0]
            filters, cost = _fit_filters(gram, support, penalty)
            cost -= np.linalg.slogdet(covariance)[1].mean()  # The posterior entropy completes the likelihood bound.
            if cost >= previous_cost and round_index > 0:
                return best_filters
        loadings = support[:channel_count, channel_count:, 1]
        if loadings.sum(axis=0).min() < MIN_DRIVEN_COUNT or cost > previous_cost - min_improvement:
            break
        if _is_factor_recorded(gram, covariances, support, penalty):
            break
        # A factor also absorbs sensor noise and averaging, so it must explain links away, and lower the cost by a
        # further half of a link for each driven channel.
        removes_links = support[:channel_count, :channel_count, 1].sum() <= sparse_link_count - MIN_DRIVEN_COUNT
        if removes_links and cost < sparse_cost - penalty * loadings.any(axis=1).sum() / 2:
            best_filters = filters
        previous_cost = cost
        factor_filters = _fit_filters(gram, _create_support(channel_count, factor_count), penalty)[0][:channel_count]
        residuals = fft.irfft((fft.rfft(factor_filters, row_count) * np.vstack([spectra, mean])).sum(axis=1), row_count)
    return best_filters


def _estimate_scores(filters: Floats, series: Floats) -> tuple[Floats, Floats]:
    """The factors' posterior mean and one posterior draw, both [factor, time] and scaled to a draw of unit variance."""
    row_count = series.shape[1]
    padded_count = fft.next_fast_len(row_count + 8 * MAX_LAG, real=True)
    padded = np.pad(series, ((0, 0), (4 * MAX_LAG, padded_count - row_count - 4 * MAX_LAG)), "edge")
    mean, covariance = _compute_posterior(filters, fft.rfft(padded), padded_count)
    # A spawned stream cannot coincide with the noise of data simulated from a small seed.
    noise = fft.rfft(np.random.default_rng(0).spawn(1)[0].normal(size=(len(mean), padded_count)))
    draw = mean + np.einsum("fab,bf->af", np.linalg.cholesky(covariance), noise)
    estimates = fft.irfft([mean, draw], padded_count)[..., 4 * MAX_LAG :][..., :row_count]
    scores, imputed_scores = estimates / estimates[1].std(axis=1, keepdims=True)
    return scores, imputed_scores


def _regress_on_factors(channel_values: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """For each factor, R² of one channel on the factor's lags, and the gain of those lags over the channel's own."""
    gram = _build_gram(_compute_covariances(np.vstack([channel_values, scores])))
    total_gains = _compute_gains(gram, np.arange(0), 0)[1:, 1]
    return -np.expm1(-total_gains), _compute_gains(gram, np.arange(1, BLOCK_SIZE), 0)[1:, 1]
