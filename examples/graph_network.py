"""Trains a graph convolutional network to find two communities from a few labelled nodes."""

import numpy as np
import scipy.sparse as sp
import spmv_jit.torch
import torch

nodes, rng = 2000, np.random.default_rng(0)
sources = rng.integers(nodes, size=10 * nodes)
# Nine edges in ten join two odd nodes, or two even ones.
targets = (
    sources + 2 * rng.integers(nodes, size=len(sources)) + (rng.random(len(sources)) < 0.1)
) % nodes
edges = sp.csr_array((np.ones(len(sources), np.float32), (sources, targets)), (nodes, nodes))
adjacency = spmv_jit.torch.operator((edges + edges.T) / 20)

torch.manual_seed(0)
labels = torch.arange(nodes) % 2
embedding, last = torch.nn.Parameter(0.01 * torch.randn(nodes, 16)), torch.nn.Linear(16, 2)
optimiser = torch.optim.Adam([embedding, *last.parameters()], 0.02)
for _ in range(50):
    optimiser.zero_grad()
    scores = adjacency @ last(torch.relu(adjacency @ embedding))
    torch.nn.functional.cross_entropy(scores[:100], labels[:100]).backward()
    optimiser.step()

accuracy = (scores.argmax(1) == labels)[100:].float().mean()
print(f"{accuracy:.0%} of the other nodes are labelled rightly.")
assert accuracy > 0.9
