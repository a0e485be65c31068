from collections import Counter
from math import factorial, log2

import numpy as np
import pyinform
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lagscope.influence.transfer_entropy.counting import compute_transfer_entropy
from lagscope.influence.transfer_entropy.symbols import compute_ordinal_symbols


def compute_reference_entropy(source, target, lag, alphabet_size):
    triples = [t for t in zip(target[lag:], target, source, strict=False) if max(t) < alphabet_size]
    joint_counts = Counter(triples)
    past_source_counts = Counter(triple[1:] for triple in triples)
    past_future_counts = Counter(triple[:2] for triple in triples)
    past_counts = Counter(triple[1] for triple in triples)
    terms = (
        n * log2(n / past_source_counts[y, x] / (past_future_counts[f, y] / past_counts[y]))
        for (f, y, x), n in joint_counts.items()
    )
    return sum(terms) / max(len(triples), 1)


@given(st.integers(0, 99), st.integers(2, 5), st.integers(3, 400), st.sampled_from([1, 3, 64, 70]), st.booleans())
def test_counts_follow_equation_4(seed, dimension, sample_count, max_lag, has_gaps):
    rng = np.random.default_rng(seed)
    alphabet_size = factorial(dimension)
    symbols = rng.integers(0, alphabet_size + has_gaps, (2, sample_count)).astype(np.uint8)
    spectra = compute_transfer_entropy(symbols, symbols, ~np.eye(2, dtype=bool), max_lag, alphabet_size)
    for lag in {1, max_lag}:
        assert spectra[0, 1, lag - 1] == pytest.approx(
            compute_reference_entropy(*symbols.tolist(), lag, alphabet_size), abs=1e-12
        )
    assert not spectra[0, 0].any()


@pytest.mark.parametrize("dimension", [2, 3])
def test_lag_one_equals_pyinform(dimension):
    x = np.random.default_rng(0).normal(size=(2, 3000))
    x[1, 1:] += x[0, :-1]
    symbols = compute_ordinal_symbols(x, dimension, 1)
    actual = compute_transfer_entropy(symbols, symbols, np.ones((2, 2), bool), 1, factorial(dimension))[0, 1, 0]
    assert actual == pytest.approx(pyinform.transfer_entropy(*symbols[:, dimension - 1 :], k=1))


@given(st.integers(0, 99), st.integers(2, 5), st.integers(1, 3))
def test_symbols_are_equal_exactly_where_the_orders_are(seed, dimension, delay):
    x = np.random.default_rng(seed).integers(0, 6, 200).astype(float)
    span = (dimension - 1) * delay
    orders = [tuple(np.argsort(-x[t : t + span + 1 : delay], kind="stable")) for t in range(len(x) - span)]
    symbols = compute_ordinal_symbols(x[None], dimension, delay)[0, span:]
    assert len(set(zip(orders, symbols, strict=True))) == len(set(orders)) == len(set(symbols))
    assert symbols.max() < factorial(dimension)


def test_ties_are_not_rising_and_nan_gives_the_missing_symbol():
    assert compute_ordinal_symbols(np.array([[1, 2, 2, 1, np.nan, 3, 4]]), 2, 1).tolist() == [[2, 1, 0, 0, 2, 2, 1]]


def test_lanes_hold_more_sources_than_one_group_and_more_rows_than_a_counter():
    symbols = np.random.default_rng(0).choice(7, (35, 20_000), p=[0.94, *[0.01] * 6]).astype(np.uint8)
    spectra = compute_transfer_entropy(symbols, symbols[:1], np.ones((35, 1), bool), 3, 6)
    # The general kernel gives the same value when the missing symbol is renumbered for a larger alphabet.
    renumbered = np.where(symbols == 6, 7, symbols).astype(np.uint8)
    expected = compute_transfer_entropy(renumbered, renumbered[:1], np.ones((35, 1), bool), 3, 7)
    np.testing.assert_allclose(spectra, expected, atol=1e-10)
