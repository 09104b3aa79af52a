"""Documents of the made-up sentences."""

from itertools import cycle

from hf_adapt.documents.pieces import moved, renumbered
from tests.support import make_records

GAPS = (" ", "\r\n", "\r\n\r\n🎉 👩‍🔬\r\n\r\n", "  ")
QUICK = {"encoder": "cnn", "hidden_size": 32, "embedding_size": 16, "dropout": 0.1, "learning_rate": 0.02}
QUICK |= {"max_steps": 80, "per_device_train_batch_size": 16, "save_strategy": "no", "disable_tqdm": True}


def sentences(count, seed=0):
    records = make_records("relations", count, seed=seed)
    return [record | {"text": record["text"][0].upper() + record["text"][1:]} for record in records]


def join(records, gaps=GAPS, opening=""):
    text, entities, relations = opening, [], []
    for record, gap in zip(records, cycle(gaps)):
        places = range(len(entities), len(entities) + len(record["entities"]))
        relations += [renumbered(pair, places) for pair in record["relations"]]
        entities += [moved(entity, len(text)) for entity in record["entities"]]
        text += record["text"] + gap
    return {"text": text, "entities": entities, "relations": relations}


def documents(count, size=20, seed=0):
    return [join(sentences(size, f"{seed}-{number}")) for number in range(count)]


def facts(record):
    """Each relation as the words at its offsets."""
    words = [record["text"][entity["start"] : entity["end"]] for entity in record["entities"]]
    return [(words[pair["head"]], pair["label"], words[pair["tail"]]) for pair in record["relations"]]
