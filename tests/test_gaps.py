"""What extract and info say when a binary, or a run, gives less than it seems to."""

import pytest

from support.cli import extract, symship, symship_json, tree
from support.libraries import address_of, library, objcopy
from support.toolchain import link


@pytest.mark.parametrize("strip", ["--strip-debug", "--strip-all"])
def test_a_debug_link_that_leads_nowhere_is_named(tmp_path, forms, strip):
    binary = objcopy(forms.whole, tmp_path / "libx.so", strip, f"--add-gnu-debuglink={forms.debug}")
    (warning,) = symship_json("extract", binary, "--out", tmp_path / "bundle")["warnings"]
    (advice,) = symship_json("info", binary)["modules"][0]["advice"]
    assert "its debug file libx.dbg.so is missing" in advice and warning.endswith(advice)
    assert symship_json("info", binary, forms.debug)["modules"][0]["advice"] == []


def test_info_finds_dwarf_that_cannot_be_read(tmp_path, forms):
    binary = objcopy(forms.whole, tmp_path / "libx.so", "--remove-section=.debug_str")
    result = symship_json("info", binary, forms.other, status=1)
    assert [module["level"] for module in result["modules"]] == ["symtab", "lines"]
    assert "corrupt compilation unit" in result["errors"][0]


def test_info_tells_of_a_missing_dwo_file(tmp_path):
    binary = library(tmp_path / "libx.so", "-gsplit-dwarf", cwd=tmp_path)
    (dwo,) = tmp_path.glob("*.dwo")
    dwo.unlink()
    (advice,) = symship_json("info", binary)["modules"][0]["advice"]
    assert dwo.name in advice
    extract(binary, out=tmp_path / "bundle")
    (advice,) = symship_json("info", tmp_path / "bundle")["modules"][0]["advice"]
    assert "symbol table is incomplete" in advice


def test_strip_to_fails_without_a_binary_to_strip(tmp_path, forms):
    flags = ["--out", tmp_path / "bundle", "--strip-to", tmp_path / "ship"]
    assert "nothing to strip" in symship("extract", forms.debug, *flags, status=1).stderr
    symship("extract", forms.debug, forms.other, *flags)


def test_other_files_of_an_entry_do_not_stand_in_for_those_asked_for(tmp_path, forms):
    extract(forms.debug, out=tmp_path)
    result = symship("extract", forms.debug, "--only", "executable", "--out", tmp_path, status=1)
    assert "holds nothing to make the requested files from" in result.stderr


def test_exported_names_survive_a_partial_symbol_table(tmp_path):
    (tmp_path / "x.c").write_text("int kept(void) { return 1; }\nint other(void) { return 2; }\n")
    whole = link(tmp_path / "whole.so", tmp_path / "x.c")
    binary = objcopy(whole, tmp_path / "libx.so", "--strip-all", "--keep-symbol=kept")
    found = symship_json("lookup", binary, address_of(whole, "other"))
    assert found["frames"] == [{"function": "other"}]


def test_copies_that_differ_in_compression_give_one_result_in_any_order(tmp_path, forms):
    packed = objcopy(forms.whole, tmp_path / "libx.so", "--compress-debug-sections=zstd")
    one = extract(forms.whole, packed, out=tmp_path / "one")
    assert tree(one) == tree(extract(packed, forms.whole, out=tmp_path / "two"))
