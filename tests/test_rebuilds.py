"""A second build, or a changed copy of the first, meets what is stored."""

import json
import os
import shutil
import zlib

import pytest

from support.cli import extract, manifest_of, symship, symship_json, tree
from support.elf_image import ElfImage
from support.libraries import address_of, build_id, library, objcopy, whole_entries, write_zip
from support.mappings import r8_mapping, write
from support.toolchain import link

KEPT_ID = "-Wl,--build-id=0x" + "5a" * 20
SOURCE = """static inline __attribute__((always_inline)) int peek(volatile int* p) { return *p; }
int hit(volatile int* p) {
  return 3 *
peek(p)
  ;
}
"""
MOVED = {"all lines": "\n\n\n" + SOURCE, "a call": SOURCE.replace("peek(p)\n", "\npeek(p)")}


def build(folder, text, *more_sources):
    source = write(folder.parent / "hit.c", text)
    return link(folder / "libhit.so", source, *more_sources, KEPT_ID, "-nostdlib")


def lines_of(binary):
    found = symship_json("lookup", binary, address_of(binary, "hit"))
    return [frame["line"] for frame in found["frames"]]


@pytest.mark.parametrize("edit", MOVED)
def test_the_later_of_two_builds_with_one_id_gives_the_lines(tmp_path, edit):
    builds = [build(tmp_path / "first", SOURCE), build(tmp_path / "second", MOVED[edit])]
    assert lines_of(builds[0]) != lines_of(builds[1])
    for number, binary in enumerate([*builds, builds[0]]):
        entry = extract(binary, out=tmp_path / "bundle")
        assert tree(entry) == tree(extract(binary, out=tmp_path / f"fresh{number}"))


def test_a_moved_call_is_noticed_in_large_dwarf(tmp_path):
    empty_unit = ".section .debug_info\n.long 2000007\n.short 4\n.long 0\n.byte 8\n.zero 2000000\n"
    padding = write(tmp_path / "padding.s", empty_unit)
    first = build(tmp_path / "first", SOURCE, padding)
    second = build(tmp_path / "second", MOVED["a call"], padding)
    assert lines_of(first) != lines_of(second)
    extract(first, out=tmp_path / "bundle")
    entry = extract(second, out=tmp_path / "bundle")
    assert tree(entry) == tree(extract(second, out=tmp_path / "fresh"))

    compressed = objcopy(second, tmp_path / "zlib/libhit.so", "--compress-debug-sections=zlib")
    extract(compressed, "--only", "debuginfo", out=tmp_path / "bundle")
    assert "symbols" in manifest_of(entry)["files"]


def test_an_upload_replaces_stale_lines_and_drops_stale_sources(tmp_path, any_store):
    first = build(tmp_path / "first", MOVED["all lines"])
    extract(first, "--sources", out=tmp_path / "one", cwd=tmp_path)
    any_store.upload(tmp_path / "one")
    entry = extract(build(tmp_path / "second", SOURCE), out=tmp_path / "two")
    any_store.upload(tmp_path / "two")
    key = f"buildid/{entry.name}"
    for name in ("manifest.json", "symbols", "debuginfo"):
        assert any_store.read(f"{key}/{name}") == (entry / name).read_bytes()


def test_lines_stored_without_a_checksum_are_replaced_only_if_they_differ(tmp_path):
    first = build(tmp_path / "first", SOURCE)
    stored = extract(first, out=tmp_path / "store")
    manifest = manifest_of(stored)
    for name in ("symbols", "debuginfo"):
        del manifest["files"][name]["lines_checksum"]
    (stored / "manifest.json").write_text(json.dumps(manifest))
    before = tree(stored)
    symship("extract", first, "--to", tmp_path / "store")
    assert tree(stored) == before
    second = build(tmp_path / "second", MOVED["all lines"])
    symship("extract", second, "--to", tmp_path / "store")
    assert (stored / "symbols").read_bytes() == (
        extract(second, out=tmp_path / "fresh") / "symbols"
    ).read_bytes()


@pytest.fixture
def packed(tmp_path, forms):
    image = ElfImage(forms.stripped)
    (tmp_path / "packed").mkdir()
    image.overwrite(image.section(".text").offset, b"encrypted").save(tmp_path / "packed/libx.so")
    return tmp_path / "packed/libx.so"


