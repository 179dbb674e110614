"""100,000 random code addresses: time, and agreement with llvm-symbolizer."""

import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import peers, process
from harness.agreement import Symbols, differences
from harness.bench import Bench, only_entry
from harness.elf import sections_of
from harness.process import Command
from harness.report import Row

ADDRESS_COUNT = 100_000
INPUTS = ("libjvm.so", "librbd.so", "libreactnative.so", "libgoogletest-arm64.so")


def random_addresses(code: Sequence[range]) -> list[int]:
    generator = random.Random(1)
    chosen = generator.choices(code, [len(section) for section in code], k=ADDRESS_COUNT)
    return [generator.choice(section) for section in chosen]


def random_code_addresses(binary: Path) -> list[int]:
    """Not in the linker's stubs, which have no source: llvm-symbolizer calls them all _init."""
    code = [each for each in sections_of(binary) if each.is_code and ".plt" not in each.name]
    return random_addresses([range(each.address, each.address + each.size) for each in code])


def agreement(lookup: Command, binary: Path, symbols: Symbols) -> float:
    ours = process.run([*lookup.words, "--json", "--no-demangle"], lookup.stdin).decode()
    oracle = [peers.llvm("llvm-symbolizer"), f"--obj={binary}", "--output-style=JSON"]
    theirs = process.run([*oracle, "--no-demangle"], lookup.stdin).decode()
    found = list(differences(ours, theirs, symbols))
    for kind, count in Counter(each.kind for each in found).items():
        example = next(each.address for each in found if each.kind == kind)
        print(f"{binary.name}: {count} differ, such as {example:#x}: {kind}", file=sys.stderr)
    return 100 * (1 - len(found) / ADDRESS_COUNT)


def lookup_rows(
    bench: Bench, binary: Path, addresses: Sequence[int], symbols: Symbols
) -> Iterator[Row]:
    bundle, gsym = bench.scratch / "bundle", bench.scratch / "gsym"
    our_input, their_input = bench.scratch / "addresses", bench.scratch / "addresses-in-gsym"
    process.measure(bench.fresh_extract(binary, "--only", "symbols", out=bundle))
    process.measure(peers.gsymutil(binary, gsym, bench.jobs))
    our_input.write_text("".join(f"{address:#x}\n" for address in addresses))
    their_input.write_text("".join(f"{address:#x} {gsym}\n" for address in addresses))

    ours = Command(bench.ours("lookup", only_entry(bundle).name, "--store", bundle), our_input)
    peer = "llvm-gsymutil"
    theirs = Command([peers.llvm(peer), "--addresses-from-stdin"], their_input)
    results = bench.race({"ours": ours}, {peer: theirs})
    time = results.seconds("ours")
    yield Row(binary.name, "look-ups, time", "s", time, peer, results.seconds(peer), times_faster=5)
    same = agreement(ours, binary, symbols)
    yield Row(binary.name, "all frames agree", "%", same, "llvm-symbolizer", at_least=99.9)


def run(bench: Bench) -> Iterator[Row]:
    for binary in bench.inputs.binaries(INPUTS):
        symbols = Symbols(process.run(["readelf", "--syms", "--wide", binary]).decode())
        yield from lookup_rows(bench, binary, random_code_addresses(binary), symbols)
