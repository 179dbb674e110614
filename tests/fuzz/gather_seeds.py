"""Sorts the files that a run of the tests left into seeds for each fuzz target, and one store."""

import hashlib
import itertools
import json
import re
import shutil
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

MAX_SIZE = 96 << 10
MAX_DUMP_SIZE = 1 << 20
MAX_STORED = 12
SEPARATOR = b"\n=====\n"
BINARY_MAGICS = b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
TABLES = "symbols", "unwind", "il2cpp", "mapping.zst", "positions", "sources"
IL2CPP_MAPS = "MethodMap.tsv", "LineNumberMappings.json", "Assembly-CSharp.cpp"
APP_PARTS = "AndroidManifest.xml", "resources.arsc", "resources.pb"
MANGLED_NAME = re.compile(rb"(?<=\0)_[ZR][\w$.]+")
ENTRY = re.compile(r"/buildid/([0-9a-f]{2})+$")
CLASS_LINE = re.compile(rb"^\S+ -> (\S+):", re.MULTILINE)
METHOD_LINE = re.compile(rb"^ +(\d*).*\).* -> (\S+)", re.MULTILINE)
SCRIPT_STACK = b"""com.facebook.react.common.JavascriptException: TypeError: x, stack:
f@1:2494
forEach@-1
    at g (address at app.bundle:1:2359)
    at A.h (app.bundle:5:90)
global code@/a b/app.bundle:3:40
"""
REQUEST = b"""release=game%401.2+7&mapping=5eed5ee&context=3&format=full
[::1]:8760
http://[::1]:8760
Bearer secret
"""


def trace_through(mapping: bytes) -> bytes:
    lines = []
    for found in itertools.islice(CLASS_LINE.finditer(mapping), 8):
        lines.append(b"Caused by: %s: text" % found[1])
        for method in itertools.islice(METHOD_LINE.finditer(mapping, found.end()), 4):
            lines.append(b"\tat %s.%s(SourceFile:%s)" % (found[1], method[2], method[1] or b"0"))
    return b"\n".join(lines)


def entries_of(aar: Path) -> bytes:
    try:
        with zipfile.ZipFile(aar) as archive:
            parts = [(name.encode(), archive.read(name)[:1024]) for name in archive.namelist()]
    except zipfile.BadZipFile:
        return b""
    return SEPARATOR.join(itertools.chain(*parts))


def seeds_from(path: Path, content: bytes) -> Iterator[tuple[str, bytes]]:
    is_core = content.startswith(b"\x7fELF") and content[16:17] == b"\4"
    if is_core or content.startswith(b"MDMP"):
        yield "dumps", content
    elif content.startswith(b'["') and b"@0150898" in content:
        yield "dart-maps", content[: content.find(b'","', 2048) + 1] + b"]"
        yield "dart-maps", content[: content.find(b'","', 2048) + 1] + b',"odd"]'
    elif len(content) > MAX_SIZE:
        return
    elif content.startswith(BINARY_MAGICS):
        yield from ((target, content) for target in ("dwarf", "unwind-data", "containers"))
        if ".symbols" in path.name:
            yield "dart-maps", content
        yield from (("names", name) for name in MANGLED_NAME.findall(content)[:64])
    elif path.suffix in (".tar", ".gz", ".xz", ".deb"):
        yield "containers", content
    elif path.name in TABLES:
        yield "tables", content
    elif path.name == "manifest.json":
        yield "manifests", "/".join(path.parts[-3:-1]).encode() + b"\n" + content
    elif path.parent.name in ("releases", "mapping-aliases"):
        yield "manifests", "/".join(path.parts[-2:]).encode(errors="replace") + b"\n" + content
    elif path.name in ("listing.xml", "prune.notice"):
        yield "listings", content
    elif path.suffix == ".login":
        yield "logins", content
    elif path.name in IL2CPP_MAPS:
        yield "il2cpp-maps", SEPARATOR * IL2CPP_MAPS.index(path.name) + content
    elif path.suffix == ".map" and path.with_suffix("").is_file():
        script = path.with_suffix("").read_bytes()
        yield "source-maps", SEPARATOR.join([script, content, SCRIPT_STACK])
    elif path.suffix == ".dex":
        yield "dex", content
    elif path.name in APP_PARTS or path.parent.name == "apps":
        yield "app-ids", content
    elif path.suffix == ".aar":
        yield "aars", entries_of(path)
    elif CLASS_LINE.search(content):
        yield "mappings", content + SEPARATOR + trace_through(content)
    elif path.suffix in (".txt", ".log", ".crash", ".ips") and "CMake" not in path.name:
        yield "crash-text", content


def mentions(key: str, crashes: bytes) -> int:
    """By the bytes that a minidump's GUID leaves in order."""
    digits = key[16:32] or key
    return crashes.count(digits.encode()) + crashes.count(bytes.fromhex(digits))


def kind_of(entry: Path) -> tuple[str, str] | None:
    try:
        manifest = json.loads((entry / "manifest.json").read_bytes())
        return re.sub(r"\d", "", manifest["name"]), manifest["arch"]
    except (OSError, ValueError, KeyError):  # Some tests damage their store.
        return None


def main(left_by_tests: Path, out: Path) -> None:
    (out / "seeds/requests").mkdir(parents=True, exist_ok=True)
    (out / "seeds/requests/usual").write_bytes(REQUEST)
    entries, crashes = {}, set()
    for path in sorted(left_by_tests.rglob("*")):
        if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_DUMP_SIZE:
            continue
        for target, seed in seeds_from(path, path.read_bytes()):
            (out / "seeds" / target).mkdir(parents=True, exist_ok=True)
            (out / "seeds" / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
            if target in ("crash-text", "dumps"):
                crashes.add(seed)
        if path.name == "symbols" and ENTRY.search(path.parent.as_posix()):
            entries.setdefault(path.parent.name, path.parent)
    # A crash without ids makes symship read every manifest, so the store must be small.
    all_crashes = b"".join(crashes)
    most_named: dict[tuple[str, str], Path] = {}
    for key in sorted(entries, key=lambda key: mentions(key, all_crashes), reverse=True):
        if (kind := kind_of(entries[key])) and len(most_named) < MAX_STORED:
            most_named.setdefault(kind, entries[key])
    for entry in most_named.values():
        stored = out / "store" / "buildid" / entry.name
        shutil.copytree(entry, stored, ignore_dangling_symlinks=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
