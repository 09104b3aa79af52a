"""Documents of the made-up sentences, and a stock tagger for them."""

import shutil

import torch
import transformers

from benchmarks import joining
from tests.support import make_records

GAPS = (" ", "\r\n", "\r\n\r\n🎉 👩‍🔬\r\n\r\n", "  ")
QUICK = {"encoder": "cnn", "hidden_size": 32, "embedding_size": 16, "dropout": 0.1, "learning_rate": 0.02}
QUICK |= {"max_steps": 80, "per_device_train_batch_size": 16, "save_strategy": "no", "disable_tqdm": True}


def sentences(count, seed=0):
    records = make_records("relations", count, seed=seed)
    return [record | {"text": record["text"][0].upper() + record["text"][1:]} for record in records]


def join(records, gaps=GAPS, opening=""):
    return joining.join(records, gaps, opening)


def documents(count, size=20, seed=0):
    return [join(sentences(size, f"{seed}-{number}")) for number in range(count)]


def facts(record):
    """Each relation as the words at its offsets."""
    words = [record["text"][entity["start"] : entity["end"]] for entity in record["entities"]]
    return [(words[pair["head"]], pair["label"], words[pair["tail"]]) for pair in record["relations"]]


def save_stock_tagger(folder, tiny_bert, tags):
    """A BERT of 64 positions that gives each word in `tags` its tag, and comes with code."""
    shutil.copytree(tiny_bert, folder)
    labels = dict(enumerate(["O", *tags.values()]))
    config = transformers.AutoConfig.from_pretrained(folder, id2label=labels, num_hidden_layers=0)
    config.auto_map = {"AutoModelForTokenClassification": "custom.Model"}
    (folder / "custom.py").write_text("raise SystemExit('its code ran')")
    model = transformers.BertForTokenClassification(config)
    vocabulary = transformers.AutoTokenizer.from_pretrained(folder).vocab
    with torch.no_grad():
        for weights in (*model.classifier.parameters(), (words := model.get_input_embeddings().weight)):
            weights.zero_()
        words[:, 0] = 100
        for number, word in enumerate(tags, 1):
            words[vocabulary[word], number] = 100
        model.classifier.weight[:, : len(labels)] = torch.diag(torch.tensor([1.0] + [2] * len(tags)))
    model.save_pretrained(folder)
    return folder
