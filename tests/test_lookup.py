"""The lookup command: its arguments, input, output and failures."""

import json
import random
import shutil
import subprocess

import pytest

from support.cli import SYMSHIP, extract, manifest_of, symship
from support.frames import SOURCES, extent, line_of, lookup, shapes
from support.libraries import build_id, objcopy
from support.toolchain import build_once, link


class Stored:
    def __init__(self, folder):
        self.binary = folder / "libx.so"
        self.bundle = folder / "bundle"
        self.id = build_id(self.binary)
        self.entry = self.bundle / "buildid" / self.id
        answers = lookup(self.entry, extent(self.binary, "_ZN6shapes13in_other_unitEi"))
        self.address = next(each["address"] for each in answers if len(each["frames"]) == 2)

    def lookup(self, *words, **options):
        return symship("lookup", self.id, *words, "--store", self.bundle, **options)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    def build(folder):
        extract(shapes(folder / "libx.so"), out=folder / "bundle")

    return Stored(build_once(tmp_path_factory, "lookup", build))


def test_text_and_json(stored):
    inner, outer = line_of("shapes.h", "12345"), line_of("second.cc", "in other unit")
    assert stored.lookup(stored.address, "1").stdout.splitlines() == [
        f"{stored.address}  shapes::checked(int) at {SOURCES}/shapes.h:{inner} (inlined)",
        f"{' ' * len(stored.address)}  shapes::in_other_unit(int) at {SOURCES}/second.cc:{outer}",
        "0x1  ??",
    ]
    lines = stored.lookup(stored.address, "1", "--json", "--no-demangle").stdout.splitlines()
    assert list(map(json.loads, lines)) == [
        {
            "address": stored.address,
            "frames": [
                {"function": "_ZN6shapes7checkedEi", "file": f"{SOURCES}/shapes.h", "line": inner},
                {
                    "function": "_ZN6shapes13in_other_unitEi",
                    "file": f"{SOURCES}/second.cc",
                    "line": outer,
                },
            ],
        },
        {"address": "0x1", "frames": []},
    ]


def test_every_way_to_name_the_module(stored, tmp_path):
    expected = stored.lookup(stored.address).stdout
    stripped = objcopy(stored.binary, tmp_path / "другое имя.so", "--strip-all")
    (tmp_path / "empty").mkdir()
    for module, stores in [
        (stored.id.upper(), [stored.bundle]),
        (stripped, [tmp_path / "empty", stored.bundle]),
        (stored.binary, []),
    ]:
        flags = [word for store in stores for word in ("--store", store)]
        result = symship("lookup", module, stored.address, *flags)
        assert (result.stdout, result.stderr) == (expected, "")


@pytest.mark.parametrize("kind", ["sha1", "md5", "fast"])
def test_the_debug_id_and_breakpad_id_name_the_module_too(kind, tmp_path):
    entry = extract(shapes(tmp_path / "libx.so", f"-Wl,--build-id={kind}"), out=tmp_path / "store")
    words = [
        hex(extent(tmp_path / "libx.so", "_ZN6shapes13in_other_unitEi")[0]),
        "--store",
        "store",
    ]
    expected = symship("lookup", entry.name, *words, cwd=tmp_path).stdout
    assert "in_other_unit" in expected
    debug_id = manifest_of(entry)["debug_id"]
    assert debug_id in symship("info", tmp_path / "libx.so").stdout
    for id in (debug_id, manifest_of(entry)["breakpad_id"]):
        assert symship("lookup", id, *words, cwd=tmp_path).stdout == expected
    result = symship("lookup", "0" * 8 + debug_id[8:], *words, cwd=tmp_path, status=1)
    assert "debug id" in result.stderr


def test_addresses_as_people_save_them(stored):
    bare = stored.address[2:]
    text = f"\ufeff{stored.address}\r\n\r\n  {bare.upper()}\t0X{bare:0>16}"
    assert stored.lookup(input=text).stdout == stored.lookup(*[stored.address] * 3).stdout


