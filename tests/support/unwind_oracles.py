"""Reads unwind data with LLVM's and GNU's decoders, into the notation of `lookup --unwind`.

Each reader gives rows of (start, end, rule), where a rule maps "cfa", "return" and the names of
registers to locations.
"""

import bisect
import json
import re
from functools import cache

from support.cli import manifest_of, run, symship
from support.toolchain import llvm

RISCV = ["zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"] + [f"a{n}" for n in range(8)]
RISCV += [f"s{n}" for n in range(2, 12)] + [f"t{n}" for n in range(3, 7)]
ARM_ALIASES = {"r13": "sp", "r14": "lr", "r15": "pc"}


def rules_at(entry, addresses):
    """What symship says at each address: its JSON object, or None."""
    addresses = list(addresses)
    lines = symship(
        *["lookup", entry.name, "--store", entry.parents[1], "--unwind", "--json"],
        input="".join(f"{address:#x}\n" for address in addresses),
    ).stdout.splitlines()
    assert len(lines) == len(addresses)
    return [json.loads(line).get("unwind") for line in lines]


def flat(rule):
    if rule is None:
        return None
    signed = {"signed": True} if rule.get("signed") else {}
    return {"cfa": rule["cfa"], "return": rule["return"]} | rule["registers"] | signed


def symbols_of(binary, *flags):
    """Each defined symbol's address and size."""
    lines = run(llvm("llvm-nm"), "--defined-only", "--format=posix", *flags, binary).stdout
    words = (line.split() for line in lines.splitlines())
    return {name: (int(address, 16), int(size, 16)) for name, _, address, size in words}


def sections_of(binary):
    """Each section's address, file offset, size and flags."""
    pattern = r"\] (\S+) +\S+ +(\w{8,}) (\w+) (\w+) \w\w +([A-Z]*)"
    found = re.findall(pattern, run("readelf", "-SW", binary).stdout)
    return {name: (*(int(n, 16) for n in numbers), flags) for name, *numbers, flags in found}


def code_of(binary):
    sections = sections_of(binary).values()
    return [range(start, start + size) for start, _, size, flags in sections if "X" in flags]


def live_records(binary, text, pattern):
    """The FDEs in a dump that are not dead, as (match, lines)."""
    code = code_of(binary)
    for block in re.split(r"\n(?=[0-9a-f]{8,} [0-9a-f]{8,} [0-9a-f]{8,} (?:CIE|FDE))", text):
        match = re.match(pattern, block)
        if match and any(int(match["start"], 16) in each for each in code):
            yield match, block.splitlines()[1:]


def to_rows(steps, end):
    ends = [address for address, _ in steps[1:]] + [end]
    rows = ((start, min(stop, end), rule) for (start, rule), stop in zip(steps, ends, strict=True))
    return [row for row in rows if row[0] < row[1]]


def return_register(arch, number):
    if arch == "riscv64":
        return RISCV[number]
    return {"x86": "eip", "x86_64": "rip", "arm": "lr", "arm64": f"x{number}"}[arch]


def llvm_register(arch, name):
    name = name.lower()
    if arch == "arm" and name.startswith("reg"):
        return gnu_register(arch, "r" + name[3:])
    number = re.fullmatch(r"([a-z])(\d+)(_[a-z])?", name)
    if arch == "arm64":
        return {"w": "x", "b": "v"}[number[1]] + number[2] if number else name.lstrip("w")
    if arch == "riscv64":
        return RISCV[int(number[2])] if number[1] == "x" else "f" + number[2]
    return name


def llvm_location(arch, text):
    if text.startswith("["):
        return f"[{llvm_location(arch, text[1:-1])}]"
    if text.startswith("DW_OP"):
        text = re.sub(r"DW_OP_breg\w+ (\w+)", lambda m: llvm_register(arch, m[1]), text)
        text = re.sub(r" (0x\w+|\+\d+)", lambda m: f" {int(m[1], 0)}", text)
        return f"({text.replace('DW_OP_', '')})"
    name, offset = re.fullmatch(r"(\w+)(.*)", text).groups()
    name = name.lower() if name in ("CFA", "same", "undefined") else llvm_register(arch, name)
    return name + ("" if offset == "+0" else offset)


