import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFE, RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Perceptron
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    RandomizedSearchCV,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC, LinearSVC, NuSVC

from bunrui.interchange.uploads import read_model
from tests.interchange.samples import decided, imported, labels, mixed, numbers
from tests.training import refusal

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ESTIMATORS = [
    SVC(),
    SVC(kernel="linear", break_ties=True),
    SVC(kernel="poly", coef0=-1),
    SVC(kernel="sigmoid"),
    NuSVC(),
    LinearSVC(),
    KNeighborsClassifier(4),
    KNeighborsClassifier(weights="distance", metric="cosine"),
    LinearDiscriminantAnalysis(),
    Perceptron(),
    *(
        MLPClassifier((6, 5), a, max_iter=30, random_state=0)
        for a in ("relu", "identity", "logistic", "tanh")
    ),
]


def check(original, new):
    assert labels(imported(skops.io.dumps(original)), new) == original.predict(new).tolist()


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_pipeline_gives_its_originals_labels(estimator, classes):
    frame, targets = mixed(classes)
    columns = make_column_transformer(
        (
            make_pipeline(
                SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
            ),
            ["town"],
        ),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["幅", "a"]),
        remainder="passthrough",
        sparse_threshold=classes > 2 and not isinstance(estimator, LinearDiscriminantAnalysis),
    )
    new = mixed(classes, 1000, 1)[0]
    new.loc[1, "town"] = "unseen"
    check(make_pipeline(columns, clone(estimator)).fit(frame, np.array([*"edcba"])[targets]), new)


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [MinMaxScaler((-1, 2))],
        [RobustScaler(), MaxAbsScaler()],
        [StandardScaler(with_mean=False), "passthrough"],
        [make_column_transformer((StandardScaler(), [3, 0]))],
    ],
)
def test_scalers_on_a_bare_matrix(steps):
    original = make_pipeline(*steps, SVC()).fit(*numbers())
    new = numbers(seed=1)[0]
    pipeline = imported(skops.io.dumps(original))
    assert (
        labels(pipeline, new[:, pipeline.schema.source_positions]) == original.predict(new).tolist()
    )


def test_a_dropped_level_and_a_level_for_missing_cells():
    frame, targets = mixed()
    columns = make_column_transformer(
        (OneHotEncoder(drop="first"), ["town"]), ("passthrough", ["c"])
    )
    check(
        GridSearchCV(make_pipeline(columns, SVC()), {"svc__C": [1, 9]}).fit(frame, targets), frame
    )


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("search", ["kd_tree", "ball_tree", "brute"])
def test_knn_picks_the_same_of_tied_neighbours(search, metric, weights):
    original = KNeighborsClassifier(4, algorithm=search, metric=metric, weights=weights)
    check(original.fit(*numbers(whole=True)), numbers(size=1200, seed=1, whole=True)[0])


def test_an_mlp_keeps_its_probabilities():
    rows, targets = numbers(2)
    original = make_pipeline(StandardScaler(), MLPClassifier(max_iter=30)).fit(rows, targets)
    np.testing.assert_allclose(
        decided(imported(skops.io.dumps(original)), rows)[2],
        original.predict_proba(rows),
        atol=1e-8,
    )


@pytest.mark.parametrize(
    ("original", "said"),
    [
        (RandomForestClassifier(2), "'RandomForestClassifier' is not one of"),
        (make_pipeline(PCA(2), SVC()), "'PCA' is not one of"),
        (make_pipeline(FunctionTransformer(np.exp), SVC()), "'FunctionTransformer' is not one of"),
        (make_pipeline(MinMaxScaler(clip=True), SVC()), "clips"),
        (KNeighborsClassifier(p=3), "whose metric"),
        (GridSearchCV(SVC(), {"C": [1]}, cv=2, refit=False), "has refit=False"),
    ],
)
def test_what_cannot_be_converted_is_named(original, said):
    assert said in refusal(read_model, skops.io.dumps(original.fit(*numbers())), None).detail


