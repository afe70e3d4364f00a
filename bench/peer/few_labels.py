"""Python's usual ways with few labels, for bench:few-labels: python few_labels.py THREADS."""

import sys
import tempfile
import time
from contextlib import redirect_stdout

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from serving import serve

ENCODER = "google-bert/bert-base-chinese"
MAX_TOKENS = 128
BINS = 15


def columns(rows):
    """The vocabulary has no capitals, so acbilstm lower-cases too."""
    return [row["text"].lower() for row in rows], np.array([row["label"] for row in rows])


def scored(classes, probabilities, truth, seconds):
    confidence, is_right = probabilities.max(1), classes[probabilities.argmax(1)] == truth
    gaps = np.bincount(np.ceil(confidence * BINS).astype(int), confidence - is_right)
    return {"accuracy": is_right.mean(), "calibrationError": np.abs(gaps).sum() / len(truth), "seconds": seconds}


def mean_pooled_bert():
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(ENCODER, device="cpu")
    model.max_seq_length = MAX_TOKENS
    return model


def encode(model, texts):
    with torch.autocast("cpu", torch.bfloat16):
        return model.encode(texts, convert_to_tensor=True).float().numpy()


class Worker:
    fresh_vectors = None

    def svm(self, rows, fresh, *_):
        started = time.perf_counter()
        vectoriser = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True)
        model = make_pipeline(vectoriser, LinearSVC(random_state=0)).fit(*columns(rows))
        seconds = time.perf_counter() - started
        return {"accuracy": model.score(*columns(fresh)), "seconds": seconds}

    def logistic(self, rows, fresh, *_):
        """On the standardised mean vectors of BERT's last layer."""
        (texts, labels), (fresh_texts, truth) = columns(rows), columns(fresh)
        started = time.perf_counter()
        bert = mean_pooled_bert()
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(encode(bert, texts), labels)
        seconds = time.perf_counter() - started
        if self.fresh_vectors is None:
            self.fresh_vectors = encode(bert, fresh_texts)
        return scored(model.classes_, model.predict_proba(self.fresh_vectors), truth, seconds)

    def setfit(self, rows, fresh, seed, iterations):
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        (texts, labels), (fresh_texts, truth) = columns(rows), columns(fresh)
        classes, targets = np.unique(labels, return_inverse=True)
        started = time.perf_counter()
        # Its progress must not reach stdout, which carries the answers.
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
            model = SetFitModel(mean_pooled_bert(), LogisticRegression(max_iter=1000))
            arguments = TrainingArguments(
                folder, num_iterations=iterations, seed=seed, save_strategy="no", report_to="none", show_progress_bar=False
            )
            trainer = Trainer(model, arguments, train_dataset=Dataset.from_dict({"text": texts, "label": targets}))
            with torch.autocast("cpu", torch.bfloat16, cache_enabled=False):
                trainer.train_embeddings(texts, targets.tolist(), args=arguments)
        model.model_head.fit(encode(model.model_body, texts), targets)
        seconds = time.perf_counter() - started
        return scored(classes, model.model_head.predict_proba(encode(model.model_body, fresh_texts)), truth, seconds)


torch.set_num_threads(int(sys.argv[1]))
serve(Worker())
