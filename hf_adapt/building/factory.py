"""Build the model that the options describe, with the labels and entity types of the data."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from dataset_scripts import Record
from hf_adapt.building.pretrained import choose_encoder, load_backbone, load_tokenizer
from hf_adapt.building.vectors import load_vectors
from hf_adapt.building.vocabulary import train_tokenizer
from hf_adapt.evaluation.metrics import find_negative_label
from hf_adapt.modeling.configuration import WORD_ENCODERS, RelationConfig
from hf_adapt.modeling.encoded import PAD_MULTIPLE, Tokenisation
from hf_adapt.modeling.encoders import make_encoder
from hf_adapt.modeling.relation_model import RelationModel
from hf_adapt.options import ModelOptions

ADDED_NEGATIVE_LABEL = "no_relation"


def build(
    labelled: Sequence[Record], texts: Mapping[str, Sequence[str]], options: ModelOptions
) -> tuple[RelationModel, Any, str]:
    """The model, its tokenizer and its encoder's name. `texts` holds each named corpus that the model must read."""
    settings = _label_settings(labelled, options)
    encoder = choose_encoder(list(texts.values())) if options.encoder == "auto" else str(options.encoder)
    if encoder.lower() in WORD_ENCODERS:
        encoder = encoder.lower()
        tokenizer, pretrained, encoder_settings = _word_encoder(encoder, texts, options)
    else:
        tokenizer, pretrained, encoder_settings = _hub_encoder(encoder, options)
    for name, corpus in texts.items():
        Tokenisation(tokenizer).check_readable(corpus, f"the {name}")
    config = RelationConfig(
        **settings,
        **encoder_settings,
        freeze_embeddings=pretrained is not None if options.freeze_embeddings is None else options.freeze_embeddings,
        hidden_size=options.hidden_size,
        lexical_features=options.lexical_features,
        relation_head=options.relation_head,
        pairs=options.pairs,
    )
    return RelationModel(config, make_encoder(config, pretrained)), tokenizer, encoder


def _label_settings(records: Sequence[Record], options: ModelOptions) -> dict[str, Any]:
    labels = {relation.get("label") for record in records for relation in record.get("relations", ())} - {None}
    negative = options.negative_label or find_negative_label(labels)
    if options.pairs == "all":
        negative = negative or ADDED_NEGATIVE_LABEL
        labels.add(negative)
    elif negative is not None and negative not in labels:
        raise ValueError(f"negative_label is {negative!r}, but the labels are {', '.join(sorted(labels))}.")
    if len(labels) < 2:
        raise ValueError(
            f"Training needs at least two relation labels, and the source has {sorted(labels) or 'none'}. "
            'Add examples of another label, or use pairs="all" to learn the unlisted pairs as negatives.'
        )
    types = {entity.get("label") for record in records for entity in record["entities"]} - {None}
    return {
        "id2label": dict(enumerate(sorted(labels))),
        "label2id": {label: index for index, label in enumerate(sorted(labels))},
        "negative_label": negative,
        "entity_types": sorted(types),
    }


def _word_encoder(name: str, texts: Mapping[str, Sequence[str]], options: ModelOptions) -> tuple[Any, Any, dict]:
    if options.relation_head != "shared":
        raise ValueError(f"relation_head={options.relation_head!r} is for Hub encoders; {name} uses position vectors.")
    if options.embeddings is None:
        tokenizer, vectors = train_tokenizer(chain(*texts.values())), None
        shape = len(tokenizer), options.embedding_size
    else:
        tokenizer, vectors = load_vectors(str(options.embeddings), options.embedding_size)
        shape = vectors.shape[0], vectors.shape[1]
    settings = {
        "encoder_type": name,
        "vocab_size": shape[0],
        "embedding_size": shape[1],
        "dropout": 0.5 if options.dropout is None else options.dropout,
        "max_length": options.max_length,
    }
    return tokenizer, vectors, settings


def _hub_encoder(name: str, options: ModelOptions) -> tuple[Any, Any, dict]:
    if options.embeddings is not None:
        raise ValueError(f"embeddings is for cnn, pcnn and bilstm, and {name} has its own. Add --encoder cnn.")
    tokenizer, backbone = load_tokenizer(name), load_backbone(name, dropout=options.dropout != 0)
    backbone.config.name_or_path = ""  # it may be a local path, and the config is shared
    # RoBERTa's positions count from its padding index.
    reserved = getattr(getattr(backbone, "embeddings", None), "padding_idx", -1) + 1
    positions = getattr(backbone.config, "max_position_embeddings", options.max_length + PAD_MULTIPLE) - reserved
    table = backbone.get_input_embeddings()
    settings = {
        "encoder_type": "hub",
        "encoder_config": backbone.config,
        "vocab_size": table.num_embeddings,
        "embedding_size": table.embedding_dim,
        "dropout": 0.1 if options.dropout is None else options.dropout,
        "max_length": min(options.max_length, positions) if positions > 0 else options.max_length,
    }
    return tokenizer, backbone, settings
