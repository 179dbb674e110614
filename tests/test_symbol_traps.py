"""Shapes of DWARF that make symbol tools print a wrong frame."""

import random
import re
import shutil

import pytest

from support.cli import extract, manifest_of, run, symship
from support.elf_image import ElfImage
from support.frames import (
    SOURCES,
    chains,
    compare,
    extent,
    line_of,
    lookup,
    shapes,
    symbol_table,
    text_addresses,
)
from support.libraries import objcopy
from support.toolchain import link, llvm

WITH_LOCAL_CODE = "_ZN6shapes15with_local_codeEi"
# A compilation unit whose only attribute is DW_AT_stmt_list.
UNIT_OF_LINES = """
.section .debug_abbrev
.byte 1, 0x11, 0, 0x10, 0x17, 0, 0, 0
.section .debug_info
.long 12
.short 4
.long 0
.byte 8, 1
.long 0
"""


def functions_in(answers):
    return {function for chain in answers for function, _ in chain}


def symbols_file(entry):
    return manifest_of(entry)["files"]["symbols"]


@pytest.mark.parametrize("sections", ["-ffunction-sections", "-fno-function-sections"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_discarded_code_does_not_cover_live_code(tmp_path, linker, sections):
    sources = [SOURCES / "dead.c", SOURCES / "live.c"]
    flags = ["-nostdlib", sections, "-Wl,--gc-sections"]
    binary = link(tmp_path / "libx.so", *sources, *flags, linker=linker)
    assert "dead_large" not in run(llvm("llvm-nm"), binary).stdout
    answers = lookup(symbol_table(binary), extent(binary, "live"))
    frames = [frame for answer in answers for frame in answer["frames"]]
    assert {frame["function"] for frame in frames} == {"live", "live_helper"}
    assert {frame["file"] for frame in frames} == {str(SOURCES / "live.c")}
    assert all(answer["frames"] for answer in answers)


def test_code_that_really_is_at_zero(tmp_path):
    sources = [SOURCES / "dead.c", SOURCES / "live.c", SOURCES / "twins.c"]
    flags = ["-nostdlib", "-static", "-ffunction-sections", "-Wl,--gc-sections,-e,live,-u,single"]
    flags += ["-Wl,-Ttext=0,--defsym=observe=0x100000"]
    binary = link(tmp_path / "firmware", *sources, *flags, shared=False)
    assert extent(binary, "live").start == 0
    entry = symbol_table(binary)
    answers = lookup(entry, extent(binary, "live"))
    frames = {(frame["function"], frame["file"]) for each in answers for frame in each["frames"]}
    assert frames == {(name, str(SOURCES / "live.c")) for name in ("live", "live_helper")}
    assert functions_in(chains(entry, extent(binary, "single"))) == {"single"}


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_function_nested_in_a_discarded_one(tmp_path, cc):
    binary = shapes(tmp_path / "libx.so", cc=cc)
    assert "never_called" not in run(llvm("llvm-nm"), binary).stdout
    answers = chains(symbol_table(binary), text_addresses(binary))
    callers = {chain[-1] for chain in answers if len(chain) == 2 and "checked" in chain[0][0]}
    line = line_of("second.cc", "in callback")
    assert any("make_callback()::" in function and at == line for function, at in callers)


@pytest.mark.parametrize("order", ["twin_a", "twin_b", "twin_c"])
@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_folded_functions_give_one_function_with_its_own_lines(tmp_path, linker, order):
    compile_only = [llvm("clang"), "-c", "-g", "-O2", "-fPIC", "-ffunction-sections"]
    units = [tmp_path / "first.o", tmp_path / "second.o"]
    run(*compile_only, SOURCES / "twins.c", "-o", units[0])
    run(*compile_only, SOURCES / "twins.c", "-DSECOND_UNIT", "-o", units[1])
    if order == "twin_b":  # the second function of a unit survives if the first is discarded
        (tmp_path / "exports").write_text("{ local: twin_a; };")
        units.append(f"-Wl,--gc-sections,--version-script={tmp_path / 'exports'}")
    units = units[::-1] if order == "twin_c" else units
    flags = ["-nostdlib", "-Wl,--icf=all,-Bsymbolic"]
    binary = link(tmp_path / "libx.so", *units, *flags, linker=linker)
    assert extent(binary, "twin_b") == extent(binary, "twin_c", "--dynamic")

    entry = symbol_table(binary)
    answers = lookup(entry, extent(binary, "twin_b"))
    assert all(answer["folded"] for answer in answers)
    (twin,) = {answer["frames"][-1]["function"] for answer in answers}
    helper = twin.replace("twin", "help")
    start, helper_start = line_of("twins.c", f"int {twin}"), line_of("twins.c", f"int {helper}")
    found = chains(entry, extent(binary, "twin_b"))
    assert ((helper, helper_start + 1), (twin, start + 1)) in found
    assert {chain[0][1] for chain in found} <= {start, start + 1, helper_start + 1, None}
    assert not any("folded" in answer for answer in lookup(entry, extent(binary, "single")))


def test_copies_of_an_inline_function_are_not_called_folded(tmp_path):
    binary = shapes(tmp_path / "libx.so", "-Wl,--no-gc-sections", cc="gcc", linker="bfd")
    answers = lookup(symbol_table(binary), text_addresses(binary))
    assert any("total_area<int>" in str(answer) for answer in answers)
    assert not any("folded" in answer for answer in answers)


@pytest.mark.parametrize("flags", [["gcc", "-flto"], ["clang", "-flto"], ["clang", "-flto=thin"]])
def test_a_call_inlined_across_units(tmp_path, flags):
    cc, lto = flags
    binary = shapes(tmp_path / "libx.so", lto, "-fno-semantic-interposition", cc=cc)
    answers = lookup(symbol_table(binary), extent(binary, "_ZNK6shapes5Shape7cornersEv"))
    files = {
        frame["function"]: frame["file"] for answer in answers for frame in answer["frames"][-2:]
    }
    assert files["shapes::in_other_unit(int)"] == str(SOURCES / "second.cc")
    assert files["shapes::Shape::corners() const"] == str(SOURCES / "first.cc")


def test_units_of_different_dwarf_versions_in_one_binary(tmp_path):
    units = []
    for source, cc, version in [("first.cc", "g++", 5), ("second.cc", llvm("clang++"), 4)]:
        units.append(tmp_path / f"{source}.o")
        run(cc, "-c", "-O2", "-fPIC", f"-gdwarf-{version}", SOURCES / source, "-o", units[-1])
    binary = link(tmp_path / "libx.so", *units, "-nostdlib")
    assert compare(symbol_table(binary), binary, text_addresses(binary))[1] == []


@pytest.mark.parametrize("stale", [False, True])
def test_a_missing_or_stale_dwo_file_is_reported_and_can_be_supplied(tmp_path, stale):
    binary = shapes(tmp_path / "built" / "libx.so", "-gsplit-dwarf")
    (first,) = binary.parent.glob("*first.dwo")
    kept = tmp_path / "kept"
    kept.mkdir()
    shutil.move(first, kept)
    if stale:
        shapes(tmp_path / "later" / "libx.so", "-gsplit-dwarf", "-O0")
        shutil.copy(tmp_path / "later" / first.name, first)

    bundle = tmp_path / "bundle"
    warnings = symship("extract", binary, "--out", bundle).stderr
    assert re.search(rf"libx.so: .* 1 compilation unit .*{first.name}", warnings)
    (entry,) = (bundle / "buildid").iterdir()
    assert symbols_file(entry)["skipped"] == 1
    code = extent(binary, WITH_LOCAL_CODE)
    assert all(answer["inlines_missing"] for answer in lookup(entry, code))
    assert "incomplete" in symship("lookup", binary, "0", "--store", bundle).stderr

    extract(binary, "--debug-dir", kept, out=bundle)
    assert symbols_file(entry).get("skipped", 0) == 0
    assert max(map(len, chains(entry, code))) >= 3
    assert not any("inlines_missing" in answer for answer in lookup(entry, code))


@pytest.mark.parametrize("style", [[], ["-5"]])
def test_names_in_a_dwz_file(tmp_path, style):
    pair = [shapes(tmp_path / f"lib{n}.so", f"-O{n}", cc="gcc") for n in (1, 2)]
    before = extract(pair[1], "--only", "symbols", out=tmp_path / "before") / "symbols"
    common = tmp_path / "common.debug"
    run("dwz", *style, "-m", common, *pair)
    after = extract(pair[1], "--only", "symbols", out=tmp_path / "after") / "symbols"
    assert after.read_bytes() == before.read_bytes()

    # Another build's file at the same path has other strings at the same offsets.
    others = [shapes(tmp_path / f"other{n}.so", f"-O{n}", "-g3", cc="gcc") for n in (0, 3)]
    run("dwz", *style, "-m", common, *others)
    result = symship("extract", pair[1], "--only", "symbols", "--out", tmp_path / "without")
    assert re.search(r"lib2.so: names of inlined .*common.debug was not found", result.stderr)
    (entry,) = (tmp_path / "without" / "buildid").iterdir()
    assert symbols_file(entry)["skipped"] == 1
    code = extent(pair[1], WITH_LOCAL_CODE)
    right = functions_in(chains(before.parent, code))
    assert {name for name in functions_in(chains(entry, code)) if name and "(" in name} <= right


def assemble(tmp_path, source, *flags):
    flags = ["-nostdlib", "-g0", "-fdebug-compilation-dir=/src", *flags]
    return link(tmp_path / "libx.so", SOURCES / source, *flags)


def test_line_rows(tmp_path):
    binary = assemble(tmp_path, "rows.s")
    early, late = extent(binary, "early"), extent(binary, "late")
    answers = lookup(symbol_table(binary), [*early, early.stop, *late, late.stop])
    assert [answer["frames"] for answer in answers] == [
        [{"function": "early", "file": "/src/one.c", "line": 11}],
        [{"function": "early", "file": "/src/one.c"}],
        [{"function": "early", "file": "/src/two.h", "line": 21}],
        [],
        [{"function": "late", "file": "/src/one.c", "line": 50}],
        [],
    ]


def test_odd_entries(tmp_path):
    binary = assemble(tmp_path, "entries.s")
    answers = lookup(symbol_table(binary), [*extent(binary, "outer"), *extent(binary, "neighbour")])
    assert [answer["frames"] for answer in answers] == [
        [{"function": "outer", "file": "/src/odd.c", "line": 10}],
        [
            {"function": "callee", "file": "/src/odd.c", "line": 20},
            {"function": "outer", "line": 11},
        ],
        [{"function": "neighbour", "file": "/src/odd.c", "line": 30}],
    ]


def test_a_reference_that_leads_nowhere_costs_only_a_name(tmp_path):
    binary = assemble(tmp_path, "entries.s", "-Wa,-defsym,CYCLE=1")
    result = symship("extract", binary, "--out", tmp_path / "bundle")
    assert re.search(r"libx.so: names of inlined functions may be .* do not end", result.stderr)
    (entry,) = (tmp_path / "bundle" / "buildid").iterdir()
    assert symbols_file(entry)["skipped"] == 1
    assert chains(entry, extent(binary, "outer")) == {(("outer", 10),), ((None, 20), ("outer", 11))}


def test_dwarf_that_is_all_unreadable_fails_but_keeps_the_names(tmp_path):
    binary = assemble(tmp_path, "entries.s")
    image = ElfImage(binary)
    image.overwrite(image.section(".debug_info").offset + 4, b"\x09").save(binary)
    result = symship("extract", binary, "--out", tmp_path / "bundle", status=1)
    assert re.search(r"error: .*libx.so: skipped 1 corrupt .* version 9", result.stderr)
    (entry,) = (tmp_path / "bundle" / "buildid").iterdir()
    assert chains(entry, extent(binary, "outer")) == {(("outer", None),)}


def test_a_function_without_dwarf_does_not_get_its_folded_twins_lines(tmp_path):
    plain = tmp_path / "plain.o"
    flags = ["-O2", "-fPIC", "-ffunction-sections"]
    run(llvm("clang"), "-c", *flags, SOURCES / "twins.c", "-o", plain)
    flags += ["-DSECOND_UNIT", "-nostdlib", "-Wl,--icf=all,-Bsymbolic"]
    binary = link(tmp_path / "libx.so", plain, SOURCES / "twins.c", *flags)
    assert extent(binary, "twin_a") == extent(binary, "twin_c")
    for answer in lookup(symbol_table(binary), extent(binary, "twin_a")):
        assert answer["folded"] and answer["frames"] == [{"function": "twin_a"}]


@pytest.mark.parametrize(
    ("names", "folded"),
    [
        (["alpha", "beta"], True),
        (["_ZN5a..Tr1f17h0000000000000001E", "_ZN5a..Tr1f17h0000000000000002E"], True),
        (["_ZN1AC1Ev", "_ZN1AC2Ev"], False),
        (["alpha", "__alpha"], False),
    ],
)
def test_symbols_that_share_an_address(tmp_path, names, folded):
    lines = [f".globl {name}\n.type {name}, @function\n{name}:\n" for name in names]
    lines += ["ret\n", *(f".size {name}, 1\n" for name in names)]
    (tmp_path / "x.s").write_text("".join(lines))
    binary = link(tmp_path / "libx.so", tmp_path / "x.s", "-nostdlib", cc="gcc")
    (answer,) = lookup(symbol_table(binary), extent(binary, names[0]))
    assert answer.get("folded", False) == folded and answer["frames"][0]["line"] == 7


def test_a_label_does_not_name_the_stripped_functions_after_it(tmp_path):
    (tmp_path / "x.c").write_text(
        "static __attribute__((noinline)) int hidden(int x) { return x * 3; }\n"
        "int shown(int x) { return hidden(x) + 1; }\n"
    )
    sources = [SOURCES / "routines.S", tmp_path / "x.c"]
    whole = link(tmp_path / "whole" / "libx.so", *sources, "-g0", "-O1", cc="gcc")
    last_of_untyped = extent(whole, "hidden").start - 1
    assert chains(symbol_table(whole), [last_of_untyped]) == {(("untyped", None),)}
    binary = objcopy(whole, tmp_path / "libx.so", "--discard-all")
    assert chains(symbol_table(binary), extent(whole, "hidden")) == {()}


def test_a_cold_part_has_its_functions_name_and_inlined_calls(tmp_path):
    binary = shapes(tmp_path / "libx.so", cc="gcc")
    answers = chains(symbol_table(binary), extent(binary, "second_entry.cold"))
    assert {chain[-1][0] for chain in answers} == {"second_entry"}
    assert "shapes::Pair<int>::~Pair()" in {chain[0][0] for chain in answers}


def test_functions_without_linkage_names_get_their_scopes(tmp_path):
    binary = shapes(tmp_path / "libx.so", cc="gcc")
    answers = chains(symbol_table(binary), text_addresses(binary))
    assert (
        ("shapes::(anonymous namespace)::Counter::bump", line_of("first.cc", "in bump")),
        ("shapes::with_local_code::{lambda}::operator()", line_of("first.cc", "in step")),
        ("shapes::with_local_code(int)", line_of("first.cc", "calls step")),
    ) in answers
    assert functions_in(answers) >= {
        "shapes::(anonymous namespace)::hidden(int, int)",
        "shapes::with_local_code(int)::Local::twice(int)",
    }


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_assembly(tmp_path, cc):
    binary = link(tmp_path / "libx.so", SOURCES / "routines.S", "-nostdlib", cc=cc)
    assert chains(symbol_table(binary), text_addresses(binary)) >= {
        (("typed", line_of("routines.S", "in typed")),),
        (("typed", line_of("routines.S", "after the inner label")),),
        ((None, line_of("routines.S", "nameless")),),
        (("untyped", line_of("routines.S", "in untyped")),),
    }


@pytest.mark.parametrize("target", ["thumb", "arm64", "riscv64"])
def test_symbols_alone_name_exactly_their_functions(tmp_path, target):
    binary = link(tmp_path / "libx.so", SOURCES / "twins.c", "-g0", "-nostdlib", target=target)
    entry = symbol_table(binary)
    for name in ("twin_a", "twin_b", "single"):
        assert extent(binary, name).start % 2 == 0
        assert chains(entry, extent(binary, name)) == {((name, None),)}
    assert chains(entry, [extent(binary, "single").stop]) == {()}


def test_code_without_debug_data_does_not_inherit_the_line_before_it(tmp_path):
    (source := tmp_path / "x.c").write_text(
        "int before(int x) { return x * 3; }\n"
        "__attribute__((nodebug)) int bare(int x) { return x * 5; }\n"
        "int after(int x) { return x * 7; }\n"
    )
    # An assembler, like dsymutil, leaves all three in one sequence of the line table.
    link(tmp_path / "x.s", "-S", source, shared=False)
    binary = link(tmp_path / "libx.so", tmp_path / "x.s", "-g0", "-nostdlib")
    entry = symbol_table(binary)
    assert chains(entry, extent(binary, "bare")) == {(("bare", None),)}
    assert chains(entry, extent(binary, "after")) == {(("after", 3),)}


def test_the_plainest_alias_is_chosen(tmp_path):
    binary = link(tmp_path / "libx.so", SOURCES / "live.c", "-g0", "-nostdlib")
    entry = symbol_table(binary, "--jobs", 1)
    assert chains(entry, extent(binary, "live")) == {(("live", None),)}
    again = extract(binary, "--only", "symbols", "--jobs", 2, out=tmp_path / "again")
    assert (again / "symbols").read_bytes() == (entry / "symbols").read_bytes()


def test_a_stripped_binary_does_not_guess_at_its_hidden_functions(tmp_path):
    whole = shapes(tmp_path / "whole" / "libx.so")
    hidden = "_ZN6shapes12_GLOBAL__N_16hiddenEii"
    stripped = objcopy(whole, tmp_path / "stripped" / "libx.so", "--strip-all")
    entry = symbol_table(stripped)
    assert chains(entry, extent(whole, "first_entry")) == {(("first_entry", None),)}
    assert chains(entry, extent(whole, hidden)) == {()}
    answer = symship("lookup", stripped, hex(extent(whole, "first_entry")[3]))
    assert "first_entry + 0x3\n" in answer.stdout
    assert "exported function names only" in answer.stderr

    mini = objcopy(whole, tmp_path / "mini", "--only-keep-debug")
    objcopy(mini, mini, "--strip-all", f"--keep-symbol={hidden}")
    run("xz", mini)
    with_mini = objcopy(stripped, tmp_path / "libx.so", f"--add-section=.gnu_debugdata={mini}.xz")
    entry = symbol_table(with_mini)
    assert functions_in(chains(entry, [*extent(whole, hidden), *extent(whole, "first_entry")])) == {
        "shapes::(anonymous namespace)::hidden(int, int)",
        "first_entry",
    }


@pytest.mark.parametrize(
    ("section", "offset", "content", "cause"),
    [
        (".debug_info", 4, b"\x09", "version 9"),
        (".debug_info", 12, b"\xff\x7f", "abbreviation 16383"),
        (".debug_line", 0, b"\xf0\xff\xff\x7f", "past the end"),
    ],
)
def test_a_corrupt_unit_is_skipped_and_counted(tmp_path, section, offset, content, cause):
    good = shapes(tmp_path / "good" / "libx.so")
    image = ElfImage(good)
    bad = image.overwrite(image.section(section).offset + offset, content).save(
        tmp_path / "libx.so"
    )
    bundle = tmp_path / "bundle"
    warnings = symship("extract", bad, "--out", bundle).stderr
    assert re.search(rf"libx.so: skipped 1 corrupt compilation unit.*{cause}", warnings)
    (entry,) = (bundle / "buildid").iterdir()
    assert symbols_file(entry)["skipped"] == 1
    first, second = extent(good, WITH_LOCAL_CODE), extent(good, "second_entry")
    assert chains(entry, first) == {(("shapes::with_local_code(int)", None),)}
    assert compare(entry, good, second)[1] == []

    extract(good, "--only", "symbols", out=bundle)
    assert compare(entry, good, first)[1] == []


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_mutated_dwarf_gives_a_readable_table_or_an_error(tmp_path, cc):
    image = ElfImage(shapes(tmp_path / "libx.so", cc=cc))
    sections = [image.section(name) for name in image.names if name.startswith(".debug_")]
    build_id = image.section(".note.gnu.build-id").offset + 16
    original, generator = bytes(image.data), random.Random(5)
    for number in range(300):
        image.data[:] = original
        image.overwrite(build_id, number.to_bytes(2, "little"))
        for section in generator.choices(sections, [each.size for each in sections], k=3):
            byte = generator.choice([0, 1, 0x7F, 0x80, 0xFF, generator.randrange(256)])
            image.overwrite(section.offset + generator.randrange(section.size), bytes([byte]))
        image.save(tmp_path / "mutants" / f"lib{number}.so")

    bundle = tmp_path / "bundle"
    arguments = [tmp_path / "mutants", "--only", "symbols", "--out", bundle]
    result = symship("extract", *arguments, status=None)
    assert result.returncode in (0, 1) and result.stderr.count("corrupt compilation unit") > 20
    entries = sorted((bundle / "buildid").iterdir())
    assert len(entries) == 300
    addresses = text_addresses(tmp_path / "libx.so")
    for entry in entries[::5]:
        assert len(lookup(entry, addresses)) == len(addresses)


def test_glibcs_labels_for_its_own_calls_are_not_names(tmp_path):
    (tmp_path / "a.c").write_text(
        'int quit(int) __asm__("__GI_quit"); static int check(int) __asm__("__GI_check");\n'
        "volatile int sink; static int check(int code) { return sink + code; }\n"
        "int quit(int code) { return check(code); }\n"
    )
    for cc, level, expected in [("gcc", "-g", {"quit", "check"}), ("clang", "-g0", {"quit"})]:
        binary = link(tmp_path / cc / "libc.so", tmp_path / "a.c", level, cc=cc)
        answers = lookup(extract(binary, out=tmp_path / cc / "out"), extent(binary, "__GI_quit"))
        assert {frame["function"] for each in answers for frame in each["frames"]} == expected


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_rows_with_operands_of_every_length(tmp_path, cc, version):
    dice = random.Random(1)
    lines = [f'.file {number} "/src/{number}.c"' for number in range(1, 200)]
    lines += [".text", ".globl rows", ".type rows, @function", "rows:"]
    expected, file, line = [], 1, 2_000_000
    # A row of no size yields to the next.
    for size in [*dice.choices([0, 0, 1, 2, 20, 300], [9, 9, 9, 9, 3, 1], k=1500), 1]:
        file = dice.choice([file, file, 127, 128, dice.randint(1, 199)])
        line += dice.choice([0, 1, 20, 63, 64, 65, 8191, 8192, 8193]) * dice.choice([1, -1])
        extras = f"is_stmt {dice.randint(0, 1)} discriminator {dice.choice([0, 0, 3])}"
        lines += [f".loc {file} {line} {dice.choice([0, 3, 4, 127, 128])} {extras}"]
        lines += ["nop"] * size
        expected += [(f"/src/{file}.c", line)] * size
    (tmp_path / "rows.s").write_text("\n".join([*lines, ".size rows, . - rows", UNIT_OF_LINES]))
    flags = ["-nostdlib", f"-gdwarf-{version}"]
    binary = link(tmp_path / "libx.so", tmp_path / "rows.s", *flags, cc=cc)
    answers = lookup(symbol_table(binary), extent(binary, "rows"))
    assert [(each["frames"][0]["file"], each["frames"][0]["line"]) for each in answers] == expected
