import numpy as np
from sklearn.datasets import make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import rbf_kernel

from bunrui.kernels import Linear, Rbf
from bunrui.learners import Fisher, KernelFisher


def test_with_a_linear_kernel_it_projects_as_scikit_learn_does(wine):
    new = np.random.default_rng(0).normal(size=(20, 13))
    expected = LinearDiscriminantAnalysis().fit(*wine).transform(new)
    for ours in (Fisher(shrinkage=0), KernelFisher(kernel=Linear(), regularization=1e-12)):
        assert np.allclose(np.abs(ours.fit(*wine).transform(new)), np.abs(expected), rtol=0.01)


def test_agrees_with_the_dual_formula():
    rows, labels = make_circles(60, noise=0.1, random_state=0)
    gram = rbf_kernel(rows, gamma=2)
    within = np.eye(60) - (labels[:, None] == labels) / 30
    ridge = 0.01 * (1 - gram.mean())
    alphas = np.linalg.solve(within @ gram / 60 + ridge * np.eye(60), 2 * labels - 1)
    model = KernelFisher(kernel=Rbf(gamma=2), regularization=0.01).fit(rows, labels)
    expected = rbf_kernel(rows / 2, rows, 2) @ alphas
    assert np.corrcoef(model.transform(rows / 2)[:, 0], expected)[0, 1] > 1 - 1e-9


def test_landmarks_approximate_and_say_so():
    rows, labels = make_circles(5000, noise=0.1, factor=0.4, random_state=0)
    model = KernelFisher().fit(rows[:4500], labels[:4500])
    assert model.facts_["approximation"] == "nystrom"
    assert model.score(rows[4500:], labels[4500:]) > 0.98
