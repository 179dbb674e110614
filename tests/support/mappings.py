"""Mappings, traces and apps for the tests of mappings."""

import json
import struct
import zipfile

from support.cli import symship, symship_json

AAB_MAPPING = "BUNDLE-METADATA/com.android.tools.build.obfuscation/proguard.map"
SENTRY_KEY = "io.sentry.proguard-uuid"


def metadata(name, **values):
    return "# " + json.dumps({"id": f"com.android.tools.r8.{name}", **values})


def r8_mapping(map_id, map_hash=None, original="com.example.Main", line=10):
    """What R8 writes for one class `a` with one method `b`, whose line 1 is `line`."""
    header = ["# compiler: R8", "# compiler_version: 8.5.35", metadata("mapping", version="2.2")]
    header.append(f"# pg_map_id: {map_id}")
    if map_hash:
        header.append(f"# pg_map_hash: SHA-256 {map_hash}")
    body = [f"{original} -> a:", f"    1:1:void run():{line}:{line} -> b"]
    return "\n".join(header + body) + "\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def store_mapping(path, text, *arguments, out):
    """Returns what `extract --json` says of the mapping."""
    result = symship_json("extract", "--mapping", write(path, text), *arguments, "--out", out)
    (mapping,) = result["mappings"]
    return mapping


def symbolicate(trace, *arguments, **options):
    return symship("symbolicate", *arguments, input=trace, **options)


def zip_of(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def dex(map_id):
    """The strings by which R8 marks its output, after that of a library that was shrunk before."""
    marker = '~~R8{{"backend":"{}","compilation-mode":"release","pg-map-id":"{}"}}\0'
    return "dex\n035\0" + marker.format("cf", "1111111") + marker.format("dex", map_id)


def proto_manifest(uuid):
    """An AAB's AndroidManifest.xml, by aapt2's Resources.proto."""

    def field(number, content):
        content = content.encode() if isinstance(content, str) else content
        low, high = len(content) & 0x7F, len(content) >> 7
        return (
            struct.pack("B", number << 3 | 2)
            + bytes([low | 0x80, high] if high else [low])
            + content
        )

    def node(name, attributes, *children):
        parts = [field(3, name)]
        for key, value in attributes.items():
            parts.append(field(4, field(2, key) + field(3, value) + b"\x28\x83\x80\x84\x08"))
        return field(1, b"".join(parts + [field(5, child) for child in children]))

    other = node("meta-data", {"name": "io.sentry.dsn", "value": "none"})
    sentry = node("meta-data", {"name": SENTRY_KEY, "value": uuid})
    return node("manifest", {"package": "com.example"}, node("application", {}, other, sentry))
