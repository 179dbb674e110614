"""Writes and builds small CMake projects."""

import re
from pathlib import Path

from support.cli import FIXTURES, ROOT, run
from support.toolchain import llvm

ANDROID = f"-DCMAKE_TOOLCHAIN_FILE={FIXTURES}/cmake/android.toolchain.cmake"
# The oldest that the module supports, and the Android SDK's default.
OLDEST_CMAKE = ROOT / "build" / "venv" / "bin" / "cmake"


class Project:
    """`body` follows the project() line. `files` are written beside it."""

    def __init__(self, folder, body, files=None, languages="C", cmake="cmake"):
        self.cmake = cmake
        self.source = Path(folder) / "source"
        self.build_folder = Path(folder) / "build"
        head = f"cmake_minimum_required(VERSION 3.22)\nproject(example {languages})\n"
        for name, text in {"CMakeLists.txt": head + body, **(files or {})}.items():
            self.write(name, text)

    def write(self, name, text):
        (self.source / name).parent.mkdir(parents=True, exist_ok=True)
        (self.source / name).write_text(text)

    def configure(self, *arguments, generator="Ninja", **options):
        folders = ["-S", self.source, "-B", self.build_folder]
        return run(self.cmake, *folders, "-G", generator, "-Werror=dev", *arguments, **options)

    def build(self, *arguments, **options):
        """Returns all that the build printed."""
        result = run(self.cmake, "--build", self.build_folder, *arguments, **options)
        return result.stdout + result.stderr


def needed_by(binary):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run(llvm("llvm-readelf"), "-d", binary).stdout)


def first_error_line(result):
    """The first line of text under CMake's own heading."""
    return re.search(r"CMake Error at .*\n\s*(.*)", result.stderr)[1]


def times_of(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in files}


def address_of(function, binary):
    symbols = run(llvm("llvm-nm"), "--dynamic", "--defined-only", binary).stdout.splitlines()
    (address,) = (line.split()[0] for line in symbols if line.endswith(f" {function}"))
    return address
