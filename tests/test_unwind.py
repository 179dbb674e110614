"""The unwind table of what compilers and linkers write, compared with independent decoders."""

import shutil
from pathlib import Path

import pytest

from support.cli import FIXTURES, extract, manifest_of, run, symship
from support.googletest import googletest_library
from support.toolchain import link, llvm
from support.unwind_oracles import (
    arm_index_rows,
    assert_matches_decoders,
    assert_rows,
    flat,
    llvm_rows,
    rules_at,
    sections_of,
    symbols_of,
)

SOURCES = FIXTURES / "unwind"
FRAMES = SOURCES / "frames.cc"
DEBUG_FRAME = "-fno-asynchronous-unwind-tables -fno-unwind-tables -fno-exceptions"

MATRIX = [
    ("clang", "x86_64", "lld", ""),
    ("clang", "x86_64", "mold", "-O0"),
    ("clang", "x86_64", "lld", f"{DEBUG_FRAME} -gdwarf-2"),
    ("clang", "x86_64", "lld", f"{DEBUG_FRAME} -gdwarf-3 -gz=zlib"),
    ("clang", "x86_64", "lld", f"{DEBUG_FRAME} -gdwarf-5 -gdwarf64 -gz=zstd"),
    ("clang", "x86_64", "lld", "-fforce-dwarf-frame -mcmodel=large"),
    ("gcc", "x86_64", "bfd", ""),
    ("gcc", "x86_64", "gold", "-fno-omit-frame-pointer"),
    ("gcc", "x86_64", "mold", "-Os -fno-dwarf2-cfi-asm"),
    ("gcc", "x86_64", "bfd", DEBUG_FRAME),
    ("gcc", "x86_64", "bfd", "-m32"),
    ("clang", "x86", "lld", ""),
    ("clang", "x86", "lld", DEBUG_FRAME),
    ("clang", "arm64", "lld", ""),
    ("clang", "arm64", "lld", "-mbranch-protection=pac-ret+b-key -fomit-frame-pointer"),
    ("clang", "arm64", "mold", DEBUG_FRAME),
    ("gcc", "arm64", "bfd", "-mbranch-protection=standard"),
    ("gcc", "arm64", "gold", ""),
    ("clang", "arm", "lld", ""),
    ("clang", "thumb", "lld", ""),
    ("gcc", "arm", "gold", ""),
    ("gcc", "thumb", "bfd", ""),
    ("clang", "riscv64", "lld", ""),
    ("clang", "riscv64", "lld", DEBUG_FRAME),
]


def build(folder, *inputs, **options):
    return link(folder / "libx.so", "-nostdlib", *inputs, **options)


def unwind_entry(folder, *inputs):
    return extract(*inputs, "--only", "unwind", out=folder / "bundle")


def without_debug_frame(binary, folder):
    copy = folder / "exidx-only.so"
    run(llvm("llvm-objcopy"), "--remove-section=.debug_frame", binary, copy)
    return copy


def rules_of(entry, binary, name, offsets=(0,)):
    start, _ = symbols_of(binary)[name]
    return rules_at(entry, [start + offset for offset in offsets])


@pytest.mark.parametrize(("cc", "target", "linker", "flags"), MATRIX)
def test_every_row_matches_both_decoders(tmp_path, cc, target, linker, flags):
    binary = build(tmp_path, FRAMES, *flags.split(), cc=cc, target=target, linker=linker)
    assert len(assert_matches_decoders(unwind_entry(tmp_path, binary), binary)) > 15
    if DEBUG_FRAME in flags:
        assert sections_of(binary)[".debug_frame"][2] > 200


@pytest.mark.parametrize(
    "library",
    [
        "/usr/aarch64-linux-gnu/lib/libc.so.6",
        "/usr/i686-linux-gnu/lib/libgcc_s.so.1",
        "/usr/riscv64-linux-gnu/lib/libc.so.6",
    ],
)
def test_system_libraries_match_both_decoders(tmp_path, library):
    assert len(assert_matches_decoders(unwind_entry(tmp_path, library), Path(library))) > 1000


