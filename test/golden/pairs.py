"""Writes test/fixtures/pairs.golden.json: the token ids, segment ids and hidden states that transformers gives pairs of
texts, and a classifier's answers. Run tiny_bert.py, architectures.py and sequence_classification.py first.

    pip install torch transformers
    python test/golden/pairs.py
"""

import json
from pathlib import Path

import torch
import transformers as hf

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
SHORT, LONG = "北京房价", "女足夺冠上涨" * 4
# With an odd and an even limit, each text is cut alone, and both are cut with the first longer, shorter and as long.
PAIRS = [
    (SHORT, "上涨3%"),
    (SHORT, ""),
    ("", SHORT),
    ("京[SEP]</s>", "nba"),
    (LONG, SHORT),
    (SHORT, LONG),
    (LONG + SHORT, LONG),
    (LONG, LONG + SHORT),
    (LONG, LONG),
]
LIMITS = [15, 16]
WITH_HIDDEN_STATES = 2
MODELS = ["tiny-bert", "architectures/ernie", "architectures/xlm-roberta"]


def encode(tokenizer, limit, **options):
    """In a batch, as for training. Given one pair alone, the tokenizer takes an empty second text for none."""
    return tokenizer(*map(list, zip(*PAIRS)), truncation="longest_first", max_length=limit, **options)


def cases(folder):
    tokenizer, model = hf.AutoTokenizer.from_pretrained(folder), hf.AutoModel.from_pretrained(folder, dtype=torch.float32)
    for limit in LIMITS:
        inputs, types = encode(tokenizer, limit), encode(tokenizer, limit, return_token_type_ids=True)["token_type_ids"]
        for at, pair in enumerate(PAIRS):
            case = {"pair": pair, "maxTokens": limit, "ids": inputs["input_ids"][at], "segments": types[at]}
            if limit == LIMITS[0] and at < WITH_HIDDEN_STATES:
                hidden = model(**{key: torch.tensor([rows[at]]) for key, rows in inputs.items()}).last_hidden_state
                case["hidden"] = [round(value, 6) for value in hidden.flatten().tolist()]
            yield case


def answers(folder):
    tokenizer, model = hf.AutoTokenizer.from_pretrained(folder), hf.AutoModelForSequenceClassification.from_pretrained(folder)
    rows = model(**encode(tokenizer, None, padding=True, return_tensors="pt")).logits.softmax(1).tolist()
    return [{model.config.id2label[at]: round(value, 7) for at, value in enumerate(row)} for row in rows]


with torch.no_grad():
    golden = {
        "pairs": PAIRS,
        "encoders": {name: list(cases(FIXTURES / name)) for name in MODELS},
        "classifiers": {name: answers(FIXTURES / "classifiers" / name) for name in ["named", "xlm-roberta"]},
    }
(FIXTURES / "pairs.golden.json").write_text(json.dumps(golden, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")
