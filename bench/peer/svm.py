"""The scikit-learn side of the svm row: python svm.py."""

import logging
from functools import partial

import jieba
import sklearn
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from serving import race, serve

ANALYSERS = {
    "character": {"analyzer": "char", "ngram_range": (1, 2)},
    "word": {"analyzer": lambda text: [word.lower() for word in jieba.cut(text)]},
}


class Worker:
    def __init__(self):
        self.rankings = {}

    def version(self):
        return sklearn.__version__

    def tune(self, dataset, unit):
        """Keeps the texts, and ranks liblinear's two solvers on the first corpus that it gets for this unit."""
        self.unit = unit
        self.texts = {split: [row["text"] for row in dataset[split]] for split in ("train", "dev", "test")}
        self.labels = [row["label"] for row in dataset["train"]]
        if unit in self.rankings:
            return self.rankings[unit]
        rows = self.vectoriser().fit_transform(self.texts["train"])

        def solve(solver):
            self.svm(solver).fit(rows, self.labels)
            return 1

        self.rankings[unit] = race({solver: partial(solve, solver) for solver in ("dual", "primal")}, 1)
        return self.rankings[unit]

    def vectoriser(self):
        return TfidfVectorizer(sublinear_tf=True, **ANALYSERS[self.unit])

    def svm(self, solver):
        return LinearSVC(dual=solver == "dual", random_state=0)

    def fit_and_predict(self):
        """Returns the labels of the test rows. The dev rows are predicted too, as acbilstm does."""
        vectoriser = self.vectoriser()
        svm = self.svm(self.rankings[self.unit][0]["name"]).fit(vectoriser.fit_transform(self.texts["train"]), self.labels)
        svm.predict(vectoriser.transform(self.texts["dev"]))
        return svm.predict(vectoriser.transform(self.texts["test"])).tolist()


jieba.setLogLevel(logging.WARNING)
serve(Worker())
