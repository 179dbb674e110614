"""Runs and measures commands."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Words = Sequence[str | Path]

# No tool may fetch debug data while it is measured.
os.environ.pop("DEBUGINFOD_URLS", None)


class Failure(Exception):
    """A benchmark cannot go on. The message says why."""


@dataclass(frozen=True)
class Command:
    words: Words
    stdin: Path | None = None
    # Runs before each repetition, and is not timed.
    prepare: Callable[[], object] | None = None


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: float


def run(
    words: Words, stdin: Path | None = None, cwd: Path | None = None, discard: bool = False
) -> bytes:
    """Returns the command's standard output, unless told to discard it."""
    # Files, so that this process takes no CPU from the command by reading a pipe.
    with (
        (stdin or Path(os.devnull)).open("rb") as source,
        Path(os.devnull).open("w+b") if discard else tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as log,
    ):
        try:
            status = subprocess.call(words, stdin=source, stdout=output, stderr=log, cwd=cwd)
        except OSError as error:
            raise Failure(f"cannot run {words[0]}: {error.strerror}") from error
        output.seek(0)
        log.seek(0)
        if status != 0:
            text = (log.read() or output.read())[-2000:].decode(errors="replace")
            raise Failure(f"{shlex.join(map(str, words))} exited with {status}\n{text}")
        return output.read()


def measure(command: Command) -> Measurement:
    if command.prepare:
        command.prepare()
    # A child of this process would report our own peak memory as its least; GNU time's does not.
    with tempfile.NamedTemporaryFile("r") as peak_kib:
        words: Words = ["time", "--format=%M", f"--output={peak_kib.name}", *command.words]
        start = time.perf_counter()
        run(words, command.stdin, discard=True)
        seconds = time.perf_counter() - start
        return Measurement(seconds, int(peak_kib.read()) * 1024)
