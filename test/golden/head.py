"""Writes test/fixtures/head/: what PyTorch's own layers and AdamW compute for the ACBiLSTM head.

    pip install torch
    python test/golden/head.py

It works in double precision, and on each text by itself wherever it can, so that there is no mask to get wrong.
"""

import itertools
import json
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "head"
UNITS, CLASSES, L2 = 2, 3, 0.05
PAPER = {"kernelWidth": 3, "padding": "valid", "query": "summary", "values": "features", "scale": 1}

torch.set_default_dtype(torch.float64)


def draw(*shape, spread=1.0):
    """Multiples of 1/16, which are short in JSON and exact in half precision."""
    return (torch.randn(shape) * spread * 16).round() / 16


class Head(nn.Module):
    def __init__(self, width, reading):
        super().__init__()
        self.reading = reading
        self.conv = nn.Conv1d(width, 2 * UNITS, reading["kernelWidth"], padding=reading["padding"])
        self.lstm = nn.LSTM(2 * UNITS, UNITS, bidirectional=True)
        self.output = nn.Linear(2 * UNITS, CLASSES)
        torch.manual_seed(1)
        for name, parameter in self.named_parameters():
            parameter.data = draw(*parameter.shape, spread=width**-0.5 if name == "conv.weight" else 0.6)
            if "bias_hh" in name:  # One bias for each gate is enough.
                parameter.requires_grad_(False).zero_()

    def convolve(self, text):
        if self.reading["padding"] == "valid":
            text = F.pad(text, (0, 0, 0, max(0, self.reading["kernelWidth"] - len(text))))
        return F.selu(self.conv(text.T).T)

    def forward(self, texts, input_dropout=1, text_dropout=1):
        features = [self.convolve(text * kept) for text, kept in zip(texts, input_dropout * torch.ones(len(texts), 1))]
        packed, (last, _) = self.lstm(pack_sequence(features, enforce_sorted=False))
        pooled = []
        for feature, states, summary in zip(features, unpack_sequence(packed), torch.cat(tuple(last), 1)):
            query = summary[None] if self.reading["query"] == "summary" else states
            attention = (self.reading["scale"] * F.cosine_similarity(feature, query, dim=1, eps=1e-6)).softmax(0)
            pooled.append(attention @ (feature if self.reading["values"] == "features" else states))
        return self.output(torch.stack(pooled) * text_dropout)

    def loss(self, logits, targets):
        return F.cross_entropy(logits, torch.tensor(targets)) + L2 * self.output.weight.square().sum()

    def export(self, part):
        """`part` of each parameter, under the project's names and in its layout."""

        def gates(parameter):  # input, forget, candidate, output -> input, forget, output, candidate
            chunks = part(parameter).chunk(4)
            return torch.cat([chunks[index] for index in (0, 1, 3, 2)])

        tensors = {
            "conv.kernel": part(self.conv.weight).permute(2, 1, 0),
            "conv.bias": part(self.conv.bias),
            "output.kernel": part(self.output.weight).T,
            "output.bias": part(self.output.bias),
        }
        for direction, ending in (("forward", "l0"), ("backward", "l0_reverse")):
            tensors[f"{direction}.kernel"] = gates(getattr(self.lstm, f"weight_ih_{ending}")).T
            tensors[f"{direction}.recurrentKernel"] = gates(getattr(self.lstm, f"weight_hh_{ending}")).T
            tensors[f"{direction}.bias"] = gates(getattr(self.lstm, f"bias_ih_{ending}"))
        return {name: flat(tensor) for name, tensor in tensors.items()}


def flat(tensor):
    return [round(value, 6) for value in tensor.flatten().tolist()]


def write(name, golden):
    (FOLDER / name).write_text(json.dumps(golden, separators=(",", ":")) + "\n")


