"""The manual's examples run, on made-up files of the names that they use."""

import csv
import io
import re
import shutil
from pathlib import Path

import pandas
import pytest

from dataset_scripts import write_label_studio, write_records
from hf_adapt.building import pretrained
from tests.pages import run_page
from tests.support import ROOT, make_records
from tests.syntax.sentences import event_records, review_records

PAGES = ("training", "sentiment", "scaling", "auto", "spans", "data", "annotation-tools", "active-learning")
SYNTAX_PAGES = ("events", "opinion-targets")


@pytest.fixture
def files(tmp_path, monkeypatch, tiny_bert):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pretrained, "ENGLISH", str(tiny_bert))
    for name, domain in {
        "news": "source",
        "blogs": "target",
        "blogs-test": "target",
        "blogs-labelled": "target",
    }.items():
        write_records(make_records("relations", 12, domain, name), f"{name}.jsonl")
    for name, domain in {"books": "source", "kitchen-checked": "target"}.items():
        with open(f"{name}.csv", "w", newline="") as table:
            rows = ([record["text"], record["label"]] for record in make_records("text", 40, domain, 1))
            csv.writer(table).writerows([["text", "label"], *rows])
    spans = {"restaurants": make_records("spans", 12), "reviews": review_records(), "events": event_records()}
    for name, records in spans.items():
        write_records(records, f"{name}.jsonl")
    write_records(make_records("text", 3), "more.jsonl.gz")
    write_label_studio(make_records("text", 12), "export.json")
    shutil.copy("books.csv", "labelled.csv")
    pandas.DataFrame({"Review": ["Fine."], "Verdict": ["good"]}).to_excel("reviews.xlsx", index=False)
    for folder in ("brat-data", "new-texts", "reports"):
        Path(folder).mkdir()
        Path(folder, "one.txt").write_text("ada owns maps .")
    Path("brat-data/one.ann").write_text("T1\tperson 0 3\tada")
    monkeypatch.setattr("builtins.input", lambda prompt="": "")  # the annotator accepts every guess
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 100))
    for name in ("kitchen", "laptops", "new-reviews", "report"):
        (tmp_path / f"{name}.txt").write_text("\n".join(each["text"] for each in make_records("text", 60, "target")))


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES + SYNTAX_PAGES)])
def test_the_commands_and_the_code_of_a_page_run(files, page):
    if Path(page).stem in SYNTAX_PAGES:
        pytest.importorskip("en_core_web_md")
    run_page(page, {"records": make_records("text", 3)})


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
