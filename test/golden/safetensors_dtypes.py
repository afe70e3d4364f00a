"""Writes test/fixtures/safetensors/ with Python's safetensors.

    pip install torch safetensors
    python test/golden/safetensors_dtypes.py
"""

from pathlib import Path

import torch
from safetensors.torch import save

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "safetensors"
FOLDER.mkdir(exist_ok=True)

values = torch.tensor([[0.1, -2.5, 65504.0, 1e-7], [-0.0, float("inf"), 3.14159, -1e-3]])
dtypes = {
    "f16": values.half(),
    "f16.widened": values.half().float(),
    "bf16": values.bfloat16(),
    "bf16.widened": values.bfloat16().float(),
    "i64": torch.arange(3),
}
(FOLDER / "dtypes.safetensors").write_bytes(save(dtypes, metadata={"format": "pt"}))

plain = {"b.kernel": torch.arange(6.0).reshape(2, 3), "a": torch.tensor(0.5), "空": torch.zeros(0, 4)}
(FOLDER / "plain.safetensors").write_bytes(save(plain))