def test_addresses_after_bare_returns_or_in_utf16(stored):
    assert "line 2: " in stored.lookup(input="1\rmain\r", status=1).stderr
    plain, utf16 = (
        stored.lookup(input="1\r\n2\r\n".encode(encoding), text=False, errors=None).stdout
        for encoding in ("utf-8", "utf-16")
    )
    assert utf16 == plain != b""


def test_a_bad_address_is_named_and_the_rest_are_answered(stored):
    result = stored.lookup(input=f"1\nmain+4\n{'f' * 17}\n2\n", status=1)
    assert result.stdout == "0x1  ??\n0x2  ??\n"
    assert 'line 2: "main+4"' in result.stderr and "line 3" in result.stderr
    assert "0xg" in stored.lookup("0xg", status=2).stderr
    assert "no addresses" in stored.lookup(status=1).stderr


def test_another_program_can_ask_one_address_at_a_time(stored):
    command = ["timeout", "60", SYMSHIP, "lookup", stored.id, "--store", stored.bundle, "--json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, **pipes) as process:
        for address in (stored.address, "0x1"):
            process.stdin.write(f"{address}\n")
            assert json.loads(process.stdout.readline())["address"] == address


def test_rust_names_and_odd_paths(tmp_path):
    source = tmp_path / 'a "папка"\\' / "names.c"
    source.parent.mkdir()
    names = {
        "_ZN4game6engine4tick17h0123456789abcdefE": "game::engine::tick",
        "_RNvNtCs1234_4game6engine4draw": "game::engine::draw",
        "_Znonsense": "_Znonsense",
    }
    source.write_text("".join(f"int {name}(void) {{ return 1; }}\n" for name in names))
    binary = link(tmp_path / "libx.so", source)
    entry = extract(binary, out=tmp_path / "bundle")
    answers = lookup(entry, [extent(binary, name).start for name in names])
    assert [answer["frames"] for answer in answers] == [
        [{"function": name, "file": str(source), "line": line}]
        for line, name in enumerate(names.values(), 1)
    ]


def test_what_is_missing_is_named(stored, tmp_path):
    def error(*words, status=1):
        return symship("lookup", *words, status=status).stderr

    assert f"abcd is not in {stored.bundle}" in error("abcd", "0", "--store", stored.bundle)
    assert "libnone.so: no such file" in error("libnone.so", "0", "--store", stored.bundle)
    assert "nowhere" in error(stored.id, "0", "--store", tmp_path / "nowhere")
    assert "needs --store" in error(stored.id, "0", status=2)
    extract(stored.binary, "--only", "executable", out=tmp_path)
    assert 'but not its "symbols" file' in error(stored.id, "0", "--store", tmp_path)


def test_another_build_with_the_same_id_is_refused(stored, tmp_path):
    other = shapes(tmp_path / "libx.so", "-O0", f"-Wl,--build-id=0x{stored.id}")
    result = symship("lookup", other, stored.address, "--store", stored.bundle, status=1)
    assert result.stdout == "" and "different" in result.stderr


def test_a_damaged_or_newer_table_gives_an_error_and_no_frame(stored, tmp_path):
    shutil.copytree(stored.bundle, tmp_path, dirs_exist_ok=True)
    table = tmp_path / "buildid" / stored.id / "symbols"
    content = table.read_bytes()
    assert len(content) == manifest_of(table.parent)["files"]["symbols"]["size"]
    for offset, cause in [(8, "newer"), (len(content) - 20, "damaged")]:
        table.write_bytes(content[:offset] + bytes([content[offset] ^ 2]) + content[offset + 1 :])
        result = symship("lookup", stored.id, stored.address, "--store", tmp_path, status=1)
        assert result.stdout == "" and str(table) in result.stderr and cause in result.stderr


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_many_addresses_are_answered_in_the_order_given(stored, form):
    addresses = [f"{address:x}" for address in extent(stored.binary, "second_entry")][::7][:8]
    addresses += ["0", "10000", "20000", "f" * 16]
    alone = {address: stored.lookup(address, *form).stdout for address in addresses}
    asked = random.Random(1).choices(addresses, k=5000)
    together = stored.lookup(*form, "--jobs", "3", input="\n".join(asked)).stdout
    assert together == "".join(alone[address] for address in asked)
