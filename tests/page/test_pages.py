"""What holds for every page, and the summary."""

import re

import pytest
from ncu_files import REPORT
from oracle import BUILD
from pages import card, choose, chosen, file_of, press, selected, tabs, visit_everything
from playwright.sync_api import expect
from recordings import edited, run_of, value
from support import assay, assay_json, compile_cuda, cubin, write_checks

MARKUP = "</script><img src=x onerror=alert(1)><!--"


@pytest.mark.parametrize(
    "name, opens_on, views",
    [
        ("timeline", "Verdict", "Verdict, Summary, Kernels, Call tree, Timeline"),
        ("dropped", "Summary", "Verdict, Summary, Kernels, Call tree, Timeline"),
        ("pc-paths", "Call tree", "Verdict, Summary, Kernels, Call tree, Timeline"),
        ("stacks-train", "Verdict", "Verdict, Summary, Kernels, Call tree, Timeline"),
        ("ranks", "Call tree", "Summary, Call tree, Timeline"),
        ("profile-bottlenecks", "Summary", "Summary, Kernels"),
    ],
)
def test_a_run_has_the_views_that_it_has_data_for(report, name, opens_on, views):
    page = report(run_of(name))
    expect(chosen(page, "View")).to_have_text(opens_on)
    expect(tabs(page, "View")).to_have_text(views.split(", "))
    assert not re.search(r"\b(NaN|undefined|Infinity)\b|\[object", visit_everything(page))


def test_the_summary_says_what_triage_could_not_judge(report):
    page = report(run_of("timeline"))
    choose(page, "Summary")
    expect(card(page, "Findings within kernels")).to_contain_text("Not measured: ")


def test_lint_of_a_part_is_said_to_be_so(report):
    page = report(BUILD / "fixtures/newer_ptx.fatbin")
    choose(page, "Summary")
    expect(card(page, "Lint")).to_contain_text("in the code that was examined")
    expect(page.get_by_role("alert").get_by_text("only as PTX")).to_have_count(1)


def test_losses_are_said_on_every_view(report):
    page = report(run_of("dropped"))
    lost = value(run_of("dropped"), "SELECT count FROM losses WHERE name = 'dropped'  LIMIT 1")
    expect(card(page, "Losses")).to_contain_text(f"dropped{lost:,}")
    choose(page, "Timeline")
    expect(page.get_by_role("alert")).to_contain_text("This may be incomplete")


def test_a_finding_leads_to_its_kernel_and_back(report):
    page = report(REPORT)
    expect(card(page, "Provenance")).to_contain_text("ncu")
    card(page, "Findings within kernels").get_by_role("button", name="strided_copy").click()
    expect(selected(page, "Kernels")).to_contain_text("strided_copy")
    expect(card(page, "What holds it back")).to_contain_text("uncoalesced")
    page.go_back()
    expect(chosen(page, "View")).to_have_text("Summary")


@pytest.mark.parametrize(
    "body, verdict",
    [
        ('contains = ["EXIT"]', "✓ passed"),
        ('contains = ["HMMA"]', "✗ failed"),
        ('absent = ["HMAM"]', "? cannot tell"),
    ],
)
def test_checks_show_their_verdict_whether_run_or_saved(report, tmp_path, body, verdict):
    checks = write_checks(tmp_path, cubin("control"), body)
    saved = tmp_path / "saved.json"
    saved.write_text(assay("check", checks, "--json", status=None).stdout)
    page = report(checks, saved)
    for name in ("saved.json", "assay.toml"):
        page.get_by_label("Input").select_option(label=name)
        expect(page.locator(".verdict .badge")).to_have_text(verdict)


def test_names_and_source_stay_text(report, tmp_path):
    run = edited(
        run_of("pc-paths"),
        tmp_path,
        f"""UPDATE frame_rows SET name = name || '{MARKUP}', file = '{MARKUP}';
            UPDATE kernel_names SET name = '{MARKUP}'; UPDATE ranges SET name = '{MARKUP}';
            UPDATE processes SET name = '__proto__'; UPDATE stall_names SET name = name || '<b>';
            UPDATE provenance SET value = '{MARKUP}' WHERE name = 'command'""",
    )
    source = f"__global__ void k(int* x) {{ *x = 1; }} // {MARKUP}\n"
    binary = compile_cuda(tmp_path / "<b>.cubin", "-cubin", "-lineinfo", source=source)
    for subject in (run, binary):
        page = report(subject, "--title", MARKUP)
        assert MARKUP in visit_everything(page)
        expect(page.locator("img, b")).to_have_count(0)
        assert page.title().startswith(MARKUP)


def test_sources_can_be_left_out(report, tmp_path):
    source = "__global__ void k(float* x) { *x = *x * 1.1; /* a trade secret */ }\n"
    binary = compile_cuda(tmp_path / "k.cubin", "-cubin", "-lineinfo", source=source)
    checks = write_checks(tmp_path, binary, 'absent = ["DMUL"]')
    saved = tmp_path / "saved.json"
    saved.write_text(assay("check", checks, "--json", status=1).stdout)
    for subject in (binary, checks, saved):
        assert "trade secret" in file_of(report(subject)).read_text()
        page = report(subject, "--no-sources")
        assert "trade secret" not in file_of(page).read_text()
        assert "k.cu:1" in visit_everything(page)


def test_sources_that_a_report_holds_can_be_left_out(report):
    places = [
        p
        for k in assay_json("triage", REPORT)["launches"]
        for c in k["causes"]
        for p in c["places"]
    ]
    line = next(
        place["source_text"]
        for place in places
        if place["source_text"] and "<" not in place["source_text"]
    )
    assert line in file_of(report(REPORT)).read_text()
    assert line not in file_of(report(REPORT, "--no-sources")).read_text()


def test_the_theme_follows_the_system_until_it_is_chosen(report, browser):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot change the system's theme for Mozilla's own Firefox")
    page = report(cubin("control"))
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    press(page, "Light")
    page.wait_for_url(re.compile("theme=light"))
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")


def test_nonsense_in_the_fragment_is_ignored(report):
    keys = "view input kernel launch pane function offset shape metric node zoom columns from to"
    for word in ("constructor", "-7", "1e99", "0.5"):
        fragment = "&".join(f"{key}={word}" for key in f"{keys} depth event sort order".split())
        assert "main" in visit_everything(report(run_of("pc-paths"), fragment=fragment))
