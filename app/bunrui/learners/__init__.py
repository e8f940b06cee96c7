"""The methods, each a scikit-learn-compatible estimator that works without the server."""

from bunrui.learners.base import Classifier
from bunrui.learners.fisher import Fisher
from bunrui.learners.knn import Knn
from bunrui.learners.mlp import Mlp
from bunrui.learners.nearest_prototype import NearestPrototype
from bunrui.learners.perceptron import Perceptron
from bunrui.learners.svm import Svm

LEARNERS: dict[str, type[Classifier]] = {
    "nearest_prototype": NearestPrototype,
    "perceptron": Perceptron,
    "knn": Knn,
    "fisher": Fisher,
    "svm": Svm,
    "mlp": Mlp,
}
