"""Accepted findings, and groups of findings."""

import pytest
from support import assay, assay_json, compile_cuda, gencode, refusal

SOURCE = """
namespace {
template <int N> __global__ void pick(float* x, int n) {
  float own[N];
#pragma unroll 1
  for (int i = 0; i < n; ++i) own[i] = x[i];
  *x = own[n / 2] MORE;
}
}
void* kept[] = {(void*)pick<64>, (void*)pick<96> ALSO};
"""


def build(folder, more="", also="", start=""):
    source = start + SOURCE.replace("MORE", more).replace("ALSO", also)
    return compile_cuda(
        folder / "k.fatbin", "-fatbin", "-lineinfo", *gencode(80, 90), source=source
    )


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("accepted"))


@pytest.fixture
def file(library, tmp_path):
    path = tmp_path / "lint.accepted"
    assert (
        "4 findings: accepted in" in assay("lint", library, "--accepted", path, "--accept").stdout
    )
    return path


def test_instantiations_are_one_group(library):
    assert [found["group"] for found in assay_json("lint", library, status=1)["findings"]] == [
        0
    ] * 4
    text = assay("lint", library, status=1).stdout
    assert text.count("array in local memory") == 1 and "3 more findings like it" in text


def test_moved_lines_and_folders_pass_but_a_new_kernel_fails(file, tmp_path):
    moved = build(tmp_path, also=", (void*)pick<128>", start="\n" * 30)
    findings = assay_json("lint", moved, "--accepted", file, status=1)["findings"]
    assert [found["kernel"][-9:] for found in findings] == ["pick<128>"] * 2
    assay("lint", moved, "--accepted", file, "--exclude", "pick<128>")


def test_a_finding_that_grew_fails(library, file, tmp_path):
    grown = build(tmp_path, more="+ own[n / 3]")
    findings = assay_json("lint", grown, "--accepted", file, status=1)["findings"]
    assert len(findings) == 4 and "lint.accepted accepts" in findings[0]["message"]
    assay("lint", grown, "--accepted", file, "--accept")
    assert "4 accepted findings: smaller now" in assay("lint", library, "--accepted", file).stdout


def test_each_entry_accepts_one_finding(library, file, tmp_path):
    (tmp_path / "two").mkdir()
    for name in "ab":
        (tmp_path / "two" / name).write_bytes(library.read_bytes())
    assert len(assay_json("lint", tmp_path / "two", "--accepted", file, status=1)["findings"]) == 4


def test_accepting_a_part_keeps_the_rest(library, file):
    before = file.read_text()
    for part in (["--arch", "80"], ["--kernel", "pick<64>"], ["--disable", "local-array"]):
        assay("lint", library, "--accepted", file, "--accept", *part)
        assert file.read_text() == before


def test_accepting_hides_no_doubt(library, file, tmp_path):
    (tmp_path / "lib.fatbin").write_bytes(library.read_bytes())
    (tmp_path / "more.cubin").write_bytes(b"")
    assert "more.cubin" in refusal("lint", tmp_path, "--accepted", file)


def test_the_file_as_people_save_it(library, file):
    text = file.read_text()
    file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assay("lint", library, "--accepted", file)
    for content, reason in {
        "notes": "is not a file of accepted findings",
        text.replace("accepted 1", "accepted 2"): "version 1, not 2",
        text + "<<<<<<< HEAD\n": "merge conflict",
        text.replace("count=", "count=x"): "lint.accepted:3",
    }.items():
        file.write_text(content)
        assert reason in refusal("lint", library, "--accepted", file, "--accept")
        assert file.read_text() == content
    assert "no such file" in refusal("lint", library, "--accepted", file.with_name("none"))
