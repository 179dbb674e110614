"""Uploads to nginx on loopback, against curl sending the same files, and to a folder."""

import shutil
from collections.abc import Iterator

from harness.bench import Bench, only_entry
from harness.process import Command, Words
from harness.process import run as run_command
from harness.report import Row
from support import servers


def run(bench: Bench) -> Iterator[Row]:
    bundle, home = bench.scratch / "bundle", bench.scratch / "nginx"
    home.mkdir()
    with servers.nginx(home) as nginx:

        def into_empty(name: str, words: Words) -> Command:
            return Command(words, prepare=lambda: shutil.rmtree(nginx.root / name, True))

        upload = bench.ours("upload", bundle, "--to", f"{nginx.url}/ours")
        copy = bench.ours("upload", bundle, "--to", nginx.root / "copy")
        for binary in bench.inputs.binaries():
            shutil.rmtree(bundle, ignore_errors=True)
            run_command(bench.ours("extract", binary, "--out", bundle))
            files = ",".join(map(str, only_entry(bundle).iterdir()))
            curl = ["curl", "--fail", "--parallel", "-T", f"{{{files}}}", f"{nginx.url}/curl/"]
            results = bench.race(
                ours={
                    "first": into_empty("ours", upload),
                    "repeat": Command(upload),
                    "folder": into_empty("copy", copy),
                },
                peers={"curl": into_empty("curl", curl) if shutil.which("curl") else None},
            )
            name = binary.name
            yield Row(name, "time", "s", results.seconds("first"), "curl", results.seconds("curl"))
            yield Row(name, "time, repeated", "s", results.seconds("repeat"))
            yield Row(name, "time, to a folder", "s", results.seconds("folder"))
            yield Row(name, "peak memory", "bytes", results.peak_bytes("first"), at_most=150e6)
