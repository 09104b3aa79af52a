"""The manual's examples run, on made-up files of the names that they use."""

import csv
import re
import shlex

import pytest

from dataset_scripts import write_records
from hf_adapt.building import pretrained
from hf_adapt_cli.main import main
from tests.support import ROOT, make_records

PAGES = ("training", "sentiment", "scaling", "auto", "spans")


@pytest.fixture
def files(tmp_path, monkeypatch, tiny_bert):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pretrained, "ENGLISH", str(tiny_bert))
    for name, domain in {"news": "source", "blogs": "target", "blogs-test": "target"}.items():
        write_records(make_records("relations", 12, domain, name), f"{name}.jsonl")
    for name, domain in {"books": "source", "kitchen-checked": "target"}.items():
        with open(f"{name}.csv", "w", newline="") as table:
            rows = ([record["text"], record["label"]] for record in make_records("text", 40, domain, 1))
            csv.writer(table).writerows([["text", "label"], *rows])
    write_records(make_records("spans", 12), "restaurants.jsonl")
    for name in ("kitchen", "laptops"):
        (tmp_path / f"{name}.txt").write_text("\n".join(each["text"] for each in make_records("text", 60, "target")))


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_the_commands_and_the_code_of_a_page_run(files, tmp_path, page):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    names, ran = {}, 0
    for language, code in blocks:
        if language == "python":
            if 'output_dir="out"' in code:  # it is the Python form of the command before it
                (tmp_path / "out").rename(tmp_path / "earlier")
            exec(code, names)
            ran += 1
        for line in code.replace("\\\n", "").splitlines():
            if line.startswith("hf-adapt"):
                assert main(shlex.split(line, comments=True)[1:]) == 0, line
                ran += 1
    assert ran


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
