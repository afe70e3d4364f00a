"""Makes pairs from CSL's papers: python make_pairs.py papers.tsv FOLDER.

A pair is a title with its own keywords (match), or with those of another paper of its discipline (other). The papers are
dealt to train, dev and test first, so no title and no list of keywords is in two parts. A training paper gives one pair,
and a held-out paper one of each kind.
"""

import csv
import json
import random
import sys
from pathlib import Path

SHARES = {"test": 0.25, "dev": 0.15, "train": 1}

source, folder = Path(sys.argv[1]), Path(sys.argv[2])
random.seed(0)
disciplines = {}
with source.open(encoding="utf-8", newline="") as file:
    for paper in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
        disciplines.setdefault(paper["discipline"], []).append(paper)

parts = {name: [] for name in SHARES}
for papers in disciplines.values():
    random.shuffle(papers)
    size = len(papers)
    for name, share in SHARES.items():
        count = round(share * size)
        if min(count, len(papers)) < 2:  # One paper alone has no other's keywords to take.
            continue
        own, papers = papers[:count], papers[count:]
        for at, paper in enumerate(own):
            kinds = [("match", paper), ("other", own[at - 1])]
            for label, donor in [random.choice(kinds)] if name == "train" else kinds:
                parts[name].append({"text": paper["title"], "text_pair": donor["keywords"].replace("_", "，"), "label": label})

folder.mkdir(parents=True, exist_ok=True)
for name, rows in parts.items():
    random.shuffle(rows)
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    print(name, len(rows))
