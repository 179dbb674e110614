"""Ids, and how the files that share one become one entry."""

import itertools
import uuid

import pytest
from symbolic.debuginfo import Archive

from support.cli import extract, manifest_of, symship, symship_json, tree
from support.elf_image import ElfImage
from support.libraries import build_id, library, objcopy, whole_entries
from support.toolchain import link

NO_ID = "-Wl,--build-id=none"


@pytest.mark.parametrize("style", ["fast", "md5", "sha1", "0x01", "0x" + bytes(range(32)).hex()])
def test_build_ids_of_any_length(tmp_path, style):
    binary = library(tmp_path / "libx.so", f"-Wl,--build-id={style}")
    entry = extract(binary, out=tmp_path / "bundle")
    manifest = manifest_of(entry)
    expected = style[2:] if style.startswith("0x") else build_id(binary)
    guid = uuid.UUID(bytes_le=bytes.fromhex(expected).ljust(16, b"\0")[:16])
    assert entry.name == manifest["build_id"] == expected
    assert manifest["debug_id"] == str(guid)
    assert manifest["breakpad_id"] == guid.hex.upper() + "0"
    assert manifest["id_source"] == "linker"


def test_the_longest_id_is_as_long_as_a_file_name_allows(tmp_path):
    longest = library(tmp_path / "a.so", "-Wl,--build-id=0x" + "ab" * 127)
    assert extract(longest, out=tmp_path / "bundle").name == "ab" * 127
    longer = library(tmp_path / "b.so", "-Wl,--build-id=0x" + "ab" * 128)
    assert "the limit is 127" in symship("info", longer, status=1).stderr


@pytest.mark.parametrize("size", [20, 4096, 5000])
def test_the_fallback_id_is_the_one_that_sentry_computes(tmp_path, size):
    (tmp_path / "x.s").write_text(f".byte {','.join(str(n * n % 251) for n in range(size))}\n")
    binary = link(tmp_path / "libx.so", tmp_path / "x.s", NO_ID, "-nostdlib")
    result = symship_json("extract", binary, "--out", tmp_path / "bundle")
    (module,) = result["modules"]
    assert module["id_source"] == "fallback"
    assert "a crash may never match it; link with -Wl,--build-id=sha1" in result["warnings"][0]
    # The debug file has no code to compute an id from, so it must carry the id.
    for path in (binary, tmp_path / "bundle" / "buildid" / module["build_id"] / "debuginfo"):
        (parsed,) = Archive.open(str(path)).iter_objects()
        assert parsed.debug_id == module["debug_id"]
        (described,) = symship_json("info", path)["modules"]
        assert (described["build_id"], described["id_source"]) == (module["build_id"], "fallback")


def test_files_without_an_id_merge_whatever_their_names(tmp_path):
    whole = library(tmp_path / "libx-unstripped.so", NO_ID, target="arm64")
    shipped = objcopy(whole, tmp_path / "liby.so", "--strip-all")
    manifest = manifest_of(extract(whole, shipped, out=tmp_path / "bundle"))
    assert (manifest["name"], manifest["files"]["debuginfo"]["level"]) == ("liby.so", "lines")


def test_a_debug_file_without_an_id_needs_the_binary_that_links_to_it(tmp_path):
    whole = library(tmp_path / "whole.so", NO_ID)
    debug = objcopy(whole, tmp_path / "in" / "x.debug", "--only-keep-debug")
    result = symship("extract", debug, "--out", tmp_path / "bundle", status=1)
    assert "x.debug: has no build id, and no code" in result.stderr
    objcopy(whole, tmp_path / "in" / "libx.so", "--strip-all", f"--add-gnu-debuglink={debug}")
    entry = extract(tmp_path / "in", out=tmp_path / "bundle")
    assert manifest_of(entry)["files"]["debuginfo"]["level"] == "lines"


def twins_by_fallback_id(tmp_path):
    for last in (1, 2):
        (tmp_path / "x.s").write_text(f".fill 4096, 1, 0x90\n.byte {last}\n")
        yield link(tmp_path / f"lib{last}.so", tmp_path / "x.s", NO_ID, "-nostdlib")


