"""`assay serve` gives one run, to the holder of its token, with every event once it is zoomed."""

import re
from pathlib import Path

import pytest
from pages import card
from playwright.sync_api import expect
from rocprof_files import two_steps
from serving import served
from support import cubin, refusal

STEPS = 3000
STEP_NS = 10_000


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return two_steps(steps=STEPS).save_csv(tmp_path_factory.mktemp("steps"))


@pytest.fixture(scope="module")
def server(run):
    with served(run) as running:
        yield running


def events_in(row):
    return sum(map(abs, row["count"])) if "count" in row else len(row["length"])


def test_only_the_token_and_a_local_name_are_let_in(server):
    status, page = server.ask(f"/?token={server.token}")
    assert status == 200 and b"hipLaunchKernel" in page and server.token.encode() not in page
    for query in ("", "?token=", f"?token={server.token[:-1]}", f"?token={'0' * 32}"):
        for path in ("/", "/timeline"):
            status, body = server.ask(path + query)
            assert status == 403 and b"hip" not in body
    hosts = {
        "localhost:9000": 200,
        "[::1]:9000": 200,
        "other.test": 403,
        "localhost.other.test:80": 403,
        "other.test localhost": 403,
    }
    assert {host: server.ask(f"/?token={server.token}", Host=host)[0] for host in hosts} == hosts


def test_nothing_else_is_served(server, run):
    for path in ("/7_kernel_trace.csv", f"{run}/7_kernel_trace.csv", "/../page.html", "/page.html"):
        answer = server.ask(f"{path}?token={server.token}")
        assert answer == (404, b"This server has only the page of its run.\n")
    assert server.ask(f"/?token={server.token}", "POST")[0] == 405
    assert server.ask(f"/timeline?token={server.token}&from=x&to=1")[0] == 400
    assert not any(row["length"] for row in server.rows(2**62, -(2**62)))


def test_it_listens_on_loopback_alone_and_shares_no_port(server, run):
    lines = [line for name in ("tcp", "tcp6") for line in sockets_in(Path("/proc/net", name))]
    assert [address for address in lines if address.endswith(f":{server.port:04X}")] == [
        f"0100007F:{server.port:04X}"
    ]
    assert "choose another --port" in refusal("serve", run, "--port", server.port)


def sockets_in(table):
    rows = [line.split() for line in table.read_text().splitlines()] if table.exists() else []
    return [row[1] for row in rows if row[3] == "0A"]


def test_a_file_that_is_no_run_is_refused():
    assert "is not a run" in refusal("serve", cubin("control"))


def test_every_zoom_is_bounded_and_adds_up(server):
    [work] = [row for row in server.rows(0, 10**12) if "cause" in row]
    assert len(work["length"]) <= 2500 and events_in(work) == 2 * STEPS + 1
    assert sum(work["busy"]) == 4000 * STEPS + 500

    rows = server.rows(2000 * STEP_NS + 4500, 2002 * STEP_NS)
    [work] = [row for row in rows if "cause" in row]
    assert "count" not in work and work["length"] == [1000, 3000, 1000]
    assert work["gap"][0] == 2000 * STEP_NS + 5000
    # The first kernel's call ended before this time, but comes with it.
    lengths = [length for row in rows for length in row["length"]]
    assert [lengths[cause] for cause in work["cause"]] == [200, 500, 200]


def test_the_viewer_fetches_the_events_in_view(browser, server):
    faults = []
    with browser.new_context(viewport={"width": 1500, "height": 950}) as context:
        context.on("console", lambda message: faults.append(message.text))
        context.on("weberror", lambda error: faults.append(error.error.stack))
        page = context.new_page()
        page.goto(f"{server.url}#view=timeline&from={1500 * STEP_NS}&to={1502 * STEP_NS}")
        tracks = page.get_by_role("application", name="Timeline")
        expect(tracks).to_have_attribute("aria-busy", "false")
        expect(card(page, "GPU work")).to_contain_text(re.compile(r"scale<float, 2>26.00 µs"))
        tracks.press("ArrowDown")
        stack = card(page, "Stack")
        expect(stack).to_contain_text("3.00 µs, at 15.001 ms")
        tracks.press("Enter")
        expect(stack.get_by_role("heading").first).to_have_text("hipLaunchKernel")
        tracks.press("+")
        expect(tracks).to_have_attribute("aria-busy", "false")
        expect(stack).to_contain_text("500 ns, at 15.000 ms")
        tracks.press("0")
        expect(card(page, "GPU work")).to_contain_text("12.0 ms")
    assert faults == []