def test_a_packed_copy_does_not_cost_the_symbols(tmp_path, forms, packed):
    expected = tree(extract(forms.whole, out=tmp_path / "expected").parents[1])
    result = symship_json("extract", packed, forms.whole, "--out", tmp_path / "together")
    assert [each["code"] for each in result["diagnostics"]] == ["changed-after-link"]
    assert tree(tmp_path / "together") == expected
    for number, order in enumerate([(packed, forms.whole), (forms.whole, packed)]):
        for binary in order:
            extract(binary, out=tmp_path / f"apart{number}")
        assert tree(tmp_path / f"apart{number}") == expected

    for binary in (packed, forms.whole):
        symship("extract", binary, "--to", tmp_path / "store")
    assert tree(tmp_path / "store") == expected


def test_another_library_with_the_same_id_is_no_packed_copy(tmp_path):
    game, tool = (
        library(tmp_path / name, KEPT_ID, f"-Wl,-soname,{name}", f"-DVERSION={version}")
        for version, name in enumerate(["libgame.so", "libtool.so"], 1)
    )
    shipped_tool = objcopy(tool, tmp_path / "ship/libtool.so", "--strip-all")
    for number, (first, second) in enumerate([(game, shipped_tool), (shipped_tool, game)]):
        bundle = tmp_path / f"bundle{number}"
        extract(first, out=bundle)
        before = tree(bundle)
        result = symship_json("extract", second, "--out", bundle, status=1)
        assert [each["code"] for each in result["diagnostics"]] == ["id-collision"]
        assert tree(bundle) == before


def test_a_corrupt_section_is_not_copied_into_the_bundle(tmp_path, forms):
    binary = objcopy(forms.whole, tmp_path / "libx.so", "--compress-debug-sections=zstd")
    image = ElfImage(binary)
    image.overwrite(image.section(".debug_abbrev").offset + 24, bytes(16)).save(binary)
    symship("extract", binary, "--only", "debuginfo", "--out", tmp_path / "bundle", status=1)
    assert whole_entries(tmp_path / "bundle") == {}


def test_prune_leaves_what_a_fresh_bundle_would_hold(tmp_path, forms):
    old, new = (write(tmp_path / f"{n}.txt", r8_mapping(f"abc123{n}")) for n in (1, 2))
    uuid = ["--sentry-uuid", "0b6f4c1e-5f0a-4c3b-9d57-2a1e8c9f7d10"]
    bundle = tmp_path / "bundle"
    symship("extract", forms.whole, forms.other, old, "--release", "old", "--out", bundle)
    symship("extract", new, *uuid, "--out", bundle)
    inputs = [forms.stripped, new, "--release", "new"]
    symship("extract", *inputs, "--prune", "--out", bundle)
    symship("extract", *inputs, "--out", tmp_path / "fresh")
    assert tree(bundle) == tree(tmp_path / "fresh")

    again = symship_json("extract", *inputs, "--prune", "--out", bundle)
    assert [each["written"] for each in again["modules"] + again["mappings"]] == [[], []]
    assert tree(bundle) == tree(tmp_path / "fresh")
    for mistake in (tmp_path / "typo.so", f"--mapping={tmp_path}/typo.txt", bundle):
        symship("extract", mistake, "--prune", "--out", bundle, status=1)
        assert tree(bundle) == tree(tmp_path / "fresh")
    symship("extract", "--prune", "--allow-empty", "--out", bundle)
    assert tree(bundle) == {}


def test_replace_drops_a_labels_earlier_link_unless_another_has_it(tmp_path, forms):
    def ids_after(label, binary):
        arguments = ["--replace", label, "--release", "1", "--out", tmp_path / "bundle"]
        symship("extract", binary, *arguments)
        release = json.loads((tmp_path / "bundle/releases/1.json").read_text())
        recorded = {each["build_id"] for each in release["binaries"]}
        assert recorded == set(whole_entries(tmp_path / "bundle"))
        return recorded

    other = build_id(forms.other)
    assert ids_after("game", forms.whole) == ids_after("tool", forms.whole) == {forms.id}
    assert ids_after("game", forms.other) == {forms.id, other}
    assert ids_after("tool", forms.other) == {other}
    for version in (1, 2):
        fixed = library(tmp_path / "libfixed.so", KEPT_ID, f"-DVERSION={version}")
        assert ids_after("tool", fixed) == {other, "5a" * 20}


