from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def length_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices sorted by length and grouped so that a padded batch stays within the budget."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batches and (len(batches[-1]) + 1) * lengths[index] <= budget:
            batches[-1].append(index)
        else:
            batches.append([index])
    return batches


def map_in_batches(
    function: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    lengths: Sequence[int],
    budget: int,
) -> list[Result]:
    """Runs `function` on batches of similar length; results keep the items' order."""
    results: dict[int, Result] = {}
    for batch in length_batches(lengths, budget):
        results.update(zip(batch, function([items[i] for i in batch]), strict=True))
    return [results[index] for index in range(len(items))]
