"""Writes word weights for a few model-written titles, from Python's jieba and scikit-learn's TF-IDF.

Run from the project's root. Needs jieba and scikit-learn.
"""
import json
from pathlib import Path

import jieba.posseg
from sklearn.feature_extraction.text import TfidfVectorizer

TRAIN = ["球队赢得精彩的比赛", "比赛非常激烈，球队输了比赛", "银行提高利率", "银行的利率很高", "NBA球队的3个教练"]
UNSEEN = ["农民迅速收割小麦", "球队球队和银行"]
FACTORS = {"n": 0.6, "v": 0.6, "j": 0.6, "a": 0.3, "d": 0.3}


def tagged(text):
    return [(word, tag) for word, tag in jieba.posseg.cut(text, HMM=False) if word.isalnum()]


def terms(text):
    return [word.lower() for word, _ in tagged(text)]


vocabulary = sorted({term for text in TRAIN + UNSEEN for term in terms(text)})
vectorizer = TfidfVectorizer(analyzer=terms, vocabulary=vocabulary, norm=None).fit(TRAIN)


def weighted(text):
    row, words = vectorizer.transform([text]).toarray()[0], tagged(text)
    tf_idf = [row[vocabulary.index(term)] / len(words) for term in terms(text)]
    itf_idf = [weight * FACTORS.get(tag[0], 0.1) for weight, (_, tag) in zip(tf_idf, words)]
    return {"text": text, "words": [word for word, _ in words], "tf-idf": tf_idf, "itf-idf": itf_idf}


golden = {"train": TRAIN, "texts": [weighted(text) for text in TRAIN + UNSEEN]}
Path("test/fixtures/text/weighting.json").write_text(json.dumps(golden, ensure_ascii=False) + "\n", encoding="utf-8")