def readings():
    width = 5
    torch.manual_seed(0)
    texts = [draw(length, width) for length in (4, 1, 8, 2, 3, 1, 6)]
    texts[5][:] = 0  # a text with no words
    texts[6][1:4] = 0  # a whole window of words that weigh nothing
    targets = [0, 2, 1, 1, 2, 0, 1]
    dropouts = {"input": 2.0 * (torch.rand(7, width) > 0.2), "text": 2.0 * (torch.rand(7, 2 * UNITS) > 0.2)}

    choices = {"padding": ["valid", "same"], "query": ["summary", "position"], "values": ["features", "states"]}
    choices["scale"] = [1, 7]
    changes = [dict(zip(choices, chosen)) for chosen in itertools.product(*choices.values())]
    changes += [{"kernelWidth": 1}, {"kernelWidth": 4}, {"kernelWidth": 4, "padding": "same"}, {"scale": 0}]
    cases, weights = [], {}
    for change, has_biases in [*((change, True) for change in changes), ({}, False), ({"query": "position"}, False)]:
        head = Head(width, PAPER | change)
        if not has_biases:  # As at the start of training: zero vectors then reach the cosine.
            for name, parameter in head.named_parameters():
                parameter.data *= "bias" not in name
        inputs = [text.clone().requires_grad_() for text in texts]
        logits = head(inputs, dropouts["input"], dropouts["text"])
        loss = head.loss(logits, targets)
        loss.backward()
        weights_name = f"width {head.reading['kernelWidth']}" + ("" if has_biases else ", no biases")
        weights[weights_name] = head.export(lambda parameter: parameter.data)
        cases.append(
            {
                "settings": head.reading | {"units": UNITS, "l2": L2},
                "weights": weights_name,
                "logits": flat(logits),
                "loss": loss.item(),
                "gradients": head.export(lambda parameter: parameter.grad),
                "textGradients": flat(torch.cat([text.grad for text in inputs])),
            }
        )
    batch = {"width": width, "classes": CLASSES, "texts": [flat(text) for text in texts], "targets": targets}
    masks = {name: flat(mask) for name, mask in dropouts.items()}
    write("readings.json", batch | {"dropouts": masks, "weights": weights, "cases": cases})


def training():
    width = 32  # that of the tiny BERT
    settings = {"weightDecay": 0.3, "clipNorm": 1.2}
    torch.manual_seed(0)
    texts = [draw(length, width) for length in (4, 1, 6, 2, 3, 5)]
    targets = [0, 2, 1, 1, 2, 0]
    head = Head(width, PAPER)
    before = head.export(lambda parameter: parameter.data)
    trained = [parameter for parameter in head.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(
        [
            {"params": [each for each in trained if each.dim() > 1], "weight_decay": settings["weightDecay"]},
            {"params": [each for each in trained if each.dim() == 1], "weight_decay": 0},
        ]
    )
    steps = []
    for rows, rate in zip([[0, 1, 2, 3], [4, 5, 0], [1, 3], [2, 5, 4, 1]] * 2, [0.01, 0.03, 0.03, 0.02] * 2):
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.zero_grad()
        loss = head.loss(head([texts[row] for row in rows]), [targets[row] for row in rows])
        loss.backward()
        norm = nn.utils.clip_grad_norm_(trained, settings["clipNorm"])
        optimizer.step()
        steps.append({"rows": rows, "learningRate": rate, "loss": loss.item(), "gradientNorm": norm.item()})
    assert len({step["gradientNorm"] > settings["clipNorm"] for step in steps}) == 2, "clip some steps, not all"
    write(
        "training.json",
        {
            "model": PAPER | {"units": UNITS, "l2": L2, "dropout": 0, "inputDropout": 0},
            "training": settings,
            "texts": [flat(text) for text in texts],
            "targets": targets,
            "before": before,
            "steps": steps,
            "after": head.export(lambda parameter: parameter.data),
            "probabilities": flat(head(texts).softmax(1)),
        },
    )


readings()
training()
