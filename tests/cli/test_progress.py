"""Long work shows progress on a terminal, and Ctrl-C there stops it cleanly.

Each command is held up by a pipe or an endless query, so no test depends on its speed.
"""

import fcntl
import os
import pty
import select
import shutil
import signal
import subprocess
import termios
from contextlib import contextmanager, suppress

from oracle import ASSAY
from recordings import RECORDINGS, run_of, value

ERASE = b"\r\x1b[K"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
NO_WRITE_ERROR = bytes(4)


class Terminal:
    def __init__(self, screen, process):
        self.screen, self.process, self.seen = screen, process, b""

    def wait_for(self, text):
        while text not in self.seen:
            assert select.select([self.screen], [], [], 120)[0], self.seen
            self.seen += os.read(self.screen, 4096)

    def press_ctrl_c(self):
        os.write(self.screen, b"\x03")

    def ending(self):
        with suppress(OSError):  # This is how a terminal says that its last user has gone.
            while more := os.read(self.screen, 4096):
                self.seen += more
        return self.process.wait()


@contextmanager
def on_terminal(folder, *words, **streams):
    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    screen, device = pty.openpty()
    process = subprocess.Popen(
        [ASSAY, *words],
        cwd=folder,
        env={**os.environ, "TERM": "xterm", "TMPDIR": str(folder)},
        start_new_session=True,
        preexec_fn=take_terminal,
        **{"stdin": device, "stdout": device, "stderr": device, **streams},
    )
    os.close(device)
    try:
        yield Terminal(screen, process)
    finally:
        process.kill()
        process.communicate()
        os.close(screen)


def held_up_chunks(folder):
    chunks = shutil.copytree(RECORDINGS / "timeline", folder)
    (chunks / "write-error").unlink()
    os.mkfifo(chunks / "write-error")
    return chunks


def test_ctrl_c_ends_a_query_and_erases_its_progress(tmp_path):
    with on_terminal(tmp_path, "sql", run_of("timeline"), ENDLESS) as terminal:
        terminal.wait_for(b"Working, ")
        terminal.press_ctrl_c()
        assert terminal.ending() == -signal.SIGINT
    assert ERASE in terminal.seen.rsplit(b"Working", 1)[1]


def test_ctrl_c_leaves_no_part_of_an_import(tmp_path):
    held_up_chunks(tmp_path / "chunks")
    with on_terminal(tmp_path, "import", "chunks", "-o", "run.assay") as terminal:
        terminal.wait_for(b"Working, ")
        assert len(list(tmp_path.glob(".assay-*"))) == 1
        terminal.press_ctrl_c()
        assert terminal.ending() == -signal.SIGINT
    assert [path.name for path in tmp_path.iterdir()] == ["chunks"]


def test_progress_gives_way_to_the_result_and_needs_a_terminal(tmp_path):
    piped, shown = held_up_chunks(tmp_path / "piped"), held_up_chunks(tmp_path / "shown")
    with on_terminal(tmp_path, "import", piped, "-o", "a.assay", stderr=subprocess.PIPE) as silent:
        with (piped / "write-error").open("wb") as pipe:
            # This one starts later, so the other would have shown its progress first.
            with on_terminal(tmp_path, "import", shown, "-o", "b.assay") as terminal:
                terminal.wait_for(b"Working, ")
                (shown / "write-error").write_bytes(NO_WRITE_ERROR)
                assert terminal.ending() == 0
            pipe.write(NO_WRITE_ERROR)
        assert silent.process.stderr.read().startswith(b"assay: wrote a.assay")
        assert (silent.ending(), silent.seen) == (0, b"")
    assert ERASE + b"assay: wrote b.assay" in terminal.seen
    assert terminal.seen.endswith(b"\n")


def test_ctrl_c_during_the_conversion_of_a_trace_keeps_its_records(tmp_path):
    program = (
        f'cd "$ASSAY_RECORDING_FOLDER"; cp {RECORDINGS}/timeline/*.chunks .; '
        "rm write-error; mkfifo write-error; echo waiting; read line; echo ended"
    )
    with on_terminal(tmp_path, "trace", "--", "sh", "-c", program) as terminal:
        terminal.wait_for(b"waiting")
        # The program has the terminal for longer than another command needs to show progress.
        with on_terminal(tmp_path, "sql", run_of("timeline"), ENDLESS) as other:
            other.wait_for(b"Working, ")
        os.write(terminal.screen, b"\n")
        terminal.wait_for(b"ended")
        assert b"Working" not in terminal.seen.split(b"ended")[0]
        terminal.wait_for(b"Working, ")
        terminal.press_ctrl_c()
        terminal.wait_for(b"^C")
        pipe = tmp_path / "run.assay.chunks/write-error"
        pipe.write_bytes(NO_WRITE_ERROR)
        assert terminal.ending() == -signal.SIGINT
    assert b"the records are kept in run.assay.chunks" in terminal.seen
    assert [path.name for path in tmp_path.iterdir()] == ["run.assay.chunks"]
    pipe.unlink()
    pipe.write_bytes(NO_WRITE_ERROR)
    assert value(tmp_path / "run.assay", "SELECT count(*) FROM launches") == 17