def test_an_upload_records_only_this_runs_ids(tmp_path, forms):
    arguments = ["--release", "1", "--out", tmp_path / "bundle"]
    symship("extract", forms.other, *arguments)
    symship("extract", forms.whole, *arguments, "--to", tmp_path / "store")
    release = json.loads((tmp_path / "store/releases/1.json").read_text())
    assert [each["build_id"] for each in release["binaries"]] == [forms.id]


def test_symbols_from_adds_only_files_of_the_inputs(tmp_path, forms):
    members = {"a/libx.so": forms.whole, "a/libother.so": forms.other, "a/libbad.so": b"\x7fELF"}
    aar = write_zip(tmp_path / "sdk.aar", members)
    result = symship_json("extract", forms.stripped, "--symbols-from", aar, "-o", tmp_path / "b")
    assert [(each["build_id"], each["level"]) for each in result["modules"]] == [
        (forms.id, "lines")
    ]
    assert result["diagnostics"] == []


def test_a_source_edited_after_the_link_is_not_stored(tmp_path):
    sources = [write(tmp_path / f"{name}.c", f"int {name}(void) {{ return 1; }}") for name in "ab"]
    binary = link(tmp_path / "out/libx.so", *sources, "-gdwarf-4", "-nostdlib")
    archive = write_zip(tmp_path / "symbols.zip", {"libx.so": binary})
    extract(binary, "--sources", out=tmp_path / "in time", cwd=tmp_path)
    later = archive.stat().st_mtime + 5
    os.utime(sources[0], (later, later))

    def tally(given, bundle):
        result = symship_json("extract", given, "--sources", "-o", tmp_path / bundle, cwd=tmp_path)
        return result["modules"][0]["sources"]

    for given in (binary, archive):
        assert tally(given, given.stem) == {
            "stored": 1,
            "not_stored": {"changed": [str(sources[0])]},
        }
    assert tally(binary, "in time") == {"stored": 2, "not_stored": {}}


@pytest.mark.parametrize("in_the_way", ["whole", "other", "debug"])
def test_a_stripped_copy_never_replaces_symbols_that_are_not_stored(tmp_path, forms, in_the_way):
    (tmp_path / "obj").mkdir()
    shutil.copy(getattr(forms, in_the_way), tmp_path / "obj/libx.so")
    before = tree(tmp_path / "obj")
    arguments = ["--out", tmp_path / "bundle", "--strip-to", tmp_path / "obj"]
    assert "not in the bundle" in symship("extract", forms.stripped, *arguments, status=1).stderr
    assert tree(tmp_path / "obj") == before


def test_the_folder_for_stripped_copies_hides_no_input(tmp_path, forms):
    objcopy(forms.other, tmp_path / "build/ship/libother.so")
    for version in (3, 4):
        game = library(tmp_path / "build/bin/libgame.so", f"-DVERSION={version}")
        arguments = ["--out", tmp_path / "bundle", "--strip-to", tmp_path / "build/ship"]
        modules = symship_json("extract", tmp_path / "build", *arguments)["modules"]
        assert [each["inputs"] for each in modules] == [
            [str(game)],
            [str(tmp_path / "build/ship/libother.so")],
        ]


def test_the_checksum_of_lines_covers_every_unit(tmp_path):
    sources = [
        write(tmp_path / f"{name}.c", f"int {name}(void) {{ return 1; }}\n") for name in "abc"
    ]
    library = link(tmp_path / "libabc.so", *sources, "-nostdlib")
    objcopy(library, tmp_path / "copy", f"--dump-section=.debug_info={tmp_path / 'info'}")
    expected = f"{zlib.crc32((tmp_path / 'info').read_bytes()):08x}"
    for name in ("symbols", "debuginfo"):
        entry = extract(library, "--only", name, out=tmp_path / name)
        assert manifest_of(entry)["files"][name]["lines_checksum"].startswith(expected)