@cache
def llvm_rule(arch, returns, text):
    rule = {}
    for part in re.split(r"[:,] (?=\w+=)", text):
        name, location = part.split("=")
        if name == "reg34":
            rule |= {"signed": True} if location == "1" else {}
        else:
            rule["cfa" if name == "CFA" else llvm_register(arch, name)] = llvm_location(
                arch, location
            )
    saved = rule.pop(returns, "same")
    return rule | {"return": returns if saved == "same" else saved}


def llvm_rows(binary, arch):
    text = run(llvm("llvm-dwarfdump"), "--debug-frame", binary).stdout
    rows = []
    for section in re.split(r"\n\.\w+ contents:", text):
        columns = dict(re.findall(r"(?ms)^(\w+) \w+ \w+ CIE$.*?column: (\d+)", section))
        pattern = r".* FDE cie=(?P<cie>\w+) pc=(?P<start>\w+)\.\.\.(?P<end>\w+)"
        for match, lines in live_records(binary, section, pattern):
            returns = return_register(arch, int(columns[match["cie"]]))
            found = (re.match(r"  0x(\w+): (.*)", line) for line in lines)
            steps = [
                (int(step[1], 16), llvm_rule(arch, returns, step[2])) for step in found if step
            ]
            rows += to_rows(steps, int(match["end"], 16))
    return rows


def gnu_register(arch, name):
    if arch == "riscv64" and (saved := re.fullmatch(r"fs(\d+)", name)):
        return f"f{int(saved[1]) + (8 if int(saved[1]) < 2 else 16)}"
    if arch == "arm" and re.fullmatch(r"r\d+", name) and (number := int(name[1:])) >= 64:
        return f"d{number - 256}" if number >= 256 else f"s{number - 64}"
    return ARM_ALIASES.get(name, name) if arch == "arm" else name


@cache
def gnu_rule(arch, header, line):
    cfa, *cells = re.sub(r"r\d+ \((\w+)\)", r"\1", line).split()
    name, offset = re.fullmatch(r"(\w+)(.*)", cfa).groups()
    rule = {"cfa": "(...)" if cfa == "exp" else gnu_register(arch, name) + offset}
    for column, cell in zip(header.split()[2:], cells, strict=True):
        if cell == "u":
            continue
        location = {"s": "same", "exp": "[(...)]", "vexp": "(...)"}.get(cell)
        if re.fullmatch(r"[cv][+-]\d+", cell):
            location = f"[cfa{cell[1:]}]" if cell[0] == "c" else f"cfa{cell[1:]}"
        rule[gnu_register(arch, column)] = location or gnu_register(arch, cell)
    rule["return"] = rule.pop("ra", "same")
    return {name: re.sub(r"\+0\b", "", location) for name, location in rule.items()}


def as_readelf_sees(rule):
    """It spells out no expression, signing or link register, and "u" also means unmentioned."""
    return {
        name: re.sub(r"\(.*\)", "(...)", location)
        for name, location in rule.items()
        if name != "signed"
        and location != "undefined"
        and (name != "return" or location.startswith(("[", "(", "cfa")))
    }


def gnu_rows(binary, arch):
    text = run("readelf", "-wN", "--debug-dump=frames-interp", binary).stdout
    rows = []
    for section in text.split("Contents of the "):
        cies = re.findall(r"(?m)^(\w+) \w+ \w+ CIE.*\n( +LOC.*)\n(.*)", section)
        cies = {offset: lines for offset, *lines in cies}
        pattern = r".* FDE cie=(?P<cie>\w+) pc=(?P<start>\w+)\.\.(?P<end>\w+)"
        for match, lines in live_records(binary, section, pattern):
            lines = [line for line in lines if line and "ZERO terminator" not in line]
            # An FDE without instructions has only its CIE's row.
            header, *lines = lines or cies[match["cie"]]
            steps = []
            for line in lines:
                address, cells = line.split(maxsplit=1)
                rule = gnu_rule(arch, header, cells)
                steps.append((max(int(address, 16), int(match["start"], 16)), rule))
            rows += to_rows(steps, int(match["end"], 16))
    return rows