@pytest.mark.parametrize("target", ["arm64", "thumb"])
def test_real_cpp_matches_both_decoders(tmp_path_factory, tmp_path, target):
    library = googletest_library(tmp_path_factory, target)
    assert len(assert_matches_decoders(unwind_entry(tmp_path, library), library)) > 1000


def test_arm_index_of_real_cpp_matches_readelf_and_the_compilers_dwarf(tmp_path_factory, tmp_path):
    library = googletest_library(tmp_path_factory, "thumb")
    exidx_only = without_debug_frame(library, tmp_path)
    entry = unwind_entry(tmp_path, exidx_only)
    assert_rows(entry, arm_index_rows(exidx_only), from_arm_index=True)

    # Clang describes no epilogues here, so a function's last row is that of its body.
    ends = {(start & ~1) + size for start, size in symbols_of(library).values() if size}
    bodies = [row for row in llvm_rows(library, "arm") if row[1] in ends]
    rules = rules_at(entry, [start for start, _, _ in bodies])
    pairs = [(flat(rule), body[2]) for rule, body in zip(rules, bodies, strict=True) if rule]
    assert len(pairs) > 400
    assert [pair for pair in pairs if pair[0] != pair[1]] == []


def test_arm_index_of_the_c_library_matches_readelf(tmp_path):
    library = "/usr/arm-linux-gnueabihf/lib/libc.so.6"
    rows = arm_index_rows(library)
    assert len(rows) > 500
    assert_rows(unwind_entry(tmp_path, library), rows, from_arm_index=True)


@pytest.mark.parametrize(
    ("cc", "target", "linker"),
    [
        ("clang", "arm", "lld"),
        ("clang", "thumb", "lld"),
        ("clang", "thumb", "mold"),
        ("gcc", "arm", "gold"),
        ("gcc", "thumb", "bfd"),
    ],
)
def test_arm_index_agrees_with_readelf_and_with_the_compilers_dwarf(tmp_path, cc, target, linker):
    # mold cannot refer to a personality routine in another library.
    personality = ["-Wl,--defsym=__gxx_personality_v0=leaf,-Bsymbolic"] if linker == "mold" else []
    flags = ["-funwind-tables", *personality]
    binary = build(tmp_path, FRAMES, *flags, cc=cc, target=target, linker=linker)
    exidx_only = without_debug_frame(binary, tmp_path)
    # Through a debug file, which must keep every section that the index points into.
    debug_file = extract(exidx_only, "--only", "debuginfo", out=tmp_path / "split") / "debuginfo"
    entry = unwind_entry(tmp_path, debug_file)
    assert_rows(entry, arm_index_rows(exidx_only), from_arm_index=True)

    # readelf cannot decode the functions that catch; their DWARF has the rule among its rows.
    rows = llvm_rows(binary, "arm")
    for name in ("leaf", "many_registers", "large_frame", "catches", "catches_elsewhere"):
        start, size = symbols_of(binary)[name]
        (rule,) = rules_at(entry, [start])
        own = [rule for address, _, rule in rows if start <= address < start + size]
        assert rule["body_only"]
        assert flat(rule) in own
        assert len(flat(rule)) == max(map(len, own))


def test_rare_arm_instructions_and_personalities(tmp_path):
    binary = build(tmp_path, SOURCES / "descriptions_arm.s", target="thumb")
    entry = unwind_entry(tmp_path, binary)
    rows = arm_index_rows(binary)
    assert symbols_of(binary)["generic"][0] in [start for start, _, rule in rows if rule]
    assert_rows(entry, rows, from_arm_index=True)

    (signal,) = rules_of(entry, binary, "signal_return")
    assert signal["signal_frame"]
    assert "body_only" not in signal
    assert (signal["cfa"], signal["return"]) == ("(sp+84, deref)", "[(sp+92)]")
    assert (signal["registers"]["r0"], signal["registers"]["lr"]) == ("[(sp+32)]", "[(sp+88)]")
    assert flat(*rules_of(entry, binary, "realigned")) == {
        "cfa": "(sp+0, deref, consts 8, plus)",
        "return": "[(sp+4)]",
        "r4": "[(sp+0)]",
    }
    assert rules_of(entry, binary, "authenticated")[0]["cfa"] == "sp+12"


