"""Per-token log-probabilities of given targets, with shared work done once.

Each distinct source is encoded once, and its targets form a trie, so a common prefix passes
through the decoder once.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from conrpg_models.batching import map_in_batches
from conrpg_models.loss import Example
from conrpg_models.network.attention import as_mask, masked
from conrpg_models.network.fusion import log_normalizer
from conrpg_models.network.layout import Layout, on_device, packed
from conrpg_models.network.transformer import Source, Transformer


class _Trie:
    def __init__(self, source: Source, examples: Sequence[Example]) -> None:
        self.source = source
        self.nodes: dict[tuple[int, int], int] = {}  # (parent, token) to node
        self.depths: list[int] = []
        # For each example: the node that predicts each target token, and that token.
        self.predictions: list[list[tuple[int, int]]] = []
        for example in examples:
            node, path = -1, []
            for depth, token in enumerate([*example.start, *example.target[:-1]]):
                node = self.nodes.setdefault((node, token), len(self.nodes))
                if node == len(self.depths):
                    self.depths.append(depth)
                path.append(node)
            predictors = path[-len(example.target) :]
            self.predictions.append(list(zip(predictors, example.target, strict=True)))

    def ancestry(self, width: int) -> np.ndarray:
        visible = np.eye(width, dtype=bool)
        for (parent, _), node in self.nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        return visible


def mean_log_probabilities(network: Transformer, examples: Sequence[Example]) -> list[float]:
    """(1/|target|) log p(target | source) for each example. The end token counts."""
    by_source: dict[Source, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        by_source[example.source].append(index)
    tries = [_Trie(source, [examples[i] for i in rows]) for source, rows in by_source.items()]
    sizes = [len(trie.source.tokens) + len(trie.nodes) for trie in tries]
    budget = network.runtime.batch_tokens
    scores = map_in_batches(lambda batch: _score(network, batch), tries, sizes, budget)
    means = np.empty(len(examples))
    for rows, values in zip(by_source.values(), scores, strict=True):
        means[rows] = values
    return list(means.tolist())


@torch.inference_mode()
def _score(network: Transformer, tries: list[_Trie]) -> list[list[float]]:
    device, dtype = network.device, network.runtime.dtype
    layout = Layout([len(trie.nodes) for trie in tries], device)
    visible = on_device(np.stack([trie.ancestry(layout.width) for trie in tries]), device)
    hidden = network.read(
        [trie.source for trie in tries],
        packed(((token for _, token in trie.nodes) for trie in tries), device),
        packed((trie.depths for trie in tries), device),
        layout,
        masked(layout, layout, as_mask(visible, dtype), dtype),
    )
    offsets = np.cumsum([0, *(len(trie.nodes) for trie in tries)])
    paths = [
        np.add(path, (offset, 0))
        for offset, trie in zip(offsets, tries, strict=False)
        for path in trie.predictions
    ]
    nodes, targets = np.concatenate(paths).T
    needed, rows = np.unique(nodes, return_inverse=True)

    # A few rows at a time: a row of logits is as long as the vocabulary.
    chunk = network.runtime.batch_tokens // 16
    order = np.argsort(rows, kind="stable")
    edges = np.searchsorted(rows[order], np.arange(0, len(needed) + chunk, chunk))
    row, target = on_device(rows[order] % chunk, device), on_device(targets[order], device)
    picked, states = [], hidden[on_device(needed, device)]
    for part, first, last in zip(states.split(chunk), edges, edges[1:], strict=False):
        logits, own = network.output(part), row[first:last]
        picked.append(logits[own, target[first:last]] - log_normalizer(logits)[own, 0])
    log_p = np.empty(len(rows), dtype=np.float32)
    log_p[order] = torch.cat(picked).cpu().numpy()

    parts = iter(np.split(log_p, np.cumsum([len(path) for path in paths])))
    return [[float(next(parts).mean()) for _ in trie.predictions] for trie in tries]
