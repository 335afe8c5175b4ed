"""Per-token log-probabilities of given targets, with shared work done once.

Each distinct source is encoded once, and its targets form a trie, so a common prefix passes
through the decoder once.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from conrpg_models.batching import map_in_batches
from conrpg_models.network.transformer import Layout, Source, Transformer
from conrpg_models.training import Example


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
    layout = Layout([len(trie.nodes) for trie in tries], network.device)
    mask = torch.from_numpy(np.stack([trie.ancestry(layout.width) for trie in tries]))
    hidden = network.decode(
        network.packed([[token for _, token in trie.nodes] for trie in tries]),
        network.packed([trie.depths for trie in tries]),
        layout,
        mask.to(network.device)[:, None],
        network.encode([trie.source for trie in tries]),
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
    row, target = network.packed([rows[order] % chunk]), network.packed([targets[order]])
    picked = [
        network.logits(part).float().log_softmax(-1)[row[first:last], target[first:last]]
        for part, first, last in zip(
            hidden[network.packed([needed])].split(chunk), edges, edges[1:], strict=False
        )
    ]
    log_p = np.empty(len(rows), dtype=np.float32)
    log_p[order] = torch.cat(picked).cpu().numpy()

    parts = iter(np.split(log_p, np.cumsum([len(path) for path in paths])))
    return [[float(next(parts).mean()) for _ in trie.predictions] for trie in tries]