def test_dwarf_wins_over_the_arm_index_which_fills_its_gaps(tmp_path):
    twins = tmp_path / "twins.o"
    compile_twins = ["--target=armv7a-linux-gnueabihf", "-O2", "-fPIC", "-funwind-tables", "-c"]
    run(llvm("clang"), *compile_twins, SOURCES / "twins.c", "-o", twins)
    binary = build(tmp_path, FRAMES, twins, target="thumb")
    entry = unwind_entry(tmp_path, binary)
    (exact,) = rules_of(entry, binary, "caller")
    assert flat(exact) == {"cfa": "sp", "return": "lr"}
    assert "body_only" not in exact
    assert rules_of(entry, binary, "first_twin")[0]["body_only"]


@pytest.mark.parametrize("section", [".eh_frame", ".debug_frame"])
def test_rare_instructions_signal_frames_and_outermost_frames(tmp_path, section):
    source = tmp_path / "x.s"
    source.write_text(
        f".cfi_sections {section}\n" + (SOURCES / "instructions_x86_64.s").read_text()
    )
    binary = build(tmp_path, source, cc="gcc")
    entry = unwind_entry(tmp_path, binary)
    assert_matches_decoders(entry, binary)
    flags = {
        name: {flag for flag, value in rules_of(entry, binary, name)[0].items() if value is True}
        for name in ("rare_instructions", "signal_return", "thread_start")
    }
    assert flags == {
        "rare_instructions": set(),
        "signal_return": {"signal_frame"},
        "thread_start": {"outermost"},
    }


@pytest.mark.parametrize("section", [".eh_frame", ".debug_frame"])
def test_every_way_to_mark_a_signed_return_address(tmp_path, section):
    source = tmp_path / "x.s"
    source.write_text(f".cfi_sections {section}\n" + (SOURCES / "signing_arm64.s").read_text())
    binary = build(tmp_path, source, target="arm64")
    entry = unwind_entry(tmp_path, binary)
    for name in ("negate", "key_b", "negate_with_pc", "set_state", "by_expression", "by_restore"):
        rules = rules_of(entry, binary, name, range(0, 20, 4))
        assert [rule.get("signed", False) for rule in rules] == [False, True, False, True, False]
        assert [rule["cfa"] for rule in rules] == ["sp", "sp+16", "sp+16", "sp+16", "sp"]
        assert not any(rule["registers"] for rule in rules)


def test_an_unsaved_link_register_is_the_return_address(tmp_path):
    binary = build(tmp_path, FRAMES, target="arm64")
    entry = unwind_entry(tmp_path, binary)
    for name in ("leaf", "caller"):
        (rule,) = rules_of(entry, binary, name)
        assert flat(rule) == {"cfa": "sp", "return": "x30"}
        assert "outermost" not in rule


def test_a_return_address_past_the_end_needs_the_minus_one(tmp_path):
    binary = build(tmp_path, FRAMES, target="arm64")
    _, size = symbols_of(binary)["never_returns"]
    call, after = rules_of(
        unwind_entry(tmp_path, binary), binary, "never_returns", [size - 1, size]
    )
    assert call["return"].startswith("[cfa-")
    assert flat(after) != flat(call)


def test_the_plt_keeps_its_expression(tmp_path):
    binary = build(tmp_path, FRAMES, cc="gcc")
    (rule,) = rules_at(unwind_entry(tmp_path, binary), [sections_of(binary)[".plt"][0] + 16])
    assert rule["cfa"] == "(rsp+8, rip+0, lit15, and, lit11, ge, lit3, shl, plus)"


