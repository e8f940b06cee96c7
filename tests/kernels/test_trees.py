import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

from bunrui.errors import InputError
from bunrui.kernels.phylogenetic import parse_newick
from tests.kernels.brute_force import inner_products, plain
from tests.kernels.samples import NEWICK, random_tree
from tests.training import Trained, refusal


def test_subset_trees_by_hand():
    rows = ["(S (A a) (B b))", "( (S(A(a))(B(c))) )"]
    assert plain("subset_tree", rows, decay=1).tolist() == [[6, 3], [3, 6]]


def nested(tokens):
    token = next(tokens)
    return tuple(iter(lambda: nested(tokens), ")")) if token == "(" else token


def fragments(node):
    """(fragment, productions) for each one rooted here."""
    label, *children = node
    options = [[(c, 0)] if isinstance(c, str) else [(c[0], 0), *fragments(c)] for c in children]
    return [
        ((label, *(f for f, _ in pick)), 1 + sum(n for _, n in pick)) for pick in product(*options)
    ]


def fragment_counts(node, decay):
    counts = Counter({fragment: decay ** (size / 2) for fragment, size in fragments(node)})
    return sum((fragment_counts(c, decay) for c in node[1:] if not isinstance(c, str)), counts)


def test_subset_tree():
    random = np.random.default_rng(0)
    rows = [random_tree(random) for _ in range(15)]
    trees = [nested(iter(row.replace("(", " ( ").replace(")", " ) ").split())) for row in rows]
    expected = inner_products([fragment_counts(tree, 0.5) for tree in trees])
    assert np.allclose(plain("subset_tree", rows, decay=0.5), expected)


def test_phylogenetic_profile():
    """Σ p(z) p(x | z) p(y | z), over the states z of each top part of the tree."""
    parents = {
        "ab": "root",
        "cdf": "root",
        "a": "ab",
        "b": "ab",
        "c": "cdf",
        "d": "cdf",
        "f": "cdf",
    }
    tops = [["root"]] + [
        ["root", "ab", "cdf", *left, *right] for left in ("", "ab") for right in ("", "cdf")
    ]
    histories = []
    for states in product([0, 1], repeat=8):
        z = dict(zip(["root", *parents], states, strict=True))
        chance = math.prod(
            0.8 if z[child] == z[parent] else 0.2 for child, parent in parents.items()
        )
        histories.append((z, chance * (0.7 if z["root"] else 0.3)))

    def features(row):
        joint, prior = Counter(), Counter()
        for (z, chance), (at, top) in product(histories, enumerate(tops)):
            pattern = at, *(z[node] for node in top)
            prior[pattern] += chance
            joint[pattern] += chance * ([z[leaf] for leaf in "abcdf"] == row)
        return {pattern: joint[pattern] / prior[pattern] ** 0.5 for pattern in prior}

    rows = np.random.default_rng(0).integers(2, size=(6, 5)).tolist()
    gram = plain("phylogenetic_profile", rows, tree=NEWICK, retention=0.8, root=0.7)
    assert np.allclose(gram, inner_products([features(row) for row in rows]), atol=0)


def test_named_columns_find_their_leaves():
    rows = np.random.default_rng(0).integers(2, size=(8, 5))
    fields = {
        "labels": [0, 1] * 4,
        "params": {"kernel": {"type": "phylogenetic_profile", "tree": NEWICK}},
    }
    unnamed = Trained("kernel_fisher", rows=rows.tolist(), **fields)
    turned, columns = rows[:, ::-1].tolist(), ["f", "d e", "c", "b", "a"]
    named = Trained("kernel_fisher", rows=turned, columns=columns, **fields)
    assert np.allclose(named.scores(turned), unnamed.scores(rows.tolist()))
    error = refusal(Trained, "svm", rows=turned, columns=["typo", *columns[1:]], **fields)
    assert "'f', 'typo'" in error.detail


@pytest.mark.parametrize("text", ["((a,b)", "(a,b));", "a,b;", "(a,b)(c);", "(a,b);(c,d);"])
def test_bad_newick_is_refused(text):
    with pytest.raises(InputError, match="not valid Newick"):
        parse_newick(text)
