"""100,000 random code addresses: time, and agreement with llvm-symbolizer."""

import json
import posixpath
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import peers, process
from harness.bench import Bench, only_entry
from harness.elf import sections_of
from harness.process import Command
from harness.report import Row

ADDRESS_COUNT = 100_000
DIFFERENCES_SHOWN = 5

Frames = list[tuple[str, str, int]]


def random_code_addresses(binary: Path) -> list[int]:
    code = [section for section in sections_of(binary) if section.is_code]
    generator = random.Random(1)
    chosen = generator.choices(code, [section.size for section in code], k=ADDRESS_COUNT)
    return [section.address + generator.randrange(section.size) for section in chosen]


def known_frames(frames: list[dict[str, Any]], function: str, file: str, line: str) -> Frames:
    """Both tools' frames in one form. A path counts as equal however it is spelled."""
    return [
        (frame.get(function, ""), posixpath.normpath(frame.get(file, "")), frame.get(line, 0))
        for frame in frames
        if frame.get(function) or frame.get(file)
    ]


def agreement(lookup: Command, binary: Path) -> float:
    ours = process.run([*lookup.words, "--json", "--no-demangle"], lookup.stdin)
    oracle = [peers.llvm("llvm-symbolizer"), f"--obj={binary}", "--output-style=JSON"]
    theirs = process.run([*oracle, "--no-demangle"], lookup.stdin)
    differences = 0
    for our_line, their_line in zip(ours.splitlines(), theirs.splitlines(), strict=True):
        answer = json.loads(our_line)
        got = known_frames(answer["frames"], "function", "file", "line")
        expected = known_frames(
            json.loads(their_line)["Symbol"], "FunctionName", "FileName", "Line"
        )
        if got == expected:
            continue
        differences += 1
        if differences <= DIFFERENCES_SHOWN:
            print(f"{binary.name} {answer['address']}:\n  {got}\n  {expected}", file=sys.stderr)
    return 100 * (1 - differences / ADDRESS_COUNT)


def run(bench: Bench) -> Iterator[Row]:
    bundle, gsym = bench.scratch / "bundle", bench.scratch / "gsym"
    our_input, their_input = bench.scratch / "addresses", bench.scratch / "addresses-in-gsym"
    for binary in bench.inputs.binaries():
        process.measure(bench.fresh_extract(binary, "--only", "symbols", out=bundle))
        process.measure(peers.gsymutil(binary, gsym, bench.jobs))
        addresses = random_code_addresses(binary)
        our_input.write_text("".join(f"{address:#x}\n" for address in addresses))
        their_input.write_text("".join(f"{address:#x} {gsym}\n" for address in addresses))

        ours = Command(bench.ours("lookup", only_entry(bundle).name, "--store", bundle), our_input)
        peer = "llvm-gsymutil"
        theirs = Command([peers.llvm(peer), "--addresses-from-stdin"], their_input)
        results = bench.race({"ours": ours}, {peer: theirs})
        time = results.seconds("ours")
        yield Row(binary.name, "time", "s", time, peer, results.seconds(peer), times_faster=5)
        same = agreement(ours, binary)
        yield Row(binary.name, "all frames agree", "%", same, "llvm-symbolizer", at_least=99.9)