@pytest.mark.parametrize(
    ("linker", "flags"),
    [
        ("bfd", []),
        ("gold", []),
        ("lld", []),
        ("mold", []),
        ("lld", ["-Wl,-z,dead-reloc-in-nonalloc=.debug_frame=0xffffffffffffffff"]),
        ("lld", ["-Wl,-Ttext=0"]),
    ],
)
def test_discarded_functions_do_not_cover_live_code(tmp_path, linker, flags):
    binary = build(tmp_path, SOURCES / "discarded.s", "-Wl,--gc-sections", *flags, linker=linker)
    assert symbols_of(binary)["without_record"][0] < 12000
    entry = unwind_entry(tmp_path, binary)
    assert not manifest_of(entry)["files"]["unwind"].get("skipped")
    rules = rules_of(entry, binary, "live", range(1000))
    assert [rule and rule["cfa"] for rule in rules] == ["rsp+8"] * 500 + [None] * 500


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
@pytest.mark.parametrize("flags", ["", DEBUG_FRAME], ids=["eh_frame", "debug_frame"])
def test_folded_functions(tmp_path, linker, flags):
    folding = ["-ffunction-sections", "-Wl,--icf=all,--gc-sections,-Bsymbolic", *flags.split()]
    binary = build(tmp_path, SOURCES / "twins.c", *folding, linker=linker)
    symbols = symbols_of(binary, "--dynamic")
    assert symbols["first_twin"] == symbols["second_twin"]
    assert_matches_decoders(unwind_entry(tmp_path, binary), binary)


@pytest.mark.parametrize("target", ["x86_64", "thumb"])
def test_a_debug_file_and_a_stripped_file_give_the_same_table_in_any_order(tmp_path, target):
    binary = build(tmp_path, FRAMES, target=target)
    whole = (unwind_entry(tmp_path, binary) / "unwind").read_bytes()
    debug, stripped = tmp_path / "a.debug", tmp_path / "b.so"
    run(llvm("llvm-objcopy"), "--only-keep-debug", binary, debug)
    run(llvm("llvm-strip"), binary, "-o", stripped)
    for jobs, files in enumerate([(debug, stripped), (stripped, debug)], start=1):
        together = extract(*files, "--jobs", jobs, out=tmp_path / f"together{jobs}")
        assert (together / "unwind").read_bytes() == whole
        for file in files:
            in_turn = extract(file, out=tmp_path / f"in_turn{jobs}")
        assert (in_turn / "unwind").read_bytes() == whole


def test_eh_frame_of_the_x86_64_unwind_type(tmp_path):
    binary = build(tmp_path, FRAMES)
    retyped = shutil.copy(binary, tmp_path / "retyped.so")
    run(llvm("llvm-objcopy"), "--set-section-type=.eh_frame=0x70000001", retyped)
    assert "X86_64_UNWIND" in run("readelf", "-SW", retyped).stdout
    assert_matches_decoders(unwind_entry(tmp_path, retyped), binary)


def test_code_built_without_unwind_tables_is_reported(tmp_path):
    bare = tmp_path / "bare.s"
    bare.write_text(".text\n.fill 20000, 1, 0x90\n")
    binary = build(tmp_path, FRAMES, bare)
    result = symship("extract", binary, "--out", tmp_path / "bundle")
    assert "libx.so: has unwind rules for only" in result.stderr
    assert "-funwind-tables" in result.stderr


def test_lookup_prints_rules_and_gaps_from_a_store_or_a_binary(tmp_path):
    binary = build(tmp_path, SOURCES / "signing_arm64.s", target="arm64")
    entry = unwind_entry(tmp_path, binary)
    start, _ = symbols_of(binary)["negate"]
    for module in ([entry.name, "--store", tmp_path / "bundle"], [binary]):
        result = symship("lookup", module[0], hex(start + 4), "0x1", *module[1:], "--unwind")
        assert result.stdout == f"{start + 4:#x}  cfa=sp+16 return=x30 signed\n0x1  no rule\n"
    (rule,) = rules_at(entry, [start + 5])
    assert (rule["start"], rule["end"]) == (hex(start + 4), hex(start + 8))


def test_lookup_names_a_damaged_or_missing_table(tmp_path):
    binary = build(tmp_path, FRAMES)
    lookup = ["lookup", binary, hex(symbols_of(binary)["leaf"][0]), "--unwind", "--store"]
    table = unwind_entry(tmp_path, binary) / "unwind"
    content = bytearray(table.read_bytes())
    content[-40] ^= 1
    table.write_bytes(content)
    result = symship(*lookup, tmp_path / "bundle", status=1)
    assert result.stdout == ""
    assert f"{table.parent.name}/unwind" in result.stderr

    extract(binary, "--only", "symbols", out=tmp_path / "symbols")
    assert '"unwind"' in symship(*lookup, tmp_path / "symbols", status=1).stderr
