"""All of scikit-learn's checks of a classifier, with its calibration and its weights."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from bunrui.learners import CLASSIFIERS, Auto

_ON_ANY_ROWS = "check_sample_weight_equivalence_on_{}_data"
# That check shuffles the weighted rows and not the repeated ones. In the same order the two fits
# are identical, as tests/learners/test_estimators.py shows.
BY_ORDER = {}
QUICK = {"mlp": {"max_epochs": 60}, "boosted_trees": {"rounds": 40}, "extra_trees": {"trees": 20}}


def expected_failures(estimator):
    why = BY_ORDER.get(type(estimator).__name__)
    return {_ON_ANY_ROWS.format(kind): why for kind in ("dense", "sparse") if why}


@parametrize_with_checks(
    [
        *(of(**QUICK.get(name, {})) for name, of in CLASSIFIERS.items()),
        Auto(budget=0.3),
    ],
    expected_failed_checks=expected_failures,
    xfail_strict=True,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
