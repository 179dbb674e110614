"""From an unstripped binary to Sentry's verdict, against sentry-cli on the same stand-in."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from harness.bench import Bench
from harness.process import Command, Failure, Words
from harness.report import Row
from support.sentry_stand_in import SENTRY_CLI, SentryStandIn

PROJECT = "sentry://acme/game"


def against(server: SentryStandIn, words: Words, bundle: Path) -> Command:
    def start_afresh() -> None:
        server.clear()
        shutil.rmtree(bundle, ignore_errors=True)

    settings = server.environment(SENTRY_ORG="acme", SENTRY_PROJECT="game")
    variables = [f"{name}={value}" for name, value in settings.items()]
    return Command(["env", "-i", "-C", server.folder, *variables, *words], prepare=start_afresh)


def bytes_received(server: SentryStandIn) -> int:
    if [record["data"]["features"] for record in server.records] != [["symtab", "debug", "unwind"]]:
        raise Failure(f"the stand-in did not get one complete file: {server.records}")
    return sum(server.sizes("POST"))


def run(bench: Bench) -> Iterator[Row]:
    bundle = bench.scratch / "bundle"
    for number, binary in enumerate(bench.inputs.binaries()):
        extract = bench.ours("extract", binary, "--out", bundle, "--to", PROJECT)
        upload: Words = [SENTRY_CLI, "debug-files", "upload", "--wait", binary]
        with (
            SentryStandIn(bench.scratch / f"whole{number}") as whole,
            SentryStandIn(bench.scratch / f"only{number}") as only,
            SentryStandIn(bench.scratch / f"theirs{number}") as theirs,
        ):
            results = bench.race(
                ours={
                    "whole": against(whole, extract, bundle),
                    "only": against(only, [*extract, "--only", "debuginfo"], bundle),
                },
                peers={"cli": against(theirs, upload, bundle) if SENTRY_CLI.exists() else None},
            )
            sent = bytes_received(whole), bytes_received(only)
            their_bytes = results.excuses.get("cli") or bytes_received(theirs)
        name, peer, time = binary.name, "sentry-cli", results.seconds("cli")
        yield Row(name, "time", "s", results.seconds("whole"), peer, time, times_faster=2)
        yield Row(name, "time, --only debuginfo", "s", results.seconds("only"), peer, time)
        yield Row(name, "bytes sent", "bytes", max(sent), peer, their_bytes, share=1)
        memory = results.peak_bytes("whole")
        yield Row(name, "peak memory", "bytes", memory, peer, results.peak_bytes("cli"))