def twins_by_fixed_id(tmp_path):
    for n in (1, 2):
        yield library(tmp_path / f"lib{n}.so", "-Wl,--build-id=0x1234", f"-DVERSION={n}")


def twins_for_two_architectures(tmp_path):
    for n, target in ((1, "arm64"), (2, "x86_64")):
        yield library(tmp_path / f"lib{n}.so", "-Wl,--build-id=0x1234", target=target)


@pytest.mark.parametrize(
    "twins", [twins_by_fallback_id, twins_by_fixed_id, twins_for_two_architectures]
)
def test_different_binaries_with_one_id_are_an_error(tmp_path, forms, twins):
    first, second = twins(tmp_path)
    result = symship("extract", first, second, forms.whole, "--out", tmp_path / "one", status=1)
    assert "two different binaries, lib1.so and lib2.so" in result.stderr
    assert list(whole_entries(tmp_path / "one")) == [forms.id]

    extract(first, out=tmp_path / "two")
    before = tree(tmp_path / "two")
    result = symship("extract", second, "--out", tmp_path / "two", status=1)
    assert "two different binaries" in result.stderr
    assert tree(tmp_path / "two") == before


@pytest.mark.parametrize(
    "names", [("debug", "stripped"), ("debug", "symtab"), ("whole", "symtab", "stripped")]
)
def test_files_merge_to_the_same_entry_in_any_order_and_across_runs(tmp_path, forms, names):
    files = [getattr(forms, name) for name in names]
    entry = extract(*files, out=tmp_path / "expected")
    manifest = manifest_of(entry)
    assert (manifest["name"], manifest["soname"]) == ("libx.so", "libx.so")
    assert manifest["files"]["debuginfo"]["level"] == "lines"
    # objcopy's debug file has no unwind data; it comes from the binary.
    eh_frame = ElfImage(forms.whole).content(".eh_frame")
    assert ElfImage(entry / "debuginfo").content(".eh_frame") == eh_frame

    for n, order in enumerate(itertools.permutations(files)):
        extract(*order, out=tmp_path / f"together{n}")
        for file in order:
            extract(file, out=tmp_path / f"apart{n}")
        assert tree(tmp_path / f"together{n}") == tree(tmp_path / "expected")
        assert tree(tmp_path / f"apart{n}") == tree(tmp_path / "expected")


def test_a_debug_file_alone_asks_for_its_binary(tmp_path, forms):
    result = symship_json("extract", forms.debug, "--out", tmp_path)
    assert "executable" not in result["modules"][0]["files"]
    (warning,) = result["warnings"]
    assert "has no unwind data" in warning and "also give the binary" in warning


def test_a_repeat_writes_nothing_but_mends_damage(tmp_path, forms):
    entry = extract(forms.whole, out=tmp_path)
    before = tree(tmp_path)
    stamps = [path.stat().st_mtime_ns for path in sorted(entry.iterdir())]
    assert symship_json("extract", forms.whole, "--out", tmp_path)["modules"][0]["written"] == []
    assert [path.stat().st_mtime_ns for path in sorted(entry.iterdir())] == stamps

    (entry / "executable").unlink()
    ElfImage(entry / "debuginfo").overwrite(100, b"damage").save(entry / "debuginfo")
    (module,) = symship_json("extract", forms.whole, "--out", tmp_path)["modules"]
    assert module["written"] == ["debuginfo", "executable"]
    assert tree(tmp_path) == before


@pytest.mark.parametrize("place", ["lib", "lib/.debug", "folder", "folder/.build-id"])
def test_debug_links_are_followed(tmp_path, forms, place):
    link_flag = f"--add-gnu-debuglink={forms.debug}"
    binary = objcopy(forms.stripped, tmp_path / "lib" / "libx.so", link_flag)
    name = f"{forms.id[:2]}/{forms.id[2:]}.debug" if "build-id" in place else forms.debug.name
    (tmp_path / "folder").mkdir()

    def level_with(candidate):
        objcopy(candidate, tmp_path / place / name)
        result = symship_json("info", binary, "--debug-dir", tmp_path / "folder")
        return result["modules"][0]["level"]

    assert level_with(forms.other) == "dynsym"
    assert level_with(forms.debug) == "lines"
