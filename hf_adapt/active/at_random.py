"""The baseline strategy."""

import heapq
import random
from collections.abc import Iterable

from dataset_scripts import Record
from hf_adapt.active.pool import Pick


def pick_random(pool: Iterable[Record], budget: int, seed: int, reason: str = "drawn at random") -> list[Pick]:
    draw = random.Random(seed)
    return [Pick(record, reason) for record in heapq.nsmallest(budget, pool, key=lambda _: draw.random())]
