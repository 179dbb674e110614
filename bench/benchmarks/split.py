"""The whole extract, against LLVM's three tools and against plain zstd."""

from collections.abc import Iterator

from harness import peers
from harness.bench import Bench, only_entry
from harness.inputs import RECIPES
from harness.process import Command
from harness.report import Row


def run(bench: Bench) -> Iterator[Row]:
    bundle, debug_file, other = (bench.scratch / name for name in ("bundle", "debug", "other"))
    for binary in bench.inputs.binaries(RECIPES):
        keep_debug = ["--only-keep-debug", "--compress-debug-sections=zstd"]
        results = bench.race(
            ours={
                "first": bench.fresh_extract(binary, out=bundle),
                "repeat": Command(bench.ours("extract", binary, "--out", bundle)),
            },
            peers={
                "gsymutil": peers.gsymutil(binary, other, bench.jobs),
                "objcopy": Command([peers.llvm("llvm-objcopy"), *keep_debug, binary, debug_file]),
                "strip": Command([peers.llvm("llvm-strip"), binary, "-o", other]),
                "zstd": Command(["zstd", "-3", f"-T{bench.jobs}", "-qf", binary, "-o", other]),
            },
        )
        name, time, repeat = binary.name, results.seconds("first"), results.seconds("repeat")
        tools = results.seconds("gsymutil", "objcopy", "strip")
        yield Row(name, "time", "s", time, "gsymutil + objcopy + strip", tools, times_faster=3)
        yield Row(name, "time", "s", time, "zstd -3", results.seconds("zstd"), share=1.25)
        yield Row(name, "time, repeated", "s", repeat, "the first run", time, share=0.05)
        yield Row(name, "peak memory", "bytes", results.peak_bytes("first"), at_most=400e6)
        ours = results.size("first", only_entry(bundle) / "debuginfo")
        theirs = results.size("objcopy", debug_file)
        yield Row(name, "debug file", "bytes", ours, "llvm-objcopy", theirs, share=1.06)
