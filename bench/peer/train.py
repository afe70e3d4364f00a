"""The tuned pipeline, from a file of titles to a saved model: python train.py JOB.json. It prints JSON."""

import hashlib
import json
import math
import sys
from collections import Counter, defaultdict
from pathlib import Path

import torch

from encoder import load_bert, load_tokenizer
from head import Head, Trainer, initial_weights, probabilities
from text import analyse, features_of


def read_splits(settings):
    """Train, dev and test rows as (text, label). Texts with two labels go; each class is cut in hash order."""
    labels_of = defaultdict(set)
    for line in Path(settings["path"]).read_text(encoding="utf-8").strip().split("\n")[1:]:
        label, text = line.split("\t", 1)
        labels_of[text.strip()].add(label)
    classes = defaultdict(list)
    seed = settings["splitSeed"]
    for text in sorted(labels_of, key=lambda text: hashlib.sha256(f"{seed}\t{text}".encode()).digest()):
        if len(labels_of[text]) == 1:
            (label,) = labels_of[text]
            classes[label].append((text, label))
    train, dev, test = [], [], []
    for rows in classes.values():
        tests, devs = (int(len(rows) * settings[share] + 1e-9) for share in ("testShare", "devShare"))
        test += rows[:tests]
        dev += rows[tests : tests + devs]
        train += rows[tests + devs :]
    return train, dev, test


def rate_factor(step, total, settings):
    warmup = int(settings["warmupShare"] * total)
    if step < warmup:
        return (step + 1) / warmup
    done = (step - warmup) / (total - warmup)
    return {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1}[settings["schedule"]]


def main(job):
    config, out = job["config"], Path(job["out"])
    settings = config["training"]
    torch.set_num_threads(config["threads"])
    torch.manual_seed(config["seed"])
    splits = read_splits(config["data"])
    rows = [row for split in splits for row in split]
    train, dev, test = torch.arange(len(rows)).split([len(split) for split in splits])
    labels = sorted({label for _, label in rows})
    targets = torch.tensor([labels.index(label) for _, label in rows])

    stop_words = set(job["stopWords"])
    analysed = [analyse(text, config["text"], stop_words) for text, _ in rows]
    frequencies = Counter(term for _, words in analysed[: len(train)] for term in {word[2] for word in words})
    tokenizer, bert = load_tokenizer(job["folder"], config["encoder"]), load_bert(job["folder"], job["layers"])
    features = features_of(analysed, config, (len(train), frequencies), tokenizer, bert, job["batchTokens"])

    weights = initial_weights(config["model"], bert.config.hidden_size, len(labels))
    head = Head(config["model"], weights, job["variant"])
    trainer = Trainer(head, settings)
    steps = math.ceil(len(train) / settings["batchSize"])
    total = steps * settings["epochs"]
    schedule = torch.optim.lr_scheduler.LambdaLR(trainer.optimizer, lambda step: rate_factor(step, total, settings))

    def by_length(indices):
        return indices[features.lengths[indices].argsort(stable=True)]

    def accuracy(split):
        batches = by_length(split).split(128)
        hits = sum(int((probabilities(head, features, batch).argmax(1) == targets[batch]).sum()) for batch in batches)
        return hits / len(split)

    out.mkdir()
    (out / "text.json").write_text(json.dumps({"labels": labels, "documents": len(train), "frequencies": frequencies}))
    best = -1
    for _ in range(settings["epochs"]):
        batches = by_length(train[torch.randperm(len(train))]).tensor_split(steps)
        for index in torch.randperm(steps):
            trainer.step(*features.batch(batches[index]), targets[batches[index]])
            schedule.step()
        if (score := accuracy(dev)) > best:
            best = score
            torch.save(head.state_dict(), out / "best.pt")
    head.load_state_dict(torch.load(out / "best.pt"))
    counts = {"train": len(train), "dev": len(dev), "test": len(test)}
    print(json.dumps({"rows": counts, "steps": total, "dev": {"accuracy": best}, "test": {"accuracy": accuracy(test)}}))


main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
