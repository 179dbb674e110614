"""Running Zig and CMake, and the cache of what they make."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path

from distribution.hosts import Host

ROOT = Path(__file__).resolve().parents[2]
OUTPUT = ROOT / "build/dist"
CACHE = Path(os.environ.get("SYMSHIP_DIST_CACHE") or OUTPUT / "cache").resolve()
TOOLCHAIN = ROOT / "cmake/ZigToolchain.cmake"


class DistError(Exception):
    """A failure whose message says all that there is to say."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(*command: str | Path, **variables: str) -> str:
    """Returns what the command printed, which is shown only if it fails."""
    zig_cache = str(CACHE / "zig")
    # CMake would take flags for the building machine from these.
    ignored = ("CFLAGS", "CXXFLAGS", "ASMFLAGS", "LDFLAGS", "CPATH", "CMAKE_PREFIX_PATH", "DESTDIR")
    environment = {name: value for name, value in os.environ.items() if name not in ignored}
    environment |= variables
    result = subprocess.run(
        command,
        env=environment | {"ZIG_GLOBAL_CACHE_DIR": zig_cache, "ZIG_LOCAL_CACHE_DIR": zig_cache},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode != 0:
        raise DistError(f"{result.stdout}\n{' '.join(map(str, command))} failed")
    return result.stdout


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def cached(folder: Path, make: Callable[[], None]) -> Path:
    """Calls `make` to fill the folder, unless a run has finished that. Runs may overlap."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make()
            (folder / ".complete").touch()
    return folder


def zig_folder() -> Path:
    return Path(str(metadata.distribution("ziglang").locate_file("ziglang"))).resolve()


def zig_version() -> str:
    return metadata.version("ziglang")


def cmake_code(file: Path) -> list[str]:
    """The file without its comments, so that editing one rebuilds nothing."""
    return [line for line in file.read_text().splitlines() if not line.lstrip().startswith("#")]


def toolchain_key(host: Host) -> str:
    return digest(host.zig_target, zig_version(), cmake_code(TOOLCHAIN))


def cmake_build(
    host: Host,
    source: Path,
    build: Path,
    libraries: Sequence[Path],
    options: Sequence[str],
    **variables: str,
) -> None:
    # An empty list would let CMake search the building machine.
    prefixes = ";".join(map(str, libraries or [build]))
    settings = [
        f"CMAKE_TOOLCHAIN_FILE={TOOLCHAIN}",
        f"ZIG={zig_folder() / 'zig'}",
        f"ZIG_TARGET={host.zig_target}",
        f"CMAKE_FIND_ROOT_PATH={prefixes}",
        f"CMAKE_PREFIX_PATH={prefixes}",
        "CMAKE_BUILD_TYPE=Release",
        *options,
    ]
    run("cmake", "-GNinja", "-S", source, "-B", build, *(f"-D{setting}" for setting in settings))
    run("cmake", "--build", build, "--", "-k0", "--quiet", **variables)
