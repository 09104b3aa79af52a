"""The report: what it shows, and that the users' text stays text."""

from html.parser import HTMLParser

import pytest

from dataset_scripts import write_records
from hf_adapt_cli.main import main
from tests.support import make_records, train

MARKUP = ' </td><script>alert(1)</script> <img src=x onerror="alert(2)"> {{ 7*7 }} &amp;'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text, self.marked = [], set(), "", []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")

    def handle_data(self, data):
        self.text += data
        self.marked += [data] * (self.tags[-1:] == ["mark"])


def with_markup(task, count, domain):
    records = [record | {"text": record["text"] + MARKUP} for record in make_records(task, count, domain)]
    for unit in (unit for record in records for unit in record.get(task, []) if task != "text"):
        unit["label"] = f"<i>{unit['label']}"
    return [record | {"label": f"<i>{record['label']}"} for record in records] if task == "text" else records


@pytest.mark.parametrize(("task", "encoder"), [("text", "bow"), ("relations", "cnn"), ("spans", "cnn")])
def test_every_run_writes_a_self_contained_page_in_which_markup_stays_text(tmp_path, task, encoder):
    data = {"source": with_markup(task, 80, "source"), "target": with_markup(task, 80, "target")}
    prior = {"<i>likes": 0.6, "<i>owns": 0.6, "<i>sees": 0.3}
    options = {"target_prior": prior, "max_steps": 40, "learning_rate": 0.02, "save_strategy": "no"}
    run = train(tmp_path, task, "auto", encoder, **data, **options)
    page = Page(tmp_path / "report.html")
    assert not {"script", "img", "i", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes
    assert MARKUP in page.text
    for part in (run.verdict.reason, "Before: the source-only model", "The mix of labels", "<i>owns", "estimate"):
        assert part in page.text
    assert ("polyline" in page.tags) == (encoder != "bow")
    if task != "text":
        assert {"ada", "bo", "dee", "holds", "views", "adores"} & set(page.marked)


def test_the_command_writes_it_again_with_or_without_data(trained, tmp_path, capsys):
    folder, output = str(trained().output_dir), tmp_path / "page.html"
    assert main(["report", folder, "--output", str(output)]) == 0
    assert "Nothing was adapted" in Page(output).text
    assert "least certain" not in Page(output).text
    for name in ("source", "target"):
        write_records(make_records("relations", 1, name), tmp_path / f"{name}.jsonl")
    data = ["--source", str(tmp_path / "source.jsonl"), "--target", str(tmp_path / "target.jsonl")]
    assert main(["report", folder, "--output", str(output), *data]) == 0
    assert "sample of 1 target records" in Page(output).text
    assert main(["report", str(tmp_path), "--output", str(output)]) == 2
    assert main(["report", folder, "--output", str(tmp_path / "source.jsonl")]) == 2
    assert "end the name" in capsys.readouterr().err


def test_another_tools_run_file_and_unmarked_text_get_clear_errors(trained, tmp_path, capsys):
    output = ["--output", str(tmp_path / "page.html")]
    (tmp_path / "run.json").write_text('{"steps": 3}')
    assert main(["report", str(tmp_path), *output]) == 2
    assert "run.json is no account" in capsys.readouterr().err
    (tmp_path / "raw.txt").write_text("ada owns maps .")
    assert main(["report", str(trained().output_dir), "--target", str(tmp_path / "raw.txt"), *output]) == 2
    assert "--entities" in capsys.readouterr().err
