"""Makes AARs, with real Android libraries in them."""

import json
import zipfile

from support.cli import ROOT, run
from support.toolchain import llvm

MAVEN = ROOT / "build" / "maven"
TRIPLES = {
    "arm64-v8a": "aarch64-linux-android24",
    "armeabi-v7a": "armv7a-linux-androideabi24",
    "x86": "i686-linux-android24",
    "x86_64": "x86_64-linux-android24",
}


def android_library(folder, name, function, *flags, abi="arm64-v8a", soname=True):
    """The bytes of a shared or static library, as `name` ends, that defines `function`."""
    path = folder / name
    clang = [llvm("clang"), f"--target={TRIPLES[abi]}", "-fPIC", "-xc", "-"]
    source = f"int {function}(void) {{ return 1; }}\n"
    if name.endswith(".a"):
        run(*clang, "-c", "-o", folder / "member.o", input=source)
        path.unlink(missing_ok=True)
        run(llvm("llvm-ar"), "rc", path, folder / "member.o")
    else:
        link = ["-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-z,max-page-size=16384"]
        named = [f"-Wl,-soname,{name}"] if soname else []
        run(*clang, *link, *named, *flags, "-o", path, input=source)
    return path.read_bytes()


def write_aar(path, entries):
    """An entry is bytes, text, or a dict to write as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in {"AndroidManifest.xml": "<manifest/>", **entries}.items():
            archive.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return path


def prefab(name, *dependencies, schema=2, **more):
    package = {"schema_version": schema, "name": name, "dependencies": dependencies, **more}
    return {"prefab/prefab.json": package}


def prefab_library(module, file, content, build=None, schema=2, **metadata):
    metadata = {"abi": "arm64-v8a", "api": 21, "ndk": 27, "stl": "none", **metadata}
    if schema == 2:
        metadata["static"] = file.endswith(".a")
    folder = f"prefab/modules/{module}/libs/android.{build or metadata['abi']}"
    return {f"{folder}/abi.json": metadata, f"{folder}/{file}": content}
