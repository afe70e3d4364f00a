"""Fine-tunes every weight of BertForSequenceClassification on the files of make_pairs.py: python pairs.py FOLDER.

It prints each epoch's accuracy on dev, and that of the best epoch on test. FOLDER/transformers.jsonl gets each test pair's
token ids, segment ids and predicted label.
"""

import copy
import json
import random
import sys
import time
from pathlib import Path

import torch
from torch.nn.utils import clip_grad_norm_
from transformers import BertForSequenceClassification, get_linear_schedule_with_warmup

from encoder import load_tokenizer, sorted_batches
from precision import autocast, precisions

MODEL, LABELS = "google-bert/bert-base-chinese", ["match", "other"]
EPOCHS, BATCH_SIZE, RATE, MAX_TOKENS = 3, 16, 3e-5, 128
BATCHES_SORTED_TOGETHER = 15

folder, precision = Path(sys.argv[1]), precisions()[-1]
torch.manual_seed(0)
random.seed(0)
tokenizer = load_tokenizer(MODEL, {"lowercase": "auto"})
model = BertForSequenceClassification.from_pretrained(MODEL, num_labels=len(LABELS))


def read(part):
    rows = [json.loads(line) for line in (folder / f"{part}.jsonl").read_text(encoding="utf-8").splitlines()]
    inputs = tokenizer([row["text"] for row in rows], [row["text_pair"] for row in rows], truncation="longest_first", max_length=MAX_TOKENS)
    return [{**{key: inputs[key][at] for key in inputs}, "labels": LABELS.index(row["label"])} for at, row in enumerate(rows)]


def run(rows):
    with autocast(precision):
        return model(**tokenizer.pad(rows, return_tensors="pt"))


def batches_of(rows):
    order, batches = random.sample(rows, len(rows)), []
    for first in range(0, len(order), BATCH_SIZE * BATCHES_SORTED_TOGETHER):
        pool = sorted(order[first : first + BATCH_SIZE * BATCHES_SORTED_TOGETHER], key=lambda row: len(row["input_ids"]))
        batches += [pool[at : at + BATCH_SIZE] for at in range(0, len(pool), BATCH_SIZE)]
    return random.sample(batches, len(batches))


@torch.no_grad()
def accuracy_on(rows):
    model.eval()
    for indices in sorted_batches([row["input_ids"] for row in rows], 2048):
        batch = [{key: value for key, value in rows[at].items() if key != "predicted"} for at in indices]
        for at, chosen in zip(indices, run(batch).logits.argmax(1).tolist()):
            rows[at]["predicted"] = chosen
    return sum(row["predicted"] == row["labels"] for row in rows) / len(rows)


train, dev, test = map(read, ["train", "dev", "test"])
steps = EPOCHS * len(batches_of(train))
optimiser = torch.optim.AdamW(model.parameters(), lr=RATE, weight_decay=0.01, fused=True)
schedule = get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
best = (-1, None)
for epoch in range(1, EPOCHS + 1):
    model.train()
    for batch in batches_of(train):
        optimiser.zero_grad()
        run(batch).loss.backward()
        clip_grad_norm_(model.parameters(), 1, foreach=True)
        optimiser.step()
        schedule.step()
    score = accuracy_on(dev)
    print(json.dumps({"epoch": epoch, "dev": score, "cpuSeconds": round(time.process_time())}), flush=True)
    if score > best[0]:
        best = (score, copy.deepcopy(model.state_dict()))

model.load_state_dict(best[1])
print(json.dumps({"precision": precision, "dev": best[0], "test": accuracy_on(test), "cpuSeconds": round(time.process_time())}))
(folder / "transformers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in test))
