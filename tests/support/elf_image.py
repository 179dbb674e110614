"""Reads and edits the headers of little-endian ELF files, to make inputs that no linker writes."""

import struct
from collections import namedtuple
from pathlib import Path

Section = namedtuple("Section", "name type flags address offset size link info align entry_size")

SHT_NOBITS = 8
SHF_ALLOC = 2


class ElfImage:
    def __init__(self, path):
        self.data = bytearray(Path(path).read_bytes())
        word = "Q" if self.data[4] == 2 else "I"
        self.word = struct.Struct(f"<{word}")
        self.section_header = struct.Struct(f"<II{word * 4}II{word * 2}")
        self.table_field = 24 + 2 * self.word.size
        (self.table,) = self.word.unpack_from(self.data, self.table_field)
        count, names = struct.unpack_from("<HH", self.data, self.table_field + self.word.size + 12)
        self.headers = [
            Section(*self.section_header.unpack_from(self.data, self.header_offset(index)))
            for index in range(count)
        ]
        self.names = [self.text_at(self.headers[names].offset + each.name) for each in self.headers]

    def header_offset(self, index):
        return self.table + index * self.section_header.size

    def text_at(self, offset):
        return self.data[offset : self.data.index(0, offset)].decode()

    def section(self, name):
        return self.headers[self.names.index(name)]

    def content(self, name):
        section = self.section(name)
        size = 0 if section.type == SHT_NOBITS else section.size
        return bytes(self.data[section.offset : section.offset + size])

    def change_section(self, name, **fields):
        index = self.names.index(name)
        self.headers[index] = self.headers[index]._replace(**fields)
        self.section_header.pack_into(self.data, self.header_offset(index), *self.headers[index])
        return self

    def overwrite(self, offset, content):
        self.data[offset : offset + len(content)] = content
        return self

    def save(self, path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(self.data)
        return Path(path)
