"""Files of format version 1, which every release must open."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from store.layout import take_apart
from store.model_cases import CASES, FOLDER, answers

from wavefit import store


@pytest.mark.parametrize("kind", CASES)
def test_a_stored_model_gives_the_answers_stored_with_it(kind, tmp_path):
    model, expected = store.read(FOLDER / f"{kind}.wfm")
    np.testing.assert_allclose(answers(kind, model), expected, rtol=1e-9, atol=1e-12)
    store.save(model, tmp_path / "again.wfm")
    np.testing.assert_array_equal(answers(kind, store.load(tmp_path / "again.wfm")), answers(kind, model))


def test_every_kind_has_a_fixture_and_every_field_is_documented():
    headers = str([take_apart(path)[0] for path in FOLDER.iterdir()])
    assert set(re.findall(r"'kind': '([\w-]+)', 'fields'", headers)) == set(store.KINDS)
    page = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text(encoding="utf-8")
    assert [name for name in {*store.KINDS, *re.findall(r"'(\w+)':", headers)} if name not in page] == []


def test_altered_files_are_refused_or_harmless_with_bounds_checked(tmp_path):
    run = subprocess.run(
        [sys.executable, "-m", "store.fuzz_loader", "150"],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr
    assert int(run.stdout.split()[0]) > 75 * len(CASES)
