"""A game in the shape that il2cpp leaves: generated C++, its maps, and the library built of it."""

import json
import re
import shutil
from pathlib import Path

from support.cli import FIXTURES, run
from support.libraries import build_id, objcopy
from support.toolchain import build_once, link

CPP = "Assembly-CSharp.cpp"
BUILD_MACHINE = "C:\\Games\\Library\\Bee\\artifacts\\Android\\il2cppOutput\\cpp\\"


def generated_text():
    """One statement becomes sixty, more than other tools search back for a marker."""
    text = (FIXTURES / "unity" / CPP).read_text()
    return re.sub(r".*note: repeated\n", lambda line: line[0] * 60, text)


def write_project(folder, text):
    """The C++ in cpp/, with the BOM that il2cpp writes, and the maps of it in maps/."""
    shutil.copytree(FIXTURES / "unity", folder / "cpp", ignore=shutil.ignore_patterns("Assets"))
    shutil.copytree(FIXTURES / "unity/Assets", folder / "Assets")
    (folder / "cpp" / CPP).write_text(text, encoding="utf-8-sig")
    lines = {}
    for number, line in enumerate(text.splitlines(), 1):
        if (marker := re.search(r"//<source_info:(.*\.cs):(\d+)>", line)) is not None:
            lines.setdefault(marker[1], {})[str(number)] = int(marker[2])
    methods = re.findall(r"^// (.*::.*)\n.* (\w+_m[0-9A-F]{40}(?:_gshared)?)\w* \(", text, re.M)
    rows = [f"{name}\t{signature}\tAssembly-CSharp\n" for signature, name in methods]
    (folder / "maps").mkdir()
    (folder / "maps/LineNumberMappings.json").write_text(
        json.dumps({BUILD_MACHINE + CPP: lines}, indent=0)
    )
    (folder / "maps/MethodMap.tsv").write_text(
        "".join([*rows, "NULL\tSystem.Void Game.IHittable::Hit(System.Int32)\tAssembly-CSharp\n"])
    )


def compile_game(folder, output, *flags, **options):
    flags = ["-fvisibility=hidden", "-fno-exceptions", "-nostdlib", *flags]
    return link(output, folder / "cpp" / CPP, *flags, **options)


def crash_of(player, library, scene=0):
    return run(player, library, build_id(library), scene).stdout


def build_player(tmp_path_factory):
    def build(folder):
        link(folder / "player", FIXTURES / "unity/player.c", shared=False)

    return build_once(tmp_path_factory, "unity-player", build) / "player"


class UnityGame:
    def __init__(self, tmp_path_factory):
        self.folder = build_once(tmp_path_factory, "unity-game", self.build)
        self.player = build_player(tmp_path_factory)
        self.cpp = self.folder / "cpp"
        self.maps = self.folder / "maps"
        self.library = self.folder / "x86_64/libil2cpp.so"
        self.arm64 = self.folder / "arm64-v8a/libil2cpp.so"
        self.shipped = self.folder / "shipped/libil2cpp.so"
        self.id = build_id(self.library)

    @staticmethod
    def build(folder):
        write_project(folder, generated_text())
        library = compile_game(folder, folder / "x86_64/libil2cpp.so")
        compile_game(folder, folder / "arm64-v8a/libil2cpp.so", target="arm64")
        objcopy(library, folder / "shipped/libil2cpp.so", "--strip-all")

    def crash(self, scene=0):
        return crash_of(self.player, self.shipped, scene)


def line_of(note):
    """The number of the C++ line that ends in this note."""
    lines = enumerate(generated_text().splitlines(), 1)
    return next(number for number, line in lines if line.endswith(f"note: {note}"))


def places(frames):
    return [(f.get("function"), Path(f.get("file", "")).name, f.get("line")) for f in frames]
