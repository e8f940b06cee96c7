"""All of scikit-learn's checks of a classifier, with its calibration and its weights."""

from sklearn.utils.estimator_checks import check_estimator, parametrize_with_checks

from bunrui.learners import CLASSIFIERS, Auto

_ON_ANY_ROWS = "check_sample_weight_equivalence_on_{}_data"
# That check shuffles the weighted rows and not the repeated ones. In the same order the two fits
# are identical, as tests/learners/test_estimators.py shows.
BY_ORDER = {
    "Perceptron": "it corrects its mistakes in the order of the rows",
    "LinearSvm": "the rows' order moves where, within its tolerance, the solver stops",
    "Svm": "the rows' order moves where, within its tolerance, the solver stops",
    "PiecewiseLinear": "its first prototypes and its batches are drawn by the rows' positions",
    "Mlp": "its rounding depends on the rows' order, by about 1e-7",
    "LearnedKernel": "its rounding depends on the rows' order, by about 1e-6",
    "Auto": "its folds and its calibration take a weighted row as one, and copies as several",
}
QUICK = {"mlp": {"max_epochs": 60}, "boosted_trees": {"rounds": 40}, "extra_trees": {"trees": 20}}


def expected_failures(estimator):
    why = BY_ORDER.get(type(estimator).__name__)
    return {_ON_ANY_ROWS.format(kind): why for kind in ("dense", "sparse") if why}


@parametrize_with_checks(
    [
        *(of(**QUICK.get(name, {})) for name, of in CLASSIFIERS.items()),
        Auto(algorithms=["fisher", "logistic"]),  # which end before the clock can decide anything
    ],
    expected_failed_checks=expected_failures,
    xfail_strict=True,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_auto_with_every_method():
    auto = Auto(budget=0.3)
    by_the_clock = dict.fromkeys(
        ["check_fit_idempotent", "check_supervised_y_2d", "check_classifier_data_not_an_array"],
        "two searches stop at different trials",
    )
    check_estimator(auto, expected_failed_checks=expected_failures(auto) | by_the_clock)
