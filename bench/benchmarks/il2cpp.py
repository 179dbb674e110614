"""Generated il2cpp maps of 300 MB and 300,000 methods: storing them, and one look-up."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from harness import process
from harness.bench import Bench
from harness.process import Command, Failure
from harness.report import Row

LINE_MAP_SIZE = 300_000_000
METHOD_COUNT = 300_000
SYMBOL = "Player_Hit_m" + "A1" * 20


def generate_line_map(output: Path, _work: Path) -> None:
    """Files of 40 classes, each with 200 statements. The first has the library's one method."""
    dice = random.Random(1)
    with output.open("w") as file:
        size = file.write('{\n"/Bee/cpp/Game.cpp" : {\n"Assets/Player.cs" : {\n"2" : 16\n}\n}')
        while size < LINE_MAP_SIZE:
            classes: dict[str, dict[int, int]] = {}
            cpp_line = 0
            for number in range(40):
                lines = classes[f"./Assets/Scripts/Part{size}/Class{number}.cs"] = {}
                cs_line = 10
                for _ in range(200):
                    cpp_line += dice.randint(2, 14)
                    cs_line += dice.randint(1, 4)
                    lines[cpp_line] = cs_line
            text = json.dumps(classes, indent=0, separators=(",", " : "))
            size += file.write(f',\n"/Bee/cpp/Generics__{size}.cpp" : {text}')
        file.write("\n}\n")


def generate_method_map(output: Path, _work: Path) -> None:
    dice = random.Random(2)
    words = ["".join(dice.choices("etaoinshrdlucm", k=6)).title() for _ in range(2000)]
    with output.open("w") as file:
        file.write(f"{SYMBOL}\tSystem.Void Game.Player::Hit()\tGame\n")
        for _ in range(METHOD_COUNT // 10):
            space, type_name = dice.choice(words[:50]), "".join(dice.choices(words, k=2))
            for _ in range(10):
                method = "".join(dice.choices(words, k=2))
                signature = f"System.Void {space}.{type_name}::{method}(System.Int32)"
                name = f"{type_name}_{method}_m{dice.getrandbits(160):040X}"
                file.write(f"{name}\t{signature}\tGame\n")


def run(bench: Bench) -> Iterator[Row]:
    lines = bench.inputs.prepared("LineNumberMappings.json", generate_line_map)
    methods = bench.inputs.prepared("MethodMap.tsv", generate_method_map)
    process.run(["cksum", lines, methods])
    source, library = bench.scratch / "Game.cpp", bench.scratch / "libil2cpp.so"
    source.write_text(f'extern "C" int {SYMBOL}() {{\n//\nreturn 1; }}\n')
    flags = ["-g", "-O2", "-shared", "-nostdlib", "-Wl,--build-id,-Ttext=0x10000"]
    process.run(["g++", *flags, source, "-o", library])

    name, bundle = "il2cpp maps", bench.scratch / "bundle"
    extract = bench.fresh_extract(library, "--il2cpp", lines, "--il2cpp", methods, out=bundle)
    stored = bench.race({"ours": extract}, {})
    yield Row(name, "size", "bytes", lines.stat().st_size + methods.stat().st_size)
    yield Row(name, "store: time", "s", stored.seconds("ours"))
    yield Row(name, "store: peak memory", "bytes", stored.peak_bytes("ours"))
    (table,) = bundle.glob("buildid/*/il2cpp")
    yield Row(name, "stored size", "bytes", table.stat().st_size)

    lookup = Command(bench.ours("lookup", table.parent.name, "0x10000", "--store", bundle))
    if b"Game.Player.Hit() at Assets/Player.cs:16" not in process.run(lookup.words):
        raise Failure("the address was not translated")
    yield Row(name, "one look-up: time", "s", bench.race({"ours": lookup}, {}).seconds("ours"))