def test_an_unfitted_model_is_refused():
    assert "not been fitted" in refusal(read_model, skops.io.dumps(SVC()), None).detail


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: HalvingGridSearchCV(inner, {"memory": [None]}, cv=2, random_state=0),
        lambda inner: HalvingRandomSearchCV(
            inner, {"memory": [None]}, n_candidates=1, cv=2, random_state=0
        ),
        lambda inner: RandomizedSearchCV(inner, {"memory": [None]}, n_iter=1, cv=2),
        lambda inner: FrozenEstimator(inner),
        lambda inner: FrozenEstimator(GridSearchCV(inner, {}, cv=2).fit(*numbers())),
        lambda inner: make_pipeline(FrozenEstimator(inner[:1]), FrozenEstimator(inner[1])),
        lambda inner: make_pipeline(
            make_column_transformer((FrozenEstimator(inner[0]), [3, 2, 1, 0])), SVC()
        ),
        lambda inner: SelfTrainingClassifier(inner),
        lambda inner: RFE(inner[1], n_features_to_select=2),
        lambda inner: make_pipeline(inner[0], RFECV(inner[1], cv=2)),
        lambda inner: make_pipeline(RFE(inner[1], n_features_to_select=3), SVC()),
    ],
)
@pytest.mark.filterwarnings("ignore:y contains no unlabeled", "ignore:The total space")
def test_a_wrapper_gives_its_originals_labels(wrap):
    inner = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis()).fit(*numbers())
    original, new = wrap(inner).fit(*numbers()), numbers(seed=1)[0]
    model = imported(skops.io.dumps(original))
    assert labels(model, new[:, model.schema.source_positions]) == original.predict(new).tolist()


def test_a_wrapper_that_changes_the_labels_is_refused():
    original = FixedThresholdClassifier(SVC(), threshold=1).fit(*numbers(2))
    assert "'FixedThresholdClassifier'" in refusal(imported, skops.io.dumps(original)).detail


FILLED = SimpleImputer(strategy="most_frequent")


@pytest.mark.parametrize("dtype", ["bool", "boolean", "object", "category", "int8", "Int64"])
@pytest.mark.parametrize(
    ("step", "takes_gaps"),
    [
        (None, False),
        ("passthrough", False),
        (MinMaxScaler(), False),
        (OneHotEncoder(drop="if_binary"), True),
        (make_pipeline(FILLED, OneHotEncoder()), True),
    ],
)
def test_a_column_of_booleans_or_integers(step, takes_gaps, dtype):
    rows, targets = numbers(3, 90)
    frame = pd.DataFrame({"size": rows[:, 0], "flag": pd.Series(rows[:, 1] > 52).astype(dtype)})
    frame["count"] = rows[:, 3].round().astype(int)
    if takes_gaps and dtype in ("boolean", "object", "Int64"):
        frame.loc[::7, "flag"] = None
    own = (StandardScaler(), ["size"]) if step is None else (step, ["flag", "count"])
    columns = make_column_transformer(own, remainder="passthrough", sparse_threshold=0)
    original = make_pipeline(columns, LinearDiscriminantAnalysis()).fit(frame, targets)
    model, expected = imported(skops.io.dumps(original)), original.predict(frame).tolist()
    for spell in (bool, int, lambda flag: str(bool(flag))):
        flags = [None if pd.isna(flag) else spell(flag) for flag in frame["flag"]]
        assert labels(model, frame.assign(flag=pd.Series(flags, dtype=object))) == expected
    if not takes_gaps:
        assert "is not a number" in refusal(labels, model, frame.assign(flag="yes")).detail


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_a_drawn_duel_goes_to_the_later_class_however_it_is_rounded(kernel):
    random = np.random.default_rng(0)
    for _ in range(10):
        one = random.normal(size=2)
        original = SVC(kernel=kernel, gamma=0.3).fit([one, one[::-1]], ["a", "b"])
        mirror = np.repeat(random.normal(size=(50, 1)), 2, axis=1)
        assert labels(imported(skops.io.dumps(original)), mirror) == ["b"] * 50
