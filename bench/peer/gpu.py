"""The PyTorch side of the GPU benchmark: python gpu.py THREADS. It needs nothing but torch."""

import sys
from functools import partial

import torch
from torch import nn

from head import VARIANTS, Features, Head, Trainer, initial_weights
from serving import race, serve

DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


class Worker:
    def describe(self):
        name = torch.cuda.get_device_name() if DEVICE == "cuda" else None
        return {"version": torch.__version__, "device": DEVICE, "name": name}

    def start_encoder(self, shape, lengths):
        """nn.TransformerEncoderLayer is BERT's layer, and has PyTorch's fused inference path."""
        sizes = shape["width"], shape["heads"], shape["innerWidth"]
        layer = nn.TransformerEncoderLayer(*sizes, activation="gelu", batch_first=True)
        self.table = nn.Embedding(shape["vocabularySize"], shape["width"]).to(DEVICE)
        self.encoder = nn.TransformerEncoder(layer, shape["layers"], enable_nested_tensor=False).to(DEVICE).eval()
        self.lengths = torch.tensor(sorted(lengths))
        self.batch_size = race({size: partial(self.encode, size) for size in (32, 128, 512)}, 1)[0]["name"]

    @torch.inference_mode()
    def encode(self, batch_size=None):
        """One length-sorted pass, with its vectors brought back to the host."""
        for lengths in self.lengths.split(batch_size or self.batch_size):
            is_padding = torch.arange(int(lengths[-1])) >= lengths[:, None]
            ids = torch.randint(self.table.num_embeddings, is_padding.shape)
            self.encoder(self.table(ids.to(DEVICE)), src_key_padding_mask=is_padding.to(DEVICE)).cpu()
        return 1

    def start_head(self, config, width, classes, lengths, batches):
        self.features = Features(torch.randn(sum(lengths), width, device=DEVICE), lengths)
        self.targets = torch.randint(classes, [len(lengths)], device=DEVICE)
        self.batches = [torch.tensor(rows) for rows in batches]
        weights = initial_weights(config["model"], width, classes)
        heads = {name: Head(config["model"], weights, name).to(DEVICE) for name in VARIANTS}
        trainers = {name: Trainer(head, config["training"]) for name, head in heads.items()}
        ranking = race({name: partial(self.steps, each) for name, each in trainers.items()}, 1)
        self.trainer = trainers[ranking[0]["name"]]

    def steps(self, trainer=None):
        for rows in self.batches:
            loss = (trainer or self.trainer).step(*self.features.batch(rows), self.targets[rows])
        loss.item()  # waits for the device
        return 1


torch.set_num_threads(int(sys.argv[1]))
serve(Worker())
