"""Writes test/fixtures/comparison.json: a plain bootstrap over rows and runs, scored by scikit-learn, and Holm's
correction from statsmodels.

    pip install scikit-learn statsmodels
    python test/golden/comparison.py
"""

import json
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, f1_score
from statsmodels.stats.multitest import multipletests

ROWS, RESAMPLES = 300, 4000
random = np.random.default_rng(0)
truth = random.choice(3, ROWS, p=[0.6, 0.3, 0.1])
hardness = random.random(ROWS)


def run(error_rate):
    is_wrong = hardness + random.normal(0, 0.08, ROWS) < error_rate
    return np.where(is_wrong, (truth + 1 + (hardness * 1000).astype(int) % 2) % 3, truth)


sides = [[run(0.17) for _ in range(3)], [run(0.2) for _ in range(2)]]
scorers = {"accuracy": accuracy_score, "macroF1": lambda a, b: f1_score(a, b, average="macro")}
golden = {"truth": truth.tolist(), "sides": [[one.tolist() for one in side] for side in sides]}
for metric, scorer in scorers.items():
    means = np.empty((RESAMPLES, 2))
    for resample in range(RESAMPLES):
        rows = random.integers(ROWS, size=ROWS)
        for index, side in enumerate(sides):
            picks = random.integers(len(side), size=len(side))
            means[resample, index] = np.mean([scorer(truth[rows], side[pick][rows]) for pick in picks])
    scores = [[scorer(truth, one) for one in side] for side in sides]
    gaps = (means[:, 0] - means[:, 1]).round(12)
    golden[metric] = {
        "spread": {
            "mean": np.mean(scores[0]),
            "sd": np.std(scores[0], ddof=1),
            "interval": np.percentile(means[:, 0], [2.5, 97.5]).tolist(),
        },
        "difference": {
            "mean": np.mean(scores[0]) - np.mean(scores[1]),
            "interval": np.percentile(gaps, [2.5, 97.5]).tolist(),
            "p": 2 * min((gaps <= 0).mean(), (gaps >= 0).mean()),
        },
    }
ps = [0.04, 0.001, 0.3, 0.011, 0.012, 0.9, 0.04]
golden["holm"] = {"ps": ps, "adjusted": multipletests(ps, method="holm")[1].tolist()}
path = Path(__file__).resolve().parent.parent / "fixtures" / "comparison.json"
path.write_text(json.dumps(golden, separators=(",", ":")) + "\n")
