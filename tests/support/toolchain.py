"""Builds fixtures with real compilers and linkers."""

import os
from pathlib import Path

from filelock import FileLock

from support.cli import run

TARGETS = {
    "x86_64": ["--target=x86_64-linux-gnu"],
    "x86": ["--target=i686-linux-gnu"],
    "arm64": ["--target=aarch64-linux-gnu"],
    "arm": ["--target=armv7a-linux-gnueabihf", "-marm"],
    "thumb": ["--target=armv7a-linux-gnueabihf", "-mthumb"],
    "riscv64": ["--target=riscv64-linux-gnu"],
}
GCC_PREFIXES = {
    "x86_64": "",
    "arm64": "aarch64-linux-gnu-",
    "arm": "arm-linux-gnueabihf-",
    "thumb": "arm-linux-gnueabihf-",
}
LLVM_BIN = "/usr/lib/llvm-19/bin"


def llvm(tool):
    return f"{LLVM_BIN}/{tool}"


def compiler(name="clang", target="x86_64", cxx=False):
    """The start of a command line for "clang" or "gcc"."""
    if name == "clang":
        return [llvm("clang++" if cxx else "clang"), *TARGETS[target]]
    return [GCC_PREFIXES[target] + ("g++" if cxx else "gcc"), *TARGETS[target][1:]]


def link(output, *inputs, cc="clang", target="x86_64", linker=None, shared=True, cwd=None):
    """Builds with -g -O2 and a SHA-1 build id. Flags among `inputs` come later, and so win."""
    cxx = any(str(word).endswith(".cc") for word in inputs)
    linker = linker or ("lld" if cc == "clang" else "bfd")
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    run(
        *compiler(cc, target, cxx),
        *["-g", "-O2", f"-fuse-ld={linker}", "-Wl,--build-id=sha1"],
        *(["-fPIC", "-shared"] if shared else []),
        *inputs,
        *["-o", output],
        cwd=cwd,
    )
    return Path(output)


def build_once(tmp_path_factory, name, build):
    """A folder that `build(folder)` fills once for the whole run, however many workers ask."""
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / name
    with FileLock(f"{folder}.lock"):
        if not (folder / ".built").exists():
            folder.mkdir(exist_ok=True)
            build(folder)
            (folder / ".built").touch()
    return folder
