"""Writing Breakpad symbols, and reading a minidump whose frames are in a large library."""

import json
import random
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from harness import peers, process
from harness.bench import Bench, only_entry
from harness.elf import sections_of
from harness.process import Command, Failure
from harness.report import Row
from support import dump_files

FRAME_COUNT = 40
STACK = 0x7000_0000
BIAS = 0x4000_0000


def calls_in(bench: Bench, binary: Path, entry: Path) -> list[tuple[int, int, int]]:
    """Random places where a call could be: address, frame size, and the return address's depth."""
    text = next(section for section in sections_of(binary) if section.name == ".text")
    generator, asked = random.Random(1), bench.scratch / "addresses"
    addresses = (text.address + generator.randrange(text.size) & -4 for _ in range(50_000))
    asked.write_text("".join(f"{address:#x}\n" for address in addresses))
    lookup = bench.ours("lookup", entry.name, "--store", entry.parents[1], "--unwind", "--json")
    calls = []
    for answer in map(json.loads, process.run(lookup, asked).splitlines()):
        rule = answer.get("unwind", {"cfa": "", "return": ""})
        found = re.fullmatch(r"[er]?sp\+(\d+) \[cfa-(\d+)\]", f"{rule['cfa']} {rule['return']}")
        if found and answer["address"] != rule["start"]:
            calls.append((int(answer["address"], 16), int(found[1]), int(found[2])))
    return calls[:FRAME_COUNT]


def write_minidump(bench: Bench, binary: Path, entry: Path, dump: Path) -> None:
    manifest = json.loads((entry / "manifest.json").read_text())
    machine = dump_files.MACHINES[manifest["arch"]]
    calls, stack = calls_in(bench, binary, entry), bytearray()
    callers = [BIAS + address for address, _, _ in calls[1:]]
    for (_, size, depth), caller in zip(calls, [*callers, 0], strict=True):
        stack += bytes(size)
        struct.pack_into(f"<{machine.word}", stack, len(stack) - depth, caller)
    registers = dict.fromkeys(machine.registers, 0) | {"pc": BIAS + calls[0][0], "sp": STACK}
    state = {"threads": [{"id": 1, "registers": registers}], "memory": [[STACK, stack.hex()]]}
    name, start = manifest.get("soname", manifest["name"]), BIAS + int(manifest["load_address"], 16)
    module = dump_files.Loaded(name, bytes.fromhex(entry.name), start, 0x2000_0000)
    dump.write_bytes(dump_files.minidump(manifest["arch"], state, [module]))


def run(bench: Bench) -> Iterator[Row]:
    bundle, symbols, other, dump = (
        bench.scratch / name for name in ("bundle", "symbols", "other.sym", "crash.dmp")
    )
    for binary in bench.inputs.binaries():
        ours = {
            "extract": bench.fresh_extract(binary, "--only", "symbols,unwind", out=bundle),
            "export": Command(bench.ours("export", "breakpad", "--store", bundle, "-o", symbols)),
        }
        writers = {
            "dump_syms": peers.dump_syms(binary, other, bench.jobs),
            "Breakpad's dump_syms": peers.breakpad("dump_syms", "-d", binary),
        }
        results = bench.race(ours, writers)
        time = results.seconds(*ours)
        for peer in writers:
            theirs = results.seconds(peer)
            yield Row(binary.name, "to .sym", "s", time, peer, theirs, times_faster=3)

        write_minidump(bench, binary, only_entry(bundle), dump)
        walk = Command(bench.ours("symbolicate", dump, "--store", bundle))
        if process.run(walk.words).count(b"[unwind_table]") != FRAME_COUNT - 1:
            raise Failure(f"{binary.name}: the walk did not find all {FRAME_COUNT} frames")
        walkers = {
            "minidump-stackwalk": peers.minidump_stackwalk(dump, symbols),
            "Breakpad's walker": peers.breakpad("minidump_stackwalk", dump, symbols),
        }
        results = bench.race({"walk": walk}, walkers)
        time = results.seconds("walk")
        for peer in walkers:
            theirs = results.seconds(peer)
            yield Row(binary.name, "minidump", "s", time, peer, theirs, times_faster=10)
