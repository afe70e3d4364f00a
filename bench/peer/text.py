"""From texts to weighted word vectors, with Python's jieba. It follows the same settings as acbilstm."""

import logging
import math
import re
import unicodedata
from collections import Counter

import jieba.posseg
import torch

from encoder import encode, sorted_batches
from head import Features

jieba.setLogLevel(logging.ERROR)
CONTENT, CHINESE = re.compile(r"[^\W_]"), re.compile("[\u4e00-\u9fff]")


def term_of(word):
    return unicodedata.normalize("NFKC", word).lower()


def analyse(text, settings, stop_words):
    """What BERT reads, and its words as (start, end, term, tag)."""
    words, end = [], 0
    for word, tag in jieba.posseg.cut(text, HMM=settings["hmm"]):
        end += len(word)
        if word.strip():
            words.append((end - len(word), end, term_of(word), tag))
    kept = [word for word in words if word[2] not in stop_words]
    kept = [word for word in kept if CONTENT.search(word[2]) or not settings["dropPunctuation"]] or words
    if settings["dropStopWords"] == "after":
        return text, kept
    joined, moved = "", []
    for start, end, term, tag in kept:
        moved.append((len(joined), len(joined) + end - start, term, tag))
        joined += text[start:end]
    return joined, moved


def factor_of(term, tag, settings):
    if settings["type"] != "itf-idf":
        return 1
    if tag == "eng":
        return settings[settings["english"]]
    if tag[0] in "nvj" or (tag == "x" and CHINESE.search(term)):
        return settings["alpha"]
    return settings["beta" if tag[0] in "ad" else "gamma"]


def weigh(words, settings, documents, frequencies):
    if settings["type"] == "none" or not words:
        return [1] * len(words)
    counts = Counter(term for _, _, term, _ in words)
    weights = []
    for _, _, term, tag in words:
        idf = math.log((1 + documents) / (1 + frequencies.get(term, 0))) + 1
        weights.append(counts[term] / len(words) * idf * factor_of(term, tag, settings))
    scale = {"none": 1, "l2": math.hypot(*weights), "mean": sum(weights) / len(weights)}[settings["normalize"]]
    return [weight / (scale or 1) for weight in weights]


def pooling_matrix(words, weights, offsets, unit):
    """[units, tokens]: times a text's token vectors, it gives the head's input."""
    overlaps = [[start < last and first < end for first, last in offsets] for start, end, _, _ in words]
    overlaps = torch.tensor(overlaps, dtype=torch.float32).view(len(words), len(offsets))
    weighted = overlaps * torch.tensor(weights)[:, None]
    if unit == "word":
        counts, rows = overlaps.sum(1), weighted
    else:
        counts, rows = overlaps.sum(0), weighted.sum(0).diag()
    matrix = (rows / counts[:, None])[counts > 0]
    return matrix if len(matrix) else torch.zeros(1, len(offsets))


def features_of(analysed, config, counts, tokenizer, bert, batch_tokens):
    """`counts` is the number of training texts and the document frequency of each term."""
    tokenised = tokenizer(
        [text for text, _ in analysed],
        truncation=True,
        max_length=config["encoder"]["maxTokens"],
        return_offsets_mapping=True,
    )
    ids, offsets = tokenised["input_ids"], tokenised["offset_mapping"]
    units = [None] * len(ids)
    for batch in sorted_batches(ids, batch_tokens):
        for index, vectors in zip(batch, encode(bert, [ids[index] for index in batch])):
            words = analysed[index][1]
            weights = weigh(words, config["weighting"], *counts)
            units[index] = pooling_matrix(words, weights, offsets[index], config["text"]["unit"]) @ vectors
    return Features(torch.cat(units), [len(vectors) for vectors in units])
