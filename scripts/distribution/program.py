"""Builds symship for a host, on that host's libraries."""

import shutil
import struct
from pathlib import Path

from distribution import sources
from distribution.hosts import Host
from distribution.libraries import build_libraries, libraries
from distribution.tools import OUTPUT, ROOT, cmake_build, digest, run, say, zig_folder, zig_version

NOTICES = "NOTICES.txt"


def built_in(host: Host) -> dict[str, str]:
    """The version of each library in the program. Zig brings the C and C++ libraries."""
    names = {library.name for library in libraries(host)}
    if host.system == "macos":
        names.remove("curl")
    return {name: sources.pinned()[name].version for name in sorted(names)} | {"zig": zig_version()}


def notices(host: Host) -> str:
    versions = built_in(host)
    files = {
        f"{library.name} {versions[library.name]}": library.source() / library.licence
        for library in libraries(host)
        if library.name in versions
    }
    runtime = {"Zig's runtime": "LICENSE", "libc++, libc++abi, libunwind": "lib/libcxx/LICENSE.TXT"}
    if host.system == "linux":
        runtime["musl"] = "lib/libc/musl/COPYRIGHT"
    if host.system == "windows":
        runtime["MinGW-w64's runtime"] = "lib/libc/mingw/COPYING"
    files |= {f"{name}, from Zig {zig_version()}": zig_folder() / f for name, f in runtime.items()}
    parts = [f"{'=' * 80}\n{name}\n\n{file.read_text('utf-8')}\n" for name, file in files.items()]
    return f"symship for {host.name} holds code from these projects.\n\n" + "".join(parts)


def strip_and_sign(program: Path) -> None:
    """llvm-strip signs a Mach-O file anew if it has the load command for a signature.

    Zig writes that command only for arm64. For x86-64, an empty one goes into the header's padding.
    """
    if "LC_CODE_SIGNATURE" not in run("llvm-objdump-19", "--macho", "--private-headers", program):
        header_size, lc_code_signature = 32, 0x1D
        image = bytearray(program.read_bytes())
        count, size = struct.unpack_from("<II", image, 16)
        struct.pack_into("<II", image, 16, count + 1, size + 16)
        struct.pack_into("<IIII", image, header_size + size, lc_code_signature, 16, len(image), 0)
        program.write_bytes(image)
    run("llvm-strip-19", program)


def build_program(host: Host, quick: bool) -> Path:
    """Writes the program and its notices to OUTPUT/HOST, and returns CMake's build folder."""
    prefixes = build_libraries(host)
    versions = ",".join(f"{name}={version}" for name, version in built_in(host).items())
    options = ["SYMSHIP_BATCHES=ON", f"SYMSHIP_BUILT_IN={versions}"]
    if quick:
        # Zig takes -O0 for a wish to check every operation, so this goes past it, to Clang.
        options.append("CMAKE_CXX_FLAGS_RELEASE=-DNDEBUG -Xclang -O0")
    if host.runs_here:
        options.append("CMAKE_CROSSCOMPILING_EMULATOR=env")

    # CMake never forgets a library that it has found, so other libraries get another folder.
    name = f"{host.name}-{'quick' if quick else 'optimised'}"
    build = OUTPUT / "objects" / f"{name}-{digest(prefixes, zig_folder())}"
    for outdated in set(build.parent.glob(f"{name}-*")) - {build}:
        shutil.rmtree(outdated)
    say(f"Building symship for {host.name}")
    # Unoptimised, so many functions are identical that LLD would take minutes to fold them. Zig has
    # no flag to stop it.
    variables = {"_LINK_": "/opt:noicf"} if quick else {}
    cmake_build(host, ROOT, build, prefixes, options, **variables)

    program = OUTPUT / host.name / host.program
    program.parent.mkdir(exist_ok=True)
    program.unlink(missing_ok=True)
    shutil.copy(build / "bin" / host.program, program)
    if host.system == "macos":
        strip_and_sign(program)
    program.with_name(NOTICES).write_text(notices(host), "utf-8")
    return build