def arm_rule(instructions):
    """Follows readelf's wording of ARM unwinding instructions. None if they refuse."""
    base, offset, slots = "sp", 0, {}
    for opcode, text in instructions:
        if text == "finish":
            break
        if text == "Refuse to unwind":
            return None
        if move := re.fullmatch(r"vsp = vsp (.) (\d+)", text):
            offset += int(move[1] + move[2])
        elif move := re.fullmatch(r"vsp = (r\d+)", text):
            base, offset = move[1], 0
        else:
            for item in re.fullmatch(r"pop \{(.*)\}", text)[1].split(", "):
                bank, first, last = re.fullmatch(r"(\D+)(\d+)(?:-\D+(\d+))?", item).groups()
                for number in range(int(first), int(last or first) + 1):
                    prefix, skip = {"wR": ("reg", 112), "wCGR": ("reg", 104)}.get(bank, (bank, 0))
                    slots[gnu_register("arm", f"{prefix.lower()}{number + skip}")] = offset
                    offset += 8 if bank in ("D", "wR") else 4
            offset += 4 if opcode == 0xB3 or 0xB8 <= opcode <= 0xBF else 0
    rule = {name: f"[cfa{slot - offset:+}]" for name, slot in slots.items()}
    returns = rule.pop("pc", None) or rule.pop("lr", "lr")
    return rule | {"cfa": f"{base}{offset:+}".removesuffix("+0"), "return": returns}


def arm_index_rows(binary):
    """The rule is None in a gap, and missing where readelf does not know the personality or the
    rule needs an expression."""
    text = run("readelf", "-wN", "--unwind", binary).stdout
    entries = re.findall(r"(?m)^0x(\w+).*: (.*)\n((?:  .*\n)*)", text)
    steps = []
    for address, data, body in entries:
        found = re.findall(r"(?m)^  (0x\w\w)(?: 0x\w\w)* +(.*)", body)
        rule = "unknown"
        if "cantunwind" in data:
            rule = None
        elif found and not re.search(r"r13|auth|(?s:pop.*vsp = r)", body):
            rule = arm_rule((int(opcode, 16), words) for opcode, words in found)
        steps.append((int(address, 16), rule))
    code = code_of(binary)
    last = next((each.stop for each in code if steps[-1][0] in each), steps[-1][0])
    rows = [row for row in to_rows(steps, last) if row[2] != "unknown"]
    parts = ((row, each) for row in rows for each in code)
    clipped = ((max(a, each.start), min(b, each.stop), rule) for (a, b, rule), each in parts)
    return [row for row in clipped if row[0] < row[1]]


def assert_rows(entry, rows, view=lambda rule: rule, from_arm_index=False):
    """Asks for both ends of every row. DWARF's rows are complete, so the bytes just outside them
    must be gaps, or be filled from .ARM.exidx."""
    assert rows
    rows = sorted(rows, key=lambda row: row[0])
    starts = [start for start, _, _ in rows]
    addresses = {address for start, end, _ in rows for address in (start, end - 1)}
    if not from_arm_index:
        addresses |= {address for start, end, _ in rows for address in (start - 1, end)}
    addresses = sorted(addresses)
    for address, actual in zip(addresses, rules_at(entry, addresses), strict=True):
        start, end, expected = rows[bisect.bisect(starts, address) - 1]
        expected = expected if start <= address < end else None
        if actual and actual.get("body_only") and expected is None and not from_arm_index:
            continue
        assert (actual and view(flat(actual))) == (expected and view(expected)), hex(address)


def assert_matches_decoders(entry, binary):
    """Compares every row of .eh_frame and .debug_frame with both decoders. Returns LLVM's."""
    manifest = manifest_of(entry)
    arch = manifest["arch"]
    assert not manifest["files"]["unwind"].get("skipped")
    rows = llvm_rows(binary, arch)
    assert_rows(entry, rows)
    assert_rows(entry, gnu_rows(binary, arch), as_readelf_sees)
    return rows
