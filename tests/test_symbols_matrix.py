"""Every address of a compiler, linker and architecture matrix, against llvm-symbolizer."""

import pytest

from support.cli import extract, manifest_of, run
from support.frames import compare, row_boundaries, shapes, symbol_table, text_addresses
from support.googletest import googletest_library
from support.toolchain import TARGETS, llvm

TOMBSTONE = "-Wl,-z,dead-reloc-in-nonalloc=.debug_*"

# compiler, target, linker, flags
BUILDS = [
    *(("clang", target, "lld", f"-gdwarf-{n}") for target in TARGETS for n in (4, 5)),
    *(("gcc", target, "bfd", "") for target in ("arm64", "arm", "thumb")),
    *((cc, "x86_64", ld, "") for cc in ("clang", "gcc") for ld in ("bfd", "gold", "mold")),
    ("gcc", "x86_64", "bfd", "-m32"),
    *((cc, "x86_64", None, flags) for cc in ("clang", "gcc") for flags in (
        "-gdwarf-2",
        "-gdwarf-3",
        "-gdwarf-4 -gdwarf64",
        "-gdwarf-5 -gdwarf64",
        "-O0",
        "-g0 -g1",
        "-flto",
        "-fno-function-sections",
        "-gdwarf-4 -fdebug-types-section",
        "-gdwarf-5 -fdebug-types-section",
        "-gdwarf-4 -gsplit-dwarf",
        "-gdwarf-5 -gsplit-dwarf",
        "-gz=zlib",
    )),
    ("gcc", "x86_64", "bfd", "-gdwarf-4"),
    ("gcc", "x86_64", "bfd", "-Wl,--compress-debug-sections=zlib-gnu"),
    ("clang", "x86_64", "lld", "-Wl,--compress-debug-sections=zstd"),
    ("clang", "arm64", "lld", "-flto=thin"),
    ("clang", "thumb", "lld", "-flto=thin -Oz"),
    ("clang", "x86_64", "lld", "-fbasic-block-sections=all"),
    ("clang", "x86_64", "lld", f"{TOMBSTONE}=0xffffffffffffffff"),
    ("clang", "x86_64", "lld", f"-gdwarf-4 {TOMBSTONE}=0xfffffffffffffffe"),
    ("clang", "x86", "lld", f"{TOMBSTONE}=0xffffffff"),
]  # fmt: skip


@pytest.mark.parametrize(("cc", "target", "linker", "flags"), BUILDS)
def test_every_address_agrees(tmp_path, cc, target, linker, flags):
    binary = shapes(tmp_path / "libx.so", *flags.split(), cc=cc, target=target, linker=linker)
    entry = symbol_table(binary)
    assert manifest_of(entry)["files"]["symbols"].get("skipped", 0) == 0
    if "zlib-gnu" in flags:  # which LLVM no longer reads
        run("objcopy", "--decompress-debug-sections", binary)
    answers, different = compare(entry, binary, text_addresses(binary))
    assert different == []
    assert max(len(answer["frames"]) for answer in answers) >= 3


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("cc", ["clang", "gcc"])
def test_a_package_of_split_units_gives_the_same_table(tmp_path, cc, version):
    binary = shapes(tmp_path / "libx.so", f"-gdwarf-{version}", "-gsplit-dwarf", cc=cc)
    from_dwo_files = extract(binary, "--only", "symbols", out=tmp_path / "a") / "symbols"
    units = sorted(tmp_path.glob("*.dwo"))
    run("dwp" if (cc, version) == ("gcc", 4) else llvm("llvm-dwp"), *units, "-o", f"{binary}.dwp")
    for unit in units:
        unit.unlink()
    from_package = extract(binary, "--only", "symbols", out=tmp_path / "b") / "symbols"
    assert from_package.read_bytes() == from_dwo_files.read_bytes()


@pytest.mark.parametrize("target", ["arm64", "thumb"])
def test_real_code_agrees_at_every_row_boundary(tmp_path, tmp_path_factory, target):
    binary = googletest_library(tmp_path_factory, target)
    entries = [
        extract(binary, "--only", "symbols", "--jobs", jobs, out=tmp_path / str(jobs))
        for jobs in (1, 2, 7)
    ]
    assert len({(entry / "symbols").read_bytes() for entry in entries}) == 1
    answers, different = compare(entries[0], binary, row_boundaries(binary))
    assert len(answers) > 20_000
    # llvm-symbolizer may take a folded function's lines from its twin; we take its own.
    assert [each for each in different if not each.kind.endswith("in folded code")] == []
    assert len(different) < len(answers) / 100
