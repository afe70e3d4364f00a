"""Writes PyTorch's losses, weights and logits after a few steps of the student on a teacher's softened probabilities,
with a softmax and with sigmoids.

Run from the project's root. Needs torch.
"""
import json
from pathlib import Path

import torch

SOFTENING, DENSE_RATE_SHARE = 2, 0.005
NGRAMS, UNITS, CLASSES = 6, 5, 3
RATES = [0.9, 0.7, 0.5, 0.3]

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
shapes = {
    "hidden.kernel": (NGRAMS, UNITS),
    "hidden.bias": (UNITS,),
    "output.kernel": (CLASSES, UNITS),
    "output.bias": (CLASSES,),
}
weights = {name: torch.randn(shape, requires_grad=True) for name, shape in shapes.items()}
rows = torch.rand(len(RATES), NGRAMS) * (torch.rand(len(RATES), NGRAMS) < 0.6)
teacher = 3 * torch.randn(len(RATES), CLASSES)


def logits_of(inputs):
    hidden = torch.relu(inputs @ weights["hidden.kernel"] + weights["hidden.bias"])
    return torch.nn.functional.linear(hidden, weights["output.kernel"], weights["output.bias"])


def snapshot():
    return {name: {"shape": list(value.shape), "data": value.flatten().tolist()} for name, value in weights.items()}


def train(activate, loss_of):
    losses = []
    for name, value in weights.items():
        value.data = torch.tensor(before[name]["data"]).reshape(value.shape)
    table, *dense = weights.values()
    for row, opinion, rate in zip(rows, teacher, RATES):
        optimiser = torch.optim.SGD([{"params": [table]}, {"params": dense, "lr": DENSE_RATE_SHARE * rate}], lr=rate)
        optimiser.zero_grad()
        loss = loss_of(logits_of(row), activate(opinion / SOFTENING), reduction="sum")
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return {"teacher": activate(teacher).tolist(), "losses": losses, "after": snapshot(), "logits": logits_of(rows).tolist()}


before = snapshot()
golden = {
    "before": before,
    "rows": rows.tolist(),
    "rates": RATES,
    "softmax": train(lambda logits: logits.softmax(-1), torch.nn.functional.cross_entropy),
    "sigmoid": train(torch.sigmoid, torch.nn.functional.binary_cross_entropy_with_logits),
}
Path("test/fixtures/student.golden.json").write_text(json.dumps(golden) + "\n")
