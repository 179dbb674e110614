"""Unwind records assembled byte by byte: encodings that no tool at hand writes, and damage."""

import random
import struct

import pytest

from support.cli import FIXTURES, manifest_of, run, symship
from support.toolchain import link, llvm
from support.unwind_oracles import flat, rules_at, sections_of, symbols_of

FRAMES = FIXTURES / "unwind" / "frames.cc"
# def_cfa rsp+8, offset rip
INITIAL = bytes([0x0C, 7, 8, 0x90, 1])
# advance_loc 4, def_cfa_offset 16
PUSH = bytes([0x44, 0x0E, 16])


def leb(value):
    """Three bytes, which read the same signed or unsigned if the value is not negative."""
    return bytes([value & 0x7F | 0x80, value >> 7 & 0x7F | 0x80, value >> 14 & 0x7F])


def number(encoding, value):
    size = {0: 8, 2: 2, 3: 4, 4: 8}.get(encoding & 7)
    return (value % 256**size).to_bytes(size, "little") if size else leb(value)


class EhFrame:
    """Overwrites the .eh_frame of a library with one CIE and the FDEs that a test adds."""

    def __init__(self, binary):
        self.binary = binary
        self.sections = sections_of(binary)
        self.text = self.sections[".text"][0]

    def record(self, body, wide=False):
        length = struct.pack("<IQ", 0xFFFFFFFF, len(body)) if wide else struct.pack("<I", len(body))
        self.data += length + body

    def cie(self, letters=b"zR", fields=b"\x1b", version=1, encoding=0x1B, initial=INITIAL):
        self.data, self.encoding, self.has_fields = b"", encoding, letters.startswith(b"z")
        fields = bytes([len(fields)]) + fields if self.has_fields else b""
        sizes = b"\x08\0" if version == 4 else b""
        head = bytes([0, 0, 0, 0, version]) + letters + b"\0" + sizes
        self.record(head + b"\x01\x78\x10" + fields + initial)
        return self

    def pointer(self, address, offset):
        here = self.sections[".eh_frame"][0] + offset
        bases = {0x10: here, 0x20: self.text, 0x30: self.sections[".got.plt"][0]}
        padding = bytes(-here % 8 if self.encoding == 0x50 else 0)
        return padding + number(self.encoding, address - bases.get(self.encoding & 0x70, 0))

    def fde(self, start, instructions=PUSH, size=16, wide=False):
        offset = len(self.data) + (12 if wide else 4)
        body = struct.pack("<I", offset) + self.pointer(self.text + start, offset + 4)
        body += number(self.encoding, size) + (b"\0" if self.has_fields else b"")
        self.record(body + instructions, wide)
        return self

    def extract(self, folder):
        size = self.sections[".eh_frame"][2]
        assert len(self.data) <= size
        self.entry, warnings = patched(
            self.binary, folder, ".eh_frame", 0, self.data.ljust(size, b"\0")
        )
        return warnings

    def cfas(self, *offsets):
        rules = rules_at(self.entry, [self.text + offset for offset in offsets])
        return [rule and rule["cfa"] for rule in rules]


def patched(binary, folder, section, offset, data):
    """Extracts a copy with some bytes replaced. Returns its entry and the warnings."""
    content = bytearray(binary.read_bytes())
    position = sections_of(binary)[section][1] + offset
    content[position : position + len(data)] = data
    folder.mkdir(exist_ok=True)
    (folder / "libx.so").write_bytes(content)
    result = symship("extract", folder / "libx.so", "--out", folder / "bundle")
    (entry,) = (folder / "bundle" / "buildid").iterdir()
    return entry, result.stderr


def skipped(entry):
    return manifest_of(entry)["files"]["unwind"].get("skipped", 0)


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unwind")

    def build(name, *flags, target="x86_64"):
        return link(folder / f"{name}.so", "-nostdlib", FRAMES, *flags, target=target)

    built = {
        ".eh_frame": build("eh"),
        ".debug_frame": build("debug", "-Wl,--no-eh-frame-hdr", target="arm"),
        ".ARM.exidx": build("exidx", "-g0", target="thumb"),
    }
    run(llvm("llvm-objcopy"), "-R", ".ARM.exidx", built[".debug_frame"])
    return built | {".ARM.extab": built[".ARM.exidx"]}


