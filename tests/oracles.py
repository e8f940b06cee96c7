"""Quantities that scikit-learn does not report, worked out from its fitted models."""

import numpy as np
from scipy import sparse


def dual_objective(svc):
    """½βᵀKβ − Σ|β| of a two-class SVC, where Kβ is its decision function less the bias."""
    beta = sparse.csr_array(svc.dual_coef_).toarray()[0]
    pulls = svc.decision_function(svc.support_vectors_) - svc.intercept_[0]
    return beta @ pulls / 2 - np.abs(beta).sum()
