"""Writes test/fixtures/few-labels.golden.json: the views that transformers gives texts with a prompt, and the scores of
the ridge classifier, whose choice is made here by SciPy's normal density and whose fit is scikit-learn's primal one.
Run tiny_bert.py first.

    pip install torch transformers scikit-learn scipy
    python test/golden/few_labels.py
"""

import json
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from scipy.optimize import minimize_scalar
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
PROMPT = "。[MASK][MASK]！分类：[MASK]>[MASK][MASK]。"
TEXTS, MAX_TOKENS = ["北京房价上涨", "", "女足夺冠上涨" * 4], 24
SHARES = [(1, 1, 2), (1, 3, 0), (1, 0, 4), (1, 0, 0)]
ROW_NOISE, NAME_NOISE = 0.7, 0.3
CLASSES, WIDTH = 3, 5


def views_of(text):
    tokenizer, model = (kind.from_pretrained(FIXTURES / "tiny-bert") for kind in (hf.AutoTokenizer, hf.AutoModel))
    prompt = tokenizer(PROMPT, add_special_tokens=False).input_ids
    own = tokenizer(text, add_special_tokens=False).input_ids[: MAX_TOKENS - 2 - len(prompt)]
    ids = torch.tensor([tokenizer.cls_token_id, *own, *prompt, tokenizer.sep_token_id])
    with torch.no_grad():
        hidden = model(ids[None]).last_hidden_state[0]
    blanks = hidden[ids == tokenizer.mask_token_id]
    parts = [hidden[1 : 1 + len(own)], blanks[:2], blanks[2:]]
    return [round(value, 5) for part in parts for value in part.mean(0).nan_to_num().tolist()]


def evidence(gram, targets, known):
    """Of the rows after the first `known`, given those, at the best scale of the covariance."""
    gain = np.linalg.solve(gram[:known, :known], gram[:known, known:]).T
    residuals, covariance = targets[known:] - gain @ targets[:known], gram[known:, known:] - gain @ gram[:known, known:]
    return -minimize_scalar(lambda log: -multivariate_normal(cov=np.exp(log) * covariance).logpdf(residuals.T).sum()).fun


def ridge_case(telling_view, misleading):
    random = np.random.default_rng(telling_view + 3 * misleading)
    centres = np.zeros((CLASSES, 3, WIDTH))
    centres[:, telling_view] = 2 * random.normal(size=(CLASSES, WIDTH))
    labels = np.array([0, 1, 2] * 4 + [0, 0])
    rows, fresh = (np.round(5 + centres[own] + random.normal(size=(len(own), 3, WIDTH)), 2) for own in (labels, [0, 1, 2]))
    names = np.round(np.roll(centres, int(misleading), 0) + 0.3 * random.normal(size=centres.shape), 2)

    mean, shares_of_rows = rows.mean(0), np.eye(CLASSES)[labels].mean(0)
    length = np.sqrt(((rows - mean) ** 2).sum(2).mean(0))[:, None]
    directions = names - names.mean(0)
    inputs = np.concatenate([directions / np.linalg.norm(directions, axis=2, keepdims=True), (rows - mean) / length])
    targets = np.concatenate([np.eye(CLASSES) - 1 / CLASSES, np.eye(CLASSES)[labels] - shares_of_rows])
    noise = np.array([NAME_NOISE] * CLASSES + [ROW_NOISE] * len(rows))

    def flat(views, shares):
        return (views * np.sqrt(np.array(shares) / sum(shares))[:, None]).reshape(len(views), -1)

    def evidence_of(choice):
        shares, first = choice
        own = flat(inputs[first:], shares)
        return evidence(own @ own.T + np.diag(noise[first:]), targets[first:], CLASSES - first)

    shares, first = max(((shares, first) for shares in SHARES for first in (0, CLASSES)), key=evidence_of)
    model = Ridge(fit_intercept=False).fit(flat(inputs[first:], shares), targets[first:], 1 / noise[first:])
    scores = model.predict(flat((fresh - mean) / length, shares)) + shares_of_rows
    arrays = {name: own.reshape(len(own), -1).tolist() for name, own in dict(rows=rows, names=names, fresh=fresh).items()}
    return {**arrays, "labels": labels.tolist(), "choice": [shares, first == 0], "scores": scores.tolist()}


golden = {
    "prompt": PROMPT,
    "maxTokens": MAX_TOKENS,
    "views": {text: views_of(text) for text in TEXTS},
    "ridge": [ridge_case(view, misleading) for view, misleading in [(0, False), (1, False), (2, False), (1, True)]],
}
(FIXTURES / "few-labels.golden.json").write_text(json.dumps(golden, ensure_ascii=False) + "\n", encoding="utf-8")