@pytest.fixture
def frame(libraries):
    return EhFrame(libraries[".eh_frame"])


@pytest.mark.parametrize(
    "encoding", [0, 1, 2, 3, 4, 0x08, 0x10, 0x19, 0x1A, 0x1B, 0x1C, 0x23, 0x3B, 0x50], ids=hex
)
def test_pointer_encodings(frame, tmp_path, encoding):
    frame.cie(fields=bytes([encoding]), encoding=encoding).fde(16).extract(tmp_path)
    assert frame.cfas(15, 16, 19, 20, 31, 32) == [None, "rsp+8", "rsp+8", "rsp+16", "rsp+16", None]


@pytest.mark.parametrize(
    "cie",
    [
        {"letters": b"", "encoding": 0},
        {"letters": b"z", "fields": b"", "encoding": 0},
        {"letters": b"zPLR", "fields": b"\x9b\1\2\3\4\x1b\x1b"},
        {"letters": b"zLPR", "fields": b"\xff\x01\x81\x01\x1b"},
        {"letters": b"zRX", "fields": b"\x1b\1\2\3"},
        {"version": 3},
        {"version": 4},
    ],
    ids=str,
)
def test_augmentations_and_versions(frame, tmp_path, cie):
    frame.cie(**cie).fde(0).extract(tmp_path)
    assert frame.cfas(0, 4) == ["rsp+8", "rsp+16"]


def test_wide_records_and_records_after_a_terminator(frame, tmp_path):
    frame.cie().fde(0, wide=True).record(b"")
    frame.fde(16).extract(tmp_path)
    assert frame.cfas(4, 20) == ["rsp+16", "rsp+16"]


def test_instructions_that_no_decoder_at_hand_follows(frame, tmp_path):
    frame.cie(fields=b"\x03", encoding=3)
    set_loc = b"\x01" + number(3, frame.text + 2)
    negative_offset = b"\x2f\x03\x02"
    # As libgcc does: restating the register ends an expression and brings the old offset back.
    expression_and_back = b"\x41\x0f\x02\x31\xfe" + b"\x41\x0d\x06"
    frame.fde(0, set_loc + negative_offset + expression_and_back).extract(tmp_path)
    assert frame.cfas(1, 2, 3, 4) == ["rsp+8", "rsp+8", "(lit1, 0xfe)", "rbp+8"]
    first, second = rules_at(frame.entry, [frame.text + 1, frame.text + 2])
    assert (first["registers"], second["registers"]) == ({}, {"rbx": "[cfa+16]"})


def test_a_row_without_a_cfa_or_a_return_address_is_a_gap(frame, tmp_path):
    frame.cie(initial=b"").fde(0, b"\x41\x0c\x07\x08" + b"\x41\x90\x01").extract(tmp_path)
    assert frame.cfas(0, 1, 2) == [None, None, "rsp+8"]


def test_overlapping_records(frame, tmp_path):
    frame.cie().fde(8, b"\x0e\x20").fde(0, b"\x0e\x30").fde(0, b"\x0e\x40").extract(tmp_path)
    assert frame.cfas(0, 7, 8, 23, 24) == ["rsp+48", "rsp+48", "rsp+32", "rsp+32", None]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"instructions": PUSH + b"\x3f"}, "unknown call frame instruction 0x3f"),
        ({"instructions": PUSH + b"\x2d"}, "unknown call frame instruction 0x2d"),
        ({"instructions": PUSH + b"\x0b"}, "did not remember"),
        ({"instructions": PUSH + b"\x07\xff\xff\x7f"}, "no register"),
        ({"instructions": PUSH + b"\x0f\x7f"}, ""),
        ({"size": 1 << 30}, "past the end of the code"),
    ],
)
def test_a_corrupt_record_is_skipped_counted_and_reported(frame, tmp_path, record, cause):
    warnings = frame.cie().fde(0).fde(16, **record).fde(32).extract(tmp_path)
    assert "libx.so: skipped 1 corrupt record of .eh_frame" in warnings
    assert cause in warnings
    assert skipped(frame.entry) == 1
    assert frame.cfas(4, 16, 20, 36) == ["rsp+16", None, None, "rsp+16"]


