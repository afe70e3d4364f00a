"""Labels one text with the weights of an acbilstm run: python predict.py RUN_FOLDER BERT_FOLDER TEXT."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file

from encoder import load_bert, load_tokenizer
from head import Head, probabilities
from text import analyse, features_of

best, folder, text = Path(sys.argv[1]) / "best", sys.argv[2], sys.argv[3]
config = json.loads((best / "classifier.json").read_text(encoding="utf-8"))["config"]
state = json.loads((best / "network.json").read_text(encoding="utf-8"))
torch.set_num_threads(config["threads"])

analysed = analyse(text, config["text"], set(state["text"]["stopWords"]))
counts = state["text"]["documents"], dict(state["text"]["documentFrequencies"])
tokenizer, bert = load_tokenizer(folder, config["encoder"]), load_bert(folder, config["encoder"].get("layers"))
features = features_of([analysed], config, counts, tokenizer, bert, 1)
head = Head(config["model"], load_file(best / "weights.safetensors"), "products + packed")
print(json.dumps({"probabilities": dict(zip(state["labels"], probabilities(head, features, [0])[0].tolist()))}))
