"""Writes and builds small CMake projects."""

import re
from pathlib import Path

from support.cli import FIXTURES, run
from support.toolchain import llvm

ANDROID = f"-DCMAKE_TOOLCHAIN_FILE={FIXTURES}/cmake/android.toolchain.cmake"


class Project:
    """`body` follows the project() line. `files` are written beside it."""

    def __init__(self, folder, body, files=None, languages="C"):
        self.source = Path(folder) / "source"
        self.build_folder = Path(folder) / "build"
        head = f"cmake_minimum_required(VERSION 3.22)\nproject(example {languages})\n"
        for name, text in {"CMakeLists.txt": head + body, **(files or {})}.items():
            self.write(name, text)

    def write(self, name, text):
        (self.source / name).parent.mkdir(parents=True, exist_ok=True)
        (self.source / name).write_text(text)

    def configure(self, *arguments, generator="Ninja", cmake="cmake", **options):
        folders = ["-S", self.source, "-B", self.build_folder]
        return run(cmake, *folders, "-G", generator, "-Werror=dev", *arguments, **options)

    def build(self, *arguments, **options):
        """Returns all that the build printed."""
        result = run("cmake", "--build", self.build_folder, *arguments, **options)
        return result.stdout + result.stderr


def needed_by(binary):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run(llvm("llvm-readelf"), "-d", binary).stdout)


def first_error_line(result):
    """The first line of text under CMake's own heading."""
    return re.search(r"CMake Error at .*\n\s*(.*)", result.stderr)[1]


def times_of(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in files}
