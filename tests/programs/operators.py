"""Trains a small model with a convolution, attention and a linear layer.

Its last mark holds what PyTorch itself counts: the arithmetic of a step, and the peak of memory.
`operators.py graph` replays the forward pass as a CUDA graph, and `operators.py cpu` needs no GPU.
"""

import json
import sys
import time

import torch
from torch import nn
from torch.cuda import nvtx
from torch.utils.flop_counter import FlopCounterMode

MODE = sys.argv[1] if len(sys.argv) > 1 else "eager"
DEVICE = "cpu" if MODE == "cpu" else "cuda"


class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(64, 64)

    def forward(self, x):
        x = self.project(x).unsqueeze(1)
        return nn.functional.scaled_dot_product_attention(x, x, x).squeeze(1)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolve = nn.Conv2d(8, 64, 3, stride=2, padding=1)
        self.mixers = nn.Sequential(Mixer(), Mixer())

    def forward(self, images):
        x = self.convolve(images).flatten(2).transpose(1, 2).contiguous()
        return self.mixers(x)


def load():
    time.sleep(0.02)


def train():
    loss = model(images).float().square().mean()
    scratch = torch.zeros(64 << 20, dtype=torch.uint8, device=DEVICE)
    loss.backward()
    del scratch
    return loss.item()


nvtx.mark("start")
model = Model().to(DEVICE, torch.bfloat16)
images = torch.randn(4, 8, 32, 32, device=DEVICE, dtype=torch.bfloat16)
with FlopCounterMode(display=False) as counter:
    train()
step = train
if MODE == "graph":
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), torch.cuda.graph(graph):
        result = model(images)

    def step():
        graph.replay()
        return result.sum().item()


step()
for _ in range(3):
    with nvtx.range("step"):
        load()
        step()
flops = {str(name): count for name, count in counter.get_flop_counts()["Global"].items()}
peak = 0 if MODE == "cpu" else torch.cuda.max_memory_allocated()
nvtx.mark(json.dumps({"flops": flops, "peak": peak}))
