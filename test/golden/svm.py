"""Writes scikit-learn's TF-IDF and LinearSVC decision values for a few model-written titles.

Run from the project's root. Needs jieba and scikit-learn.
"""
import json
import unicodedata
from pathlib import Path

import jieba
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

TRAIN = [
    ("球队赢得比赛，比赛很精彩", 0),
    ("NBA球队更换教练", 0),
    ("冠军 冠军  冠军", 0),
    ("学生足球比赛", 0),
    ("银行球队", 0),
    ("银行提高利率", 1),
    ("股票价格下跌", 1),
    ("𠮷田投资股票😀", 1),
    ("银行球队", 1),
    ("学生参加考试", 2),
    ("大学提高学费", 2),
    ("老师和学生", 2),
    ("书", 2),
]
UNSEEN = ["nba比赛", "银行的股票股票", "大学\t\n老师", "😀𠮷", "农民收割小麦", ""]
CASES = [
    ({"unit": "character"}, 3),
    ({"unit": "character", "minNgram": 2, "maxNgram": 3, "cost": 10}, 3),
    ({"unit": "character", "maxNgram": 1, "cost": 0.1}, 2),
    ({"unit": "word"}, 3),
    ({"unit": "word", "minNgram": 2, "maxNgram": 2}, 3),
]


def words(text):
    return [unicodedata.normalize("NFKC", word).lower() for word in jieba.cut(text)]


def word_pairs(text):
    kept = [word for word in words(text) if word.strip()]
    return ["\t".join(pair) for pair in zip(kept, kept[1:])]


def analyser(model):
    if model["unit"] == "character":
        return {"analyzer": "char", "ngram_range": (model.get("minNgram", 1), model.get("maxNgram", 2))}
    return {"analyzer": word_pairs if "minNgram" in model else words}


def case(model, classes):
    texts, targets = zip(*[row for row in TRAIN if row[1] < classes])
    vectoriser = TfidfVectorizer(sublinear_tf=True, **analyser(model))
    svm = LinearSVC(C=model.get("cost", 1), dual=False, tol=1e-12).fit(vectoriser.fit_transform(texts), targets)
    rows, ngrams = vectoriser.transform([*texts, *UNSEEN]), vectoriser.get_feature_names_out()
    margins = svm.decision_function(rows).round(7).tolist()
    return {
        "model": model,
        "classes": classes,
        "texts": texts,
        "targets": targets,
        "rows": [{ngrams[column]: round(value, 7) for column, value in zip(row.indices, row.data)} for row in rows],
        "margins": [[-margin, margin] for margin in margins] if classes == 2 else margins,
    }


golden = {"unseen": UNSEEN, "cases": [case(*each) for each in CASES]}
Path("test/fixtures/svm.golden.json").write_text(json.dumps(golden, ensure_ascii=False) + "\n", encoding="utf-8")
