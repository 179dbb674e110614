"""Building the symbol and unwind tables: time, memory and size."""

from collections.abc import Iterator
from pathlib import Path

from harness import peers
from harness.bench import Bench, only_entry
from harness.elf import sections_of
from harness.inputs import RECIPES
from harness.report import Row

TIMES_FASTER_THAN_GSYMUTIL = {"libjvm.so": 12, "librbd.so": 12, "libjvm-zlib.so": 5}


def symbol_table_rows(bench: Bench, binary: Path) -> Iterator[Row]:
    bundle, gsym, other = (bench.scratch / name for name in ("bundle", "gsym", "other"))
    converters = {
        "llvm-gsymutil": peers.gsymutil(binary, gsym, bench.jobs),
        "dump_syms": peers.dump_syms(binary, other, bench.jobs),
        "symbolic": peers.symbolic(binary, other),
    }
    ours = bench.fresh_extract(binary, "--only", "symbols", out=bundle)
    results = bench.race({"ours": ours}, converters)
    name, time = binary.name, results.seconds("ours")
    for peer in converters:
        aim = TIMES_FASTER_THAN_GSYMUTIL.get(name) if peer == "llvm-gsymutil" else None
        yield Row(name, "symbols, time", "s", time, peer, results.seconds(peer), times_faster=aim)
    peer = "llvm-gsymutil"
    memory, their_memory = results.peak_bytes("ours"), results.peak_bytes(peer)
    yield Row(name, "symbols, peak memory", "bytes", memory, peer, their_memory, share=0.1)
    size = results.size("ours", only_entry(bundle) / "symbols")
    yield Row(name, "symbols, size", "bytes", size, "GSYM", results.size(peer, gsym), share=0.2)


def unwind_table_rows(bench: Bench, binary: Path) -> Iterator[Row]:
    bundle = bench.scratch / "bundle"
    results = bench.race({"ours": bench.fresh_extract(binary, "--only", "unwind", out=bundle)}, {})
    size = results.size("ours", only_entry(bundle) / "unwind")
    source = sum(each.size for each in sections_of(binary) if each.name.startswith(".eh_frame"))
    yield Row(binary.name, "unwind, time", "s", results.seconds("ours"))
    yield Row(binary.name, "unwind, size", "bytes", size, ".eh_frame + header", source, share=0.35)


def run(bench: Bench) -> Iterator[Row]:
    for binary in bench.inputs.binaries(RECIPES):
        yield from symbol_table_rows(bench, binary)
        yield from unwind_table_rows(bench, binary)
