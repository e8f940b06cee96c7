import math
from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import pytest

from bunrui.kernels import parse_kernel
from bunrui.kernels.items import Items
from bunrui.kernels.sequences.substitution import AMINO_ACIDS, scores
from tests.kernels.brute_force import inner_products, plain
from tests.kernels.samples import random_sequence

_random = np.random.default_rng(0)
SHORT = [random_sequence(_random, 1, 6, "ACG") for _ in range(8)]


def k_mers(text, k):
    return [text[at : at + k] for at in range(len(text) - k + 1)]


def test_the_spectrum_by_hand():
    assert plain("spectrum", ["ABAB", "baba"], k=2).tolist() == [[5, 4], [4, 5]]


@pytest.mark.parametrize("mismatches", [0, 1, 2])
def test_spectrum(mismatches):
    def features(text):
        pairs = product(product("ACG", repeat=3), k_mers(text, 3))
        return Counter(a for a, b in pairs if sum(map(str.__ne__, a, b)) <= mismatches)

    expected = inner_products([features(text) for text in SHORT])
    assert np.array_equal(plain("spectrum", SHORT, k=3, mismatches=mismatches), expected)


def test_marginalized_sequence():
    start, moves = [0.3, 0.7], [[0.9, 0.1], [0.4, 0.6]]
    emits = [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]

    def features(text):
        counts, total = Counter(), 0
        for path in product(range(2), repeat=len(text)):
            chance = start[path[0]] * math.prod(moves[a][b] for a, b in pairwise(path))
            chance *= math.prod(emits[s]["ACG".index(c)] for s, c in zip(path, text, strict=True))
            total += chance
            for pair in zip(path, text, strict=True):
                counts[pair] += chance
        return {pair: weight / total for pair, weight in counts.items()}

    gram = plain("marginalized_sequence", SHORT, start=start, transitions=moves, emissions=emits)
    assert np.allclose(gram, inner_products([features(text) for text in SHORT]))


def test_the_fit_finds_a_hidden_markov_model():
    random = np.random.default_rng(0)
    rows = [
        "".join(random_sequence(random, 20, 20, two) for two in ["AT", "CG"] * 2) for _ in range(30)
    ]
    kernel, _ = parse_kernel({"type": "marginalized_sequence", "states": 2}).fitted(Items(rows))
    assert np.allclose(sorted(kernel.emissions), [[0, 0.5, 0.5, 0], [0.5, 0, 0, 0.5]], atol=0.05)
    assert np.diag(kernel.transitions).min() > 0.9


@pytest.mark.parametrize("given", [False, True])
def test_profile(given):
    random = np.random.default_rng(0)
    built = {a: [(4 if a == b else 0.5) / 5 for b in "ACG"] for a in "ACG"}
    profiles = [
        random.dirichlet([1] * 3, len(text)).tolist() if given else [built[c] for c in text]
        for text in SHORT
    ]

    def features(profile):
        return Counter(
            k_mer
            for window, k_mer in product(k_mers(profile, 3), product(range(3), repeat=3))
            if -sum(math.log(row[c]) for row, c in zip(window, k_mer, strict=True)) < 3.3
        )

    rows = [{"sequence": s, "profile": p} for s, p in zip(SHORT, profiles, strict=True)]
    gram = plain("profile", rows if given else SHORT, k=3, threshold=3.3)
    assert np.array_equal(gram, inner_products([features(profile) for profile in profiles]))


def test_local_alignment():
    def total(x, y):
        weights = [1.0]
        for size in range(1, 7):
            for a, b in product(*(combinations(range(len(s)), size) for s in (x, y))):
                score = sum(4 if x[i] == y[j] else -2 for i, j in zip(a, b, strict=True))
                gaps = [j - i - 1 for places in (a, b) for i, j in pairwise(places) if j > i + 1]
                weights.append(math.exp(0.4 * (score - sum(3 + (gap - 1) for gap in gaps))))
        return sum(weights)

    gram = plain("local_alignment", SHORT, beta=0.4, gap_open=3, gap_extend=1)
    assert np.allclose(gram, [[total(x, y) for y in SHORT] for x in SHORT])


def test_alignment_sums_past_float64_still_normalise():
    text = random_sequence(np.random.default_rng(0), 300, 300)
    rows = [text, text[:-1]]
    gram = parse_kernel({"type": "local_alignment", "beta": 1, "gap_open": 20})(rows, rows)
    assert gram[0, 1] == pytest.approx(math.exp(-4 / 2), rel=0.05)  # one match fewer, of 4 · beta


@pytest.mark.parametrize("beta", [1e-3, 0.1, 1, 5])
def test_substitution_scores_keep_the_alignment_kernel_semidefinite(beta):
    gains = np.exp(beta * scores("blosum62", AMINO_ACIDS + "BXZ"))
    unit = np.sqrt(gains.diagonal())
    assert np.linalg.eigvalsh(gains / np.outer(unit, unit))[0] > 0


WEIGHTS = {"CG": math.exp(3), "AU": math.exp(2), "GU": math.exp(1)}


def foldings(text, start, stop):
    if start >= stop:
        yield {}
        return
    yield from foldings(text, start + 1, stop)
    for end in range(start + 4, stop):
        if "".join(sorted(text[start] + text[end])) in WEIGHTS:
            for inner, rest in product(
                foldings(text, start + 1, end), foldings(text, end + 1, stop)
            ):
                yield {start: end, **inner, **rest}


def fold_counts(text, pairs):
    counts = Counter(c for at, c in enumerate(text) if at not in {*pairs, *pairs.values()})
    counts.update(text[i] + text[j] for i, j in pairs.items())
    stacked = [(i, j) for i, j in pairs.items() if pairs.get(i + 1) == j - 1]
    return counts + Counter(text[i] + text[j] + text[i + 1] + text[j - 1] for i, j in stacked)


def test_rna_over_all_structures():
    def features(text):
        counts, total = Counter(), 0
        for pairs in foldings(text, 0, len(text)):
            weight = math.prod(
                WEIGHTS["".join(sorted(text[i] + text[j]))] for i, j in pairs.items()
            )
            total += weight
            counts.update({key: n * weight for key, n in fold_counts(text, pairs).items()})
        return {key: value / total for key, value in counts.items()}

    rows = ["GGGAAAUCC", "GCAUUGCGAAAUCGUAGC", "ACGU", "GUUUACGCCAGGCA"]
    assert np.allclose(plain("rna", rows), inner_products([features(text) for text in rows]))


def test_rna_over_a_given_structure():
    rows = [{"sequence": "GGGAAATCC", "structure": s} for s in ("(((...)))", "(.(...).)", "." * 9)]
    pairs = [{0: 8, 1: 7, 2: 6}, {0: 8, 2: 6}, {}]
    expected = inner_products([fold_counts("GGGAAAUCC", given) for given in pairs])
    assert np.array_equal(plain("rna", rows), expected)


@pytest.mark.parametrize("text", ["GC" * 300, "G" * 298 + "AAAA" + "C" * 298, "A" * 600])
def test_the_longest_rna_stays_inside_float64(text):
    assert 600**2 / 8 < plain("rna", [text])[0, 0] <= 600**2
