"""The optimizer, and the defaults that depend on the data."""

import pytest
import torch
from torch import nn

from hf_adapt.training.optimizer import RowAdam
from tests.support import make_records, train


@pytest.mark.parametrize("sparse", [True, False])
def test_row_adam_takes_the_steps_of_sparse_adam(sparse):
    torch.manual_seed(0)
    ours, stock = nn.Embedding(30, 4, sparse=sparse), nn.Embedding(30, 4, sparse=True)
    stock.load_state_dict(ours.state_dict())
    optimizers = RowAdam(ours.parameters(), lr=0.1), torch.optim.SparseAdam(stock.parameters(), lr=0.1)
    for _ in range(10):
        ids = torch.randint(30, (12,))
        for table, optimizer in zip((ours, stock), optimizers, strict=True):
            optimizer.zero_grad()
            (table(ids).square().sum() * 1e-6).backward()  # small enough for eps to matter
            optimizer.step()
    torch.testing.assert_close(ours.weight, stock.weight)


@pytest.mark.parametrize(
    ("task", "count", "repeats", "given", "expected"),
    [
        ("text", 1200, 1, {}, (64, 0.009)),
        ("text", 1200, 1, {"learning_rate": 0.01}, (64, 0.01)),
        ("text", 1200, 1, {"freeze_embeddings": True}, (32, 0.003)),
        ("relations", 1200, 1, {}, (32, 0.003)),
        ("text", 1200, 1, {"per_device_train_batch_size": 64}, (64, 0.003)),
        ("text", 900, 1, {}, (32, 0.003)),
        ("text", 1200, 20, {}, (32, 0.003)),
        ("spans", 1200, 1, {}, (32, 0.003)),
    ],
)
def test_only_many_short_texts_get_double_batches(tmp_path, task, count, repeats, given, expected):
    source = [each | {"text": f"{each['text']} " * repeats} for each in make_records(task, count)]
    options = {"per_device_train_batch_size": None, "max_steps": 1, "validation_share": 0} | given
    settings = train(tmp_path, task, source=source, **options).fits[0].settings
    assert (settings["batch_size"], settings["learning_rate"]) == expected
