"""The model card: what was trained, how to use it, what was measured and what was not."""

import json
import re
from collections.abc import Iterator
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from hf_adapt.evaluation.tables import points
from hf_adapt.hub.markdown import bullets, one_line, plain, section, table
from hf_adapt.run import Run
from hf_adapt.syntax.configuration import CITATIONS
from hf_adapt.syntax.parsing import DOWNLOAD, INSTALL
from hf_adapt.tasks import SPANS, TEXT, is_syntax, task_of

_SNIPPET_MODEL = re.compile(
    r'^(pipe = (?:pipeline\("[\w-]+", |hf_adapt\.pipeline\())model=".*"(?=(?:, trust_remote_code=True)?\)\r?$)',
    re.MULTILINE,
)
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_].*)?")


def write_card(run: Run | None, config: Any) -> str:
    """The text of README.md. `run` is None for a model that `adapt` did not train."""
    title = task_of(config).pipeline_name.replace("-", " ").capitalize()
    status = "No record of its training or its scores was kept."
    if run:
        title += f" with {run.method}"
        status = "" if run.fits else "**Training had not finished:** this is a snapshot, and it has not been scored."
    blocks: list[Any] = [
        f"---\n{_metadata(run, config, title).to_yaml()}\n---",
        f"# {plain(title)}",
        f"Trained with hf_adapt. {status}".strip(),
        _overview(run, config),
        _syntax_usage(config) if is_syntax(config) else _usage(config),
        _labels(run, config),
        run and _scores(run, config),
        run and run.verdict and section("Verdict", plain(f"auto kept {run.verdict.kept}. {run.verdict.reason}")),
        run and _training(run),
        section("Limits", bullets(_limits(run, config))),
        run
        and section("Citations", bullets([*run.citations, *([CITATIONS[config.system]] if is_syntax(config) else [])])),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def point_card_at(card: str, repo: str, revision: str | None = None) -> str:
    """The card, with a snippet that loads this repo. As first written, it loads the folder that the card is in."""
    place = f"model={json.dumps(repo)}" + (f", revision={json.dumps(revision)}" if revision else "")
    return _SNIPPET_MODEL.sub(lambda match: match[1] + place, card)


def _metadata(run: Run | None, config: Any, title: str) -> ModelCardData:
    task = task_of(config)
    data = ModelCardData(
        library_name="transformers",
        pipeline_tag=task.pipeline_name if task.stock_pipeline else None,  # the Hub knows only its own tasks
        tags=["hf_adapt", task.pipeline_name],
        model_name=title,
    )
    if is_syntax(config):
        data.library_name = "hf_adapt"  # or the Hub would offer transformers' own pipeline
    if run is None:
        return data
    # The Hub refuses a card whose language is not a bare ISO 639 code.
    codes = (_LANGUAGE.fullmatch(code or "") for code in (run.source_language, run.target_language))
    data.language = list(dict.fromkeys(code[1] for code in codes if code)) or None
    if config.encoder_type == "hub" and " " not in run.encoder:
        data.base_model = run.encoder
    results = [
        EvalResult(
            task_type=task.pipeline_name,
            dataset_type="custom",
            dataset_name=_data_name(run, name),
            dataset_split=name.replace(" ", "-"),
            metric_type=metric.lower().replace(" ", "_"),
            metric_name=f"{metric} on {name}",
            metric_value=round(float(value), 4),
        )
        for name, scores in _named_scores(run, config).items()
        for metric, value in scores.items()
    ]
    data.eval_results = results or None
    return data


def _named_scores(run: Run, config: Any) -> dict[str, dict[str, float]]:
    """By data and by the metric's name for people."""
    every_text_counts = task_of(config) is TEXT and config.negative_label is None
    # Then these three are the accuracy.
    aliases = dict.fromkeys(("micro_f1", "precision", "recall"), "accuracy") if every_text_counts else {}
    return {
        name: {aliases.get(key, key).replace("_", " ").capitalize().replace("f1", "F1"): row[key] for key in row}
        for name, row in run.scores.items()
    }


def _side(run: Run, side: str) -> str:
    return one_line(", ".join(filter(None, (getattr(run, f"{side}_{part}") for part in ("domain", "language")))))


def _data_name(run: Run, name: str) -> str:
    detail = "".join(_side(run, side) for side in ("source", "target") if side in name.split())
    return f"{name} ({detail})" if detail else name


def _overview(run: Run | None, config: Any) -> str:
    rows: dict[str, Any] = {"Task": task_of(config).name, "Encoder": run.encoder if run else config.encoder_type}
    if run:
        rows |= {"Word vectors": run.embeddings, "Method": run.method}
        for side in ("source", "target"):
            rows |= {f"{side.title()} {part}": getattr(run, f"{side}_{part}") for part in ("domain", "language")}
    if is_syntax(config):
        rows |= {"System": config.system, "spaCy pipeline": f"{config.parser} {config.parser_version}"}
        if config.system == "targets":
            rows |= {"Features": ", ".join(config.feature_groups), "Phrases": config.phrases}
    if config.members > 1:
        rows["Ensemble"] = f"{config.members} networks"
    return table(["Property", "Value"], [row for row in rows.items() if row[1]])


def _usage(config: Any) -> str:
    task = task_of(config)
    example = task.example["text"] if task.stock_pipeline else task.example
    extra = f', aggregation_strategy="simple", stride={config.max_length // 4}' if task is SPANS else ""
    code = (
        "from transformers import pipeline\n\n"
        f'pipe = pipeline("{task.pipeline_name}", model=".", trust_remote_code=True)\n'
        f"print(pipe({example!r}{extra}))"
    )
    return section(
        "Use",
        f"```python\n{code}\n```",
        "`model` is this model's folder or its Hub id. Only `torch` and `transformers` are needed. "
        "`trust_remote_code` runs the Python files beside the weights, so read them first; "
        "`hf_adapt.pipeline(model)` runs the installed package's code instead.",
    )


def _syntax_usage(config: Any) -> str:
    example, extra = task_of(config).example["text"], ""
    if config.system == "events":
        example, extra = "The attack caused a fire.", ", explain=True"
    code = f'import hf_adapt\n\npipe = hf_adapt.pipeline(model=".")\nprint(pipe({example!r}{extra}))'
    name = config.parser if config.parser.isidentifier() else "NAME"
    return section(
        "Use",
        f"```python\n{code}\n```",
        "`model` is this model's folder or its Hub id. It needs the hf_adapt package with its `syntax` extra, and the "
        f"spaCy pipeline named above. {INSTALL}. Then run `{DOWNLOAD} {name}`, or give the pipeline's folder as "
        "`parser=`. It does not run in transformers' own pipelines, and has no ONNX form.",
    )


def _labels(run: Run | None, config: Any) -> str:
    weights = run.class_weights if run else None
    rows = [
        [index, label, *([f"{weights[label]:.2f}"] if weights else [])] for index, label in enumerate(config.labels)
    ]
    notes = []
    if weights:
        notes.append("The class weights were learned. A low one says that the label seems rare in the target.")
    if config.negative_label is not None:
        notes.append(f"The negative class, which F1 leaves out, is {plain(config.negative_label)}.")
    if config.threshold is not None:
        notes.append(f"Another label beats it from a probability of {config.threshold:.3f}.")
    return section("Labels", table(["Id", "Label", *(["Class weight"] if weights else [])], rows), " ".join(notes))


def _scores(run: Run, config: Any) -> str:
    if not run.scores:
        return section("Scores", "Nothing was scored.")
    scores = _named_scores(run, config)
    metrics = list(dict.fromkeys(metric for row in scores.values() for metric in row))
    rows = [
        [_data_name(run, name), *(points(row[metric]) if metric in row else "" for metric in metrics)]
        for name, row in scores.items()
    ]
    header = ["Data", *(f"{metric} (%)" for metric in metrics)]
    return section("Scores", table(header, rows), bullets(_caveats(run, config)))


def _caveats(run: Run, config: Any) -> Iterator[str]:
    chosen = "the epoch" if config.threshold is None else "the epoch and the threshold"
    for name in dict.fromkeys(fit.validation for fit in run.fits if fit.validation in run.scores):
        yield f"The {name} also chose {chosen}, so that score may be too high."
    if run.leaked:
        yield f"{run.leaked:,} test records are also in the training or dev data, so the test score may be too high."
    yield "These are the scores of one run with one seed."


def _training(run: Run) -> str:
    records = ", ".join(f"{count:,} {role.replace('_', ' ')}" for role, count in run.records.items())
    fits = [
        [
            fit.name,
            ", ".join(f"{name.replace('_', ' ')} {_number(value)}" for name, value in fit.settings.items()),
            fit.steps or "",
            fit.kept_step or fit.steps or "",
            fit.validation or "",
        ]
        for fit in run.fits
    ]
    return section(
        "Training",
        f"Records: {plain(records)}. Seed: {run.seed}.",
        table(["Fit", "Settings", "Steps", "Kept step", "Chosen on"], fits) if fits else "",
        bullets(f"{name.capitalize()}: {_number(value)}" for name, value in run.measures.items()),
    )


def _number(value: Any) -> str:
    return f"{value:,.6g}" if isinstance(value, float) else str(value)


def _limits(run: Run | None, config: Any) -> Iterator[str]:
    if run is None or not any(name.startswith("target") for name in run.scores):
        yield "No real target data was scored, so nothing here shows how well the model does in a target domain."
    elif run.verdict.adapted if run.verdict else run.method != "source-only":
        yield "Adapting can also harm. Only a comparison with a source-only model shows whether it helped."
    if run:
        yield from (warning for fit in run.fits for warning in fit.warnings)
    calibration = (
        "not calibrated" if config.temperature == 1 else "calibrated on held-out data, which a new domain can undo"
    )
    yield f"It knows only the labels above. Its probabilities are {calibration}. Its biases were not examined."
    if config.logit_shift is not None:
        yield "Its outputs are shifted to the target's mix of labels, so it suits data with another mix less well."
    if hasattr(config, "pairs"):
        yield "It does not find entities: the input marks them, or the tagger given as `entities`."
        if config.max_pair_distance is not None or config.type_pairs is not None:
            yield "It searches only pairs within the limits of distance and entity types that config.json holds."
        if config.negative_label is None:
            yield "It never saw a pair without a relation, so it gives one of its labels to any pair that is listed."
    if is_syntax(config):
        yield from _syntax_limits(config)
    elif task_of(config) is SPANS:
        yield (
            "The stock pipeline drops the end of a long text unless it is given `stride`, and takes each token's "
            "likeliest tag. `hf_adapt.pipeline` reads every text whole, applies the threshold and gives valid spans."
        )
    elif config.encoder_type != "bow":
        yield f"It reads at most {config.max_length:,} tokens at once, and so only part of a longer text."
    if config.encoder_type not in ("hub", "syntax") and not (run and run.embeddings):
        yield "A vocabulary that was learned from the training text publishes words of that text, in tokenizer.json."
    yield "No licence is stated here. The terms of the training data and of any pretrained weights may apply."


def _syntax_limits(config: Any) -> Iterator[str]:
    if config.system == "events":
        yield "It finds only words that were triggers in training, and gives each a type that it had there."
    elif config.phrases == "compounds":
        yield "It finds only nouns and their compounds."
    yield (
        "Its learned vocabulary publishes words and short phrases of the training text. They are stored as hashes, "
        "against which anyone can test a guess."
    )
    if config.sentiment_words:
        yield "config.json holds the words of the sentiment lexicon that it was given, whose terms may apply."
