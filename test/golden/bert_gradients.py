"""Writes samples of the gradients that transformers computes for the tiny BERT. Run tiny_bert.py first.

The loss is the sum, over the golden texts, of each hidden value times the sine of its index in its text.
"""

import json
import re
from pathlib import Path

import torch
from transformers import BertModel

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
SAMPLES = 8
RENAMES = [
    (r"encoder\.layer\.", "layer"),
    (r"_embeddings\.weight", ""),
    (r"token_type", "type"),
    (r"attention\.self\.", ""),
    (r"attention\.output\.dense", "attentionOutput"),
    (r"attention\.output\.LayerNorm", "attentionNorm"),
    (r"intermediate\.dense", "inner"),
    (r"output\.dense", "output"),
    (r"output\.LayerNorm", "outputNorm"),
    (r"LayerNorm", "norm"),
    (r"(?<=orm\.)weight", "scale"),
    (r"weight", "kernel"),
]

model = BertModel.from_pretrained(FIXTURES / "tiny-bert", add_pooling_layer=False).double().eval()
for case in json.loads((FIXTURES / "tiny-bert.golden.json").read_text(encoding="utf-8")):
    hidden = model(torch.tensor([case["ids"]])).last_hidden_state.flatten()
    (hidden @ torch.arange(len(hidden)).double().sin()).backward()

golden = {}
for name, parameter in model.named_parameters():
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    gradient = parameter.grad.flatten()
    used = gradient.nonzero().flatten()  # Most rows of a table have no gradient.
    indices = used[torch.linspace(0, len(used) - 1, SAMPLES).long()]
    values = [round(value, 6) for value in gradient[indices].tolist()]
    golden[name] = {"norm": round(gradient.norm().item(), 6), "indices": indices.tolist(), "values": values}
(FIXTURES / "tiny-bert.gradients.json").write_text(json.dumps(golden, separators=(",", ":")) + "\n")
