"""A small library in the forms that users bring, and checks on the bundles made of it."""

import re
import zipfile
from pathlib import Path

from blake3 import blake3

from support.cli import FIXTURES, manifest_of, run
from support.toolchain import build_once, link, llvm

SOURCES = FIXTURES / "split"


def library(output, *flags, **options):
    return link(output, SOURCES / "library.c", *flags, **options)


def objcopy(source, output, *flags):
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    run(llvm("llvm-objcopy"), *flags, source, output)
    return Path(output)


def dwz_libraries(folder):
    """Two libraries, and the dwz file that they share."""
    pair = [library(folder / f"lib{n}.so", f"-DVERSION={n}", cc="gcc") for n in (1, 2)]
    run("dwz", "-m", folder / "common.debug", *pair)
    return pair, folder / "common.debug"


class Forms:
    """One binary: whole, stripped, with only its symbol table, and as objcopy's debug file."""

    def __init__(self, tmp_path_factory):
        folder = build_once(tmp_path_factory, "forms", self.build)
        self.whole = folder / "whole" / "libx.so"
        self.stripped = folder / "stripped" / "libx.so"
        self.symtab = folder / "libx.sym.so"
        self.debug = folder / "libx.dbg.so"
        self.other = folder / "libother.so"  # a different binary
        self.id = build_id(self.whole)

    @staticmethod
    def build(folder):
        whole = library(folder / "whole" / "libx.so", "-Wl,-soname,libx.so")
        objcopy(whole, folder / "stripped" / "libx.so", "--strip-all")
        objcopy(whole, folder / "libx.sym.so", "--strip-debug")
        objcopy(whole, folder / "libx.dbg.so", "--only-keep-debug")
        library(folder / "libother.so", "-DVERSION=2")


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "--notes", binary).stdout)[1]


def address_of(binary, symbol):
    return "0x" + re.search(rf"(\w+) \w {symbol}$", run(llvm("llvm-nm"), binary).stdout, re.M)[1]


def write_zip(path, members, compression=zipfile.ZIP_DEFLATED):
    """`members` maps names to paths or bytes."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes) else content.read_bytes())
    return path


def whole_entries(bundle):
    """The manifests of a bundle by id, after checking every file that they list."""
    manifests = {}
    for path in Path(bundle).glob("buildid/*/manifest.json"):
        manifests[path.parent.name] = manifest = manifest_of(path.parent)
        for name, listed in manifest["files"].items():
            content = (path.parent / name).read_bytes()
            assert (len(content), blake3(content).hexdigest()) == (listed["size"], listed["blake3"])
    return manifests