def test_a_corrupt_cie_costs_its_records(frame, tmp_path):
    warnings = frame.cie(version=9).fde(0).fde(16).extract(tmp_path)
    assert "skipped 2 corrupt records of .eh_frame" in warnings
    assert "unknown version 9" in warnings
    assert not (frame.entry / "unwind").exists()


def functions_with_rules(binary, entry):
    starts = {name: start for name, (start, size) in symbols_of(binary).items() if size}
    rules = rules_at(entry, starts.values())
    return {name: flat(rule) for name, rule in zip(starts, rules, strict=True) if rule}


def second_record(binary, section):
    content = binary.read_bytes()[sections_of(binary)[section][1] :]
    first = 4 + struct.unpack_from("<I", content)[0]
    return first + 4 + struct.unpack_from("<I", content, first)[0]


@pytest.mark.parametrize(
    ("section", "damage", "lost", "cause"),
    [
        (".eh_frame", b"\xff\xff\xff\x7f", {"caller"}, "runs past the section's end"),
        (".ARM.exidx", b"\0\0\0\x83", {"caller"}, "unknown personality 3"),
        (".ARM.exidx", b"\xb0\xb0\xff\x80", {"caller"}, "reserved unwinding instruction 0xff"),
        (".ARM.exidx", b"\0\0\0\x10", {"caller"}, "not in .ARM.extab"),
    ],
)
def test_damage_to_one_function_spares_the_others(
    libraries, tmp_path, section, damage, lost, cause
):
    binary = libraries[section]
    intact, _ = patched(binary, tmp_path / "intact", section, 0, b"")
    offset = 12 if section == ".ARM.exidx" else second_record(binary, section)
    entry, warnings = patched(binary, tmp_path / "damaged", section, offset, damage)
    assert cause in warnings
    assert skipped(entry) == 1
    expected = functions_with_rules(binary, intact)
    assert lost < expected.keys()
    assert functions_with_rules(binary, entry) == {
        name: rule for name, rule in expected.items() if name not in lost
    }


def test_a_misplaced_arm_entry_does_not_stretch_its_neighbour(libraries, tmp_path):
    binary = libraries[".ARM.exidx"]
    symbols = symbols_of(binary)
    place = sections_of(binary)[".ARM.exidx"][0] + 16
    elsewhere = struct.pack("<I", symbols["catches"][0] - place)
    entry, warnings = patched(binary, tmp_path, ".ARM.exidx", 16, elsewhere)
    assert "out of order" in warnings
    assert functions_with_rules(binary, entry).keys().isdisjoint({"caller", "many_registers"})
    assert "large_frame" in functions_with_rules(binary, entry)


@pytest.mark.parametrize("section", [".debug_frame", ".ARM.exidx"])
def test_the_thumb_bit_of_a_function_is_ignored(libraries, tmp_path, section):
    binary = libraries[section]
    offset = 8 if section == ".ARM.exidx" else second_record(binary, section) + 8
    low_byte = binary.read_bytes()[sections_of(binary)[section][1] + offset]
    tables = [
        patched(binary, tmp_path / str(byte), section, offset, bytes([byte]))[0] / "unwind"
        for byte in (low_byte & ~1, low_byte | 1)
    ]
    assert tables[0].read_bytes() == tables[1].read_bytes()


def test_a_bad_length_in_debug_frame_says_how_much_is_lost(libraries, tmp_path):
    binary = libraries[".debug_frame"]
    offset = second_record(binary, ".debug_frame")
    entry, warnings = patched(binary, tmp_path, ".debug_frame", offset, b"\xff\xff\xff\x7f")
    lost = sections_of(binary)[".debug_frame"][2] - offset
    assert f"the last {lost} B cannot be read" in warnings
    assert functions_with_rules(binary, entry).keys() == {"leaf"}


@pytest.mark.parametrize("section", [".eh_frame", ".debug_frame", ".ARM.exidx", ".ARM.extab"])
def test_random_damage_never_stops_the_run(libraries, tmp_path, section):
    binary = libraries[section]
    size = sections_of(binary)[section][2]
    generator = random.Random(section)
    reports = 0
    for case in range(15):
        damage = generator.randbytes(4)
        offset = generator.randrange(size - len(damage))
        _, warnings = patched(binary, tmp_path / str(case), section, offset, damage)
        reports += "corrupt" in warnings
    assert reports > 0
