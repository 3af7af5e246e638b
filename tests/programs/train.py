"""A small training loop: a Python program with library kernels and an autograd thread."""

import sys
import time

import torch
from torch.cuda import nvtx

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 5
torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 4).cuda().bfloat16()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(32, 512, 1024, device="cuda", dtype=torch.bfloat16)


def step() -> float:
    with nvtx.range("forward"):
        loss = model(batch).float().square().mean()
    with nvtx.range("backward"):
        loss.backward()
    with nvtx.range("update"):
        optimizer.step()
        optimizer.zero_grad()
    return loss.item()


step()
start = time.perf_counter()
for _ in range(steps):
    with nvtx.range("step"):
        step()
print(f"{(time.perf_counter() - start) / steps * 1e3:.2f} ms per step")
