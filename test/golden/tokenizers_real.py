"""Writes hashes of the ids and offsets that `transformers` gives for 1,000 real titles.

Run from the project's root, with ACBILSTM_DATA set. Needs transformers.
"""
import hashlib
import json
import os
from pathlib import Path

from transformers import AutoTokenizer

MODELS = {
    "google-bert/bert-base-chinese": {"do_lower_case": True},  # what `lowercase: auto` chooses
    "google-bert/bert-base-multilingual-cased": {},
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": {},
}


def titles(file):
    lines = (Path(os.environ["ACBILSTM_DATA"]) / file).read_text(encoding="utf-8").split("\n")[1:-1]
    return [line.split("\t")[1] for line in lines[::16][:500]]


def digest(value):
    return hashlib.sha256(json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()).hexdigest()


def utf16(text, index):
    return len(text[:index].encode("utf-16-le")) // 2


texts = titles("fudan/titles.tsv") + titles("thucnews/test.tsv")
golden = {"titles": digest(texts), "models": {}}
for model, options in MODELS.items():
    encodings = AutoTokenizer.from_pretrained(model, **options)(texts, return_offsets_mapping=True)
    spans = [
        [[utf16(text, start), utf16(text, end)] for start, end in offsets]
        for text, offsets in zip(texts, encodings["offset_mapping"])
    ]
    golden["models"][model] = {"ids": digest(encodings["input_ids"]), "spans": digest(spans)}
Path("test/fixtures/tokenizers/real.json").write_text(json.dumps(golden, indent=2) + "\n")
