"""Writes test/fixtures/evaluation/label-set-comparison.json: on multi-label answers, SciPy's exact paired permutation
test and a plain bootstrap over rows and runs, both scored by scikit-learn.

    pip install scipy scikit-learn
    python test/golden/label_set_comparison.py
"""

import json
from pathlib import Path

import numpy as np
from scipy.stats import permutation_test
from sklearn.metrics import accuracy_score, f1_score

ROWS, RESAMPLES = 200, 2000
SCORERS = {
    "accuracy": accuracy_score,
    "microF1": lambda a, b: f1_score(a, b, average="micro"),
    "macroF1": lambda a, b: f1_score(a, b, average="macro"),
}
random = np.random.default_rng(0)
truth = random.random((ROWS, 3)) < [0.6, 0.35, 0.2]
hardness = random.random(truth.shape)


def run(error_rate):
    return truth ^ (hardness + random.normal(0, 0.04, truth.shape) < error_rate)


def named(flags):
    """A row's labels are letters of one string."""
    return ["".join(np.array(list("abc"))[row]) for row in flags]


sides = [[run(0.085) for _ in range(2)], [run(0.1) for _ in range(2)]]
# An exact test needs few disputed rows, so its second side is the first but for eight of them.
first = sides[0][0]
disputed = np.flatnonzero((first != sides[1][0]).any(axis=1))[:8]
second = first.copy()
second[disputed] = sides[1][0][disputed]
golden = {"truth": named(truth), "sides": [[named(one) for one in side] for side in sides], "second": named(second)}

for metric, scorer in SCORERS.items():

    def gap(*choices):
        scores = []
        for takes_second in choices:
            answers, rows = first.copy(), disputed[takes_second == 1]
            answers[rows] = second[rows]
            scores.append(scorer(truth, answers))
        return scores[0] - scores[1]

    choices = (np.zeros(len(disputed)), np.ones(len(disputed)))
    exact = permutation_test(choices, gap, permutation_type="samples", n_resamples=np.inf)
    means = np.empty((RESAMPLES, 2))
    for resample in range(RESAMPLES):
        rows = random.integers(ROWS, size=ROWS)
        for index, side in enumerate(sides):
            picks, counts = np.unique(random.integers(len(side), size=len(side)), return_counts=True)
            means[resample, index] = np.average([scorer(truth[rows], side[at][rows]) for at in picks], weights=counts)
    ours, theirs = (np.mean([scorer(truth, one) for one in side]) for side in sides)
    gaps = (means[:, 0] - means[:, 1]).round(12)
    golden[metric] = {
        "exact": {"mean": exact.statistic, "p": exact.pvalue},
        "spread": {"mean": ours, "interval": np.percentile(means[:, 0], [2.5, 97.5]).tolist()},
        "difference": {
            "mean": ours - theirs,
            "interval": np.percentile(gaps, [2.5, 97.5]).tolist(),
            "p": 2 * min((gaps <= 0).mean(), (gaps >= 0).mean()),
        },
    }
path = Path(__file__).resolve().parent.parent / "fixtures" / "evaluation" / "label-set-comparison.json"
path.write_text(json.dumps(golden, separators=(",", ":")) + "\n")
