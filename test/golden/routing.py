"""Writes test/fixtures/evaluation/routing.json: exact binomial tests and Clopper-Pearson bounds from SciPy, and
Mahalanobis distances under scikit-learn's probabilistic PCA.

    pip install scipy scikit-learn
    python test/golden/routing.py
"""

import json
from pathlib import Path

import numpy as np
from scipy.stats import binom, binomtest
from sklearn.decomposition import PCA

random = np.random.RandomState(0)
tests = [(89, 0.05, 0.01), (90, 0.05, 0.01), (59, 0.05, 0.05), (1660, 0.1, 0.01), (5000, 0.001, 0.002), (200_000, 0.3, 0.01)]
golden = {"allowed": [[n, p, level, int((binom.cdf(np.arange(n + 1), n, p) <= level).sum()) - 1] for n, p, level in tests]}

# Twenty confidences, with 50 rows at each. The surest have wrong labels among them.
confidences = np.round(np.linspace(0.995, 0.6, 20), 3)
errors = random.binomial(50, 1 - confidences) + (np.arange(20) == 0)
rows, wrong = 50 * np.arange(1, 21), np.cumsum(errors)
upper = np.array([binomtest(int(k), int(n), alternative="less").proportion_ci(0.99).high for k, n in zip(wrong, rows)])
golden["sequence"] = {
    "groups": [[float(c), int(k)] for c, k in zip(confidences, errors)],
    "thresholds": [[p, float(confidences[upper <= p].min())] for p in (0.1, 0.15, 0.2)],
}

classes = np.arange(60) % 2
# Four strong directions, all across the one that scaling to length 1 removes.
directions = np.linalg.qr(np.c_[np.ones(8), random.randn(8, 4)])[0][:, 1:].T
vectors = 3 + classes[:, None] * random.randn(8) / 20 + random.randn(60, 4) @ directions / 10 + random.randn(60, 8) / 500
vectors, queries = np.round(vectors, 4), np.round(3 + random.randn(5, 8) / 2, 3)
unit = lambda x: x / np.linalg.norm(x, axis=1, keepdims=True)
means = np.array([unit(vectors)[classes == own].mean(0) for own in (0, 1)])
pca = PCA(4).fit(unit(vectors) - means[classes])
steps = unit(np.r_[queries, vectors[:5]])[:, None] - means
distances = np.einsum("qcd,de,qce->qc", steps, pca.get_precision(), steps).min(1) * pca.noise_variance_
golden["gaussian"] = {"vectors": vectors.tolist(), "queries": np.r_[queries, vectors[:5]].tolist(), "distances": distances.tolist()}

(Path(__file__).parent.parent / "fixtures/evaluation/routing.json").write_text(json.dumps(golden) + "\n")
