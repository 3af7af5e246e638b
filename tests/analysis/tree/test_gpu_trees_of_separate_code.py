"""A kernel that runs in a separately compiled function is not blamed on its own few lines."""

import pytest
from recordings import expect, run_of
from support import assay

SOURCES = pytest.mark.parametrize("source", ["replayed", "live"])


@SOURCES
def test_samples_without_a_place_are_a_loss(source):
    run = run_of("pc-separate", source)
    expect(run, 'tree = "gpu_samples < 1000"', "cannot_tell", "-dlto")
    expect(run, "launches = 1")


@SOURCES
def test_triage_names_no_line_of_the_caller(source):
    text = assay("triage", run_of("counted-separate", source)).stdout
    assert "divergence" in text and "-dlto" in text
    assert "separate.cu:" not in text
