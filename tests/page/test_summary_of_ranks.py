"""The summary of a merged MPI job."""

from pages import card
from playwright.sync_api import expect
from recordings import run_of


def test_the_summary_names_the_late_rank_and_its_code(report):
    waits = card(report(run_of("ranks-mpi"), fragment="view=summary"), "Waits for other ranks")
    expect(waits).to_contain_text("Rank 2 is the late one")
    expect(waits.locator("tbody tr").first).to_contain_text("main/prepare/spin/mix")
