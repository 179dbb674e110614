"""Reads a binary's section table, with readelf."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.process import run

SECTION_ROW = re.compile(r"\] (\S+) +\S+ +([0-9a-f]{8,}) \w+ (\w+) \w\w +([A-Za-z]*) ")


@dataclass(frozen=True)
class Section:
    name: str
    address: int
    size: int
    is_code: bool


def sections_of(binary: Path) -> list[Section]:
    table = run(["readelf", "--sections", "--wide", binary]).decode()
    return [
        Section(name, int(address, 16), int(size, 16), "X" in flags)
        for name, address, size, flags in SECTION_ROW.findall(table)
    ]
