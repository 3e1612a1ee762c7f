"""The manual's snippets run, and its links and the names of tests in it lead somewhere."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


@PAGES
def test_the_snippets_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        lines_before = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(lines_before + block[1], str(page), "exec"), names)


@PAGES
def test_links_and_named_tests_exist(page):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+\.\w+)", text):
        assert (page.parent / target).exists(), target
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    for name in re.findall(r"`(test_\w+)`", text):
        assert f"def {name}(" in tests


@pytest.mark.parametrize(
    "module",
    ["", ".grid", ".scattered", ".narx", ".density", ".codec", ".transform", ".nn", ".chunked", ".plot"],
)
def test_the_reference_lists_every_public_name(module):
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    for name in importlib.import_module(f"wavefit{module}").__all__:
        assert re.search(rf"`(wavefit\.)?{name}[`(]", text), name
