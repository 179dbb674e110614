"""Real C++ that is close to NDK output: Debian's GoogleTest, cross-built with ThinLTO and ICF."""

from pathlib import Path

from support.toolchain import build_once, link

SOURCES = Path("/usr/src/googletest/googletest")


def googletest_library(tmp_path_factory, target):
    """The library for "arm64" or "thumb", built once for the whole run."""

    def build(folder):
        link(
            folder / "libgtest.so",
            SOURCES / "src" / "gtest-all.cc",
            SOURCES / "src" / "gtest_main.cc",
            *["-I", SOURCES, "-I", SOURCES / "include", "-flto=thin", "-ffunction-sections"],
            *["-fvisibility-inlines-hidden", "-Wl,--icf=all,--gc-sections"],
            target=target,
        )

    return build_once(tmp_path_factory, f"googletest-{target}", build) / "libgtest.so"
