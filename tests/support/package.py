"""symship as its users get it: packed or installed from the build tree, with nothing recompiled."""

import os

from support.cli import SYMSHIP, run
from support.toolchain import build_once

BUILD = SYMSHIP.parents[1]
# A project as the docs describe it. It needs no C library, so that it also builds for Android.
GAME = """
    add_library(game SHARED game.c)
    symship_add_symbols(game STRIP)
    install(TARGETS game)
"""
GAME_FILES = {"game.c": "\nint game(int x) { return x + 1; }\n"}


def packages(tmp_path_factory):
    """The folder where CPack put its packages."""

    def pack(folder):
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)

    return build_once(tmp_path_factory, "packages", pack)


def with_path(prefix):
    return os.environ | {"PATH": f"{prefix}/bin{os.pathsep}{os.environ['PATH']}"}
