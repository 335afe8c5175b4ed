from collections.abc import Callable, Sequence

import torch


def length_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices sorted by length and grouped so that a padded batch stays within the budget."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batches and (len(batches[-1]) + 1) * lengths[index] <= budget:
            batches[-1].append(index)
        else:
            batches.append([index])
    return batches


def map_in_batches[Item, Result](
    function: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    lengths: Sequence[int],
    budget: int,
) -> list[Result]:
    """Runs `function` on batches of similar length; results keep the items' order.

    When a GPU runs out of memory, the rest are done in batches of half the size.
    """
    results: dict[int, Result] = {}
    while rest := [index for index in range(len(items)) if index not in results]:
        for places in length_batches([lengths[index] for index in rest], budget):
            batch = [rest[place] for place in places]
            try:
                results.update(zip(batch, function([items[i] for i in batch]), strict=True))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                budget = len(batch) * lengths[batch[-1]] // 2
                break
    return [results[index] for index in range(len(items))]
