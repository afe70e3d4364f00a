"""Writes test/fixtures/evaluation/metrics.json with scikit-learn and SciPy: python test/golden/metrics.py"""

import json
from pathlib import Path

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score, precision_recall_fscore_support

rng = np.random.default_rng(0)


def noisy(shares, rows, noise):
    truth = rng.choice(len(shares), rows, p=shares)
    return truth, np.where(rng.random(rows) < noise, rng.integers(len(shares), size=rows), truth)


def case(name, classes, truth, predicted, bootstrap=False):
    truth, predicted = np.array(truth), np.array(predicted)
    labels = [f"c{index}" for index in range(classes)]
    wilson = binomtest(int((truth == predicted).sum()), len(truth)).proportion_ci(method="wilson")
    scores = {"accuracy": accuracy_score(truth, predicted), "accuracyInterval": list(wilson)}
    for average in ["macro", "weighted"]:
        p, r, f, _ = precision_recall_fscore_support(truth, predicted, average=average, zero_division=0)
        scores |= {f"{average}Precision": p, f"{average}Recall": r, f"{average}F1": f}
    columns = precision_recall_fscore_support(truth, predicted, labels=range(classes), zero_division=0)
    scores["perClass"] = {
        label: {"precision": p, "recall": r, "f1": f, "support": int(n)} for label, p, r, f, n in zip(labels, *columns)
    }
    scores["confusion"] = confusion_matrix(truth, predicted, labels=range(classes)).tolist()
    result = {"name": name, "labels": labels, "truth": truth.tolist(), "predicted": predicted.tolist(), "scores": scores}
    if bootstrap:
        samples = rng.integers(len(truth), size=(3000, len(truth)))
        resampled = [f1_score(truth[rows], predicted[rows], average="macro") for rows in samples]
        result["bootstrap"] = np.quantile(resampled, [0.025, 0.975]).tolist()
    return result


cases = [
    case("balanced", 4, *noisy([0.25] * 4, 400, 0.2), bootstrap=True),
    case("skewed", 5, *noisy([0.6, 0.2, 0.1, 0.06, 0.04], 500, 0.3), bootstrap=True),
    case("classes never true, never predicted or absent", 5, [0, 0, 0, 1, 1, 2], [0, 0, 3, 1, 0, 1]),
    case("all right", 2, [0, 1, 1], [0, 1, 1]),
    case("all wrong", 2, [0, 1, 1], [1, 0, 0]),
]
target = Path(__file__).parent.parent / "fixtures/evaluation/metrics.json"
target.write_text("[\n" + ",\n".join(json.dumps(one, separators=(",", ":")) for one in cases) + "\n]\n")
