"""Looks addresses up, and compares the frames with llvm-symbolizer's."""

import json
import re

from harness.agreement import Symbols, differences
from harness.elf import sections_of
from support.cli import FIXTURES, extract, run, symship
from support.toolchain import link, llvm

SOURCES = FIXTURES / "symbols"
SHAPES = [SOURCES / "first.cc", SOURCES / "second.cc"]


def shapes(output, *flags, **options):
    """A small C++ library with inlining, lambdas, templates, cold code and discarded code."""
    output.parent.mkdir(parents=True, exist_ok=True)
    common = ["-std=c++17", "-nostdlib", "-ffunction-sections", "-Wl,--gc-sections"]
    return link(output, *SHAPES, *common, *flags, cwd=output.parent, **options)


def text_addresses(binary):
    (text,) = (section for section in sections_of(binary) if section.name == ".text")
    return range(text.address, text.address + text.size)


def row_boundaries(binary):
    """The first and last address of every line row in .text."""
    rows = run(llvm("llvm-dwarfdump"), "--debug-line", binary).stdout
    starts = {int(address, 16) for address in re.findall(r"^0x([0-9a-f]{16}) ", rows, re.M)}
    text = text_addresses(binary)
    return sorted({address - back for address in starts for back in (0, 1)} & set(text))


def extent(binary, symbol, *nm_flags):
    table = run(llvm("llvm-nm"), "--print-size", *nm_flags, binary).stdout
    start, size = re.search(rf"^(\w+) (\w+) \w {re.escape(symbol)}$", table, re.M).groups()
    return range(int(start, 16), int(start, 16) + int(size, 16))


def as_lines(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def lookup_text(entry, addresses, *flags):
    store = ["--store", entry.parents[1]]
    return symship("lookup", entry.name, *store, "--json", *flags, input=as_lines(addresses)).stdout


def lookup(entry, addresses, *flags):
    return [json.loads(line) for line in lookup_text(entry, addresses, *flags).splitlines()]


def symbol_table(binary, *flags):
    return extract(binary, "--only", "symbols", *flags, out=binary.parent / f"{binary.name}.bundle")


def chains(entry, addresses):
    """The distinct answers, each as a tuple of (function, line), innermost first."""
    return {
        tuple((frame.get("function"), frame.get("line")) for frame in answer["frames"])
        for answer in lookup(entry, addresses)
    }


def line_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if text in line)
    return number


def compare(entry, binary, addresses):
    """Our answers, and how they differ from llvm-symbolizer's for `binary`."""
    ours = lookup_text(entry, addresses, "--no-demangle")
    oracle = [llvm("llvm-symbolizer"), f"--obj={binary}", "--output-style=JSON", "--no-demangle"]
    theirs = run(*oracle, input=as_lines(addresses)).stdout
    symbols = Symbols(run("readelf", "--syms", "--wide", binary).stdout)
    answers = [json.loads(line) for line in ours.splitlines()]
    return answers, list(differences(ours, theirs, symbols))
