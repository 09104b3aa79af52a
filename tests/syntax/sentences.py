"""Model-written sentences. Square brackets mark a span."""

import re
from itertools import product

import hf_adapt

DISHES = ("soup", "pizza", "tomato salad", "bean stew", "fish curry", "wine list")
PEOPLE = ("senator", "mayor", "governor", "judge", "minister", "president", "director", "chairman")


def marked(text, label="target"):
    places = [(found.start() - 2 * n, found.end() - 2 * n - 2) for n, found in enumerate(re.finditer(r"\[.*?\]", text))]
    spans = [{"start": start, "end": end, "label": label} for start, end in places]
    return {"text": re.sub(r"[][]", "", text), "spans": spans}


def review_records(dishes=DISHES):
    opinions = [f"The [{dish}] was {word}." for dish, word in product(dishes, ("great", "awful", "lovely", "bad"))]
    others = product(("sister", "uncle", "boss", "friend"), ("Monday", "Friday", "Sunday"))
    return [marked(text) for text in (*opinions, *(f"My {person} came on {day}." for person, day in others))]


def event_records(people=PEOPLE):
    """Whether `took` and `fired` are events, and which, depends on their objects."""
    endings = {
        "[took] office.": "start",
        "took an apple.": None,
        "took a bus.": None,
        "[fired] the clerk.": "end",
        "[fired] a gun.": "attack",
    }
    return [marked(f"The {person} {ending}", label) for person in people for ending, label in endings.items()]


def found(model, text, **options):
    spans = hf_adapt.pipeline(model)(text, **options)["spans"]
    return [(text[span["start"] : span["end"]], span["label"]) for span in spans]
