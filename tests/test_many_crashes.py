"""Several crashes in one run: their order, fingerprints and groups."""

import json
import os
import pty
import random
import re
import shutil
import struct
import subprocess

import pytest

from support import apple_reports, dumps
from support.cli import FIXTURES, SYMSHIP, run, symship, symship_json
from support.crashes import AndroidLibrary, places_of, symbolicate
from support.libraries import write_zip
from support.mappings import r8_mapping, write
from support.react_native import HERMES
from support.toolchain import build_once, link

FAULTS = FIXTURES / "crashes" / "faults.cc"
SYSTEM_FRAME = "      #00 pc 0005b0d4  /apex/com.android.runtime/lib64/bionic/libc.so (abort+164)\n"


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    flags = {"arm64": [], "arm": [], "x86_64": ["-DOTHER_BUILD"]}
    return [
        AndroidLibrary.build(tmp_path_factory.mktemp(arch), arch, *flags[arch]) for arch in flags
    ]


def stores_of(builds):
    return [word for build in builds for word in ("--store", build.store)]


def json_lines(*arguments, **options):
    result = symship("symbolicate", *arguments, "--json", **options)
    return [json.loads(line) for line in result.stdout.splitlines()]


def fingerprint(text, *arguments):
    return symbolicate(text, *arguments, status=None)["fingerprint"]


def java_trace(heading, *methods):
    return f"{heading}\n" + "".join(f"\tat {method}(A.java:7)\n" for method in methods)


def test_a_folder_is_read_in_order_and_a_bad_file_stops_nothing(builds, tmp_path):
    names = [f"{number // 10}/{number:02}.txt" for number in range(40)]
    for number, name in enumerate(names):
        write(tmp_path / name, builds[number % 3].tombstone() * (1 + 30 * (number % 7 == 0)))
    write(tmp_path / names[5], "")
    write(tmp_path / names[6], "MDMP\x93\xa7".encode("latin-1"))
    write(tmp_path / ".DS_Store", b"\0\0\0\1Bud1")
    write(tmp_path / f"{names[0]}.pb", b"the same crash again")
    (tmp_path / "0" / "loop").symlink_to(tmp_path)

    reports = json_lines(tmp_path, tmp_path / "absent", *stores_of(builds), status=1)
    assert [report["input"].removeprefix(f"{tmp_path}/") for report in reports] == [
        *names,
        "absent",
    ]
    assert [number for number, report in enumerate(reports) if report["errors"]] == [5, 6, 40]
    for number in (0, 1, 2, 7):
        alone = symship_json("symbolicate", tmp_path / names[number], *stores_of(builds))
        assert reports[number] == alone | {"input": reports[number]["input"]}
    assert reports[1]["threads"][0]["frames"] == builds[1].oracle()

    words = ["symbolicate", tmp_path, *stores_of(builds)]
    text = symship(*words, "--jobs", "4", status=1)
    assert text.stdout == symship(*words, "--jobs", "1", status=1).stdout
    assert re.findall(r"^==> .*/(\d/.*) <==$", text.stdout, re.M) == names
    assert text.stdout.count(f"Fingerprint: {reports[0]['fingerprint']}\n") == 38
    assert text.stderr.count("error: ") == 2


def test_an_empty_folder_is_an_error(tmp_path):
    assert "no files in it" in symship("symbolicate", tmp_path, status=1).stderr


def test_a_warning_about_many_crashes_is_printed_once_and_listed_for_each(builds, tmp_path):
    files = [write(tmp_path / name, builds[0].tombstone(ids=False)) for name in "abc"]
    result = symship("symbolicate", *files, "--store", builds[0].store, "--json")
    assert result.stderr.count("matched by name") == 1
    assert result.stdout.count('"code":"matched-by-name"') == 3


def test_groups_count_each_crash_of_a_log_and_put_the_largest_first(builds, tmp_path):
    shorter = re.sub(r".*#00.*\n", "", builds[0].tombstone()).replace("#01", "#00")
    write(tmp_path / "a", shorter.replace("#02", "#01"))
    write(tmp_path / "b", builds[0].tombstone() + builds[1].tombstone())
    write(tmp_path / "c", builds[2].tombstone())
    words = ["symbolicate", tmp_path, "--group", *stores_of(builds)]

    common, rare = symship_json(*words)["groups"]
    assert (common["count"], common["inputs"]) == (3, [f"{tmp_path}/b", f"{tmp_path}/c"])
    assert (rare["count"], rare["inputs"]) == (1, [f"{tmp_path}/a"])
    assert common["fingerprint"] == fingerprint(builds[1].tombstone(), *stores_of(builds))
    assert common["example"]["frames"] == [f | {"in_app": True} for f in builds[0].oracle()]

    first, second = symship(*words).stdout.split("\n\n")
    assert first.startswith(
        f"3 crashes with fingerprint {common['fingerprint']}, such as {tmp_path}/b\n"
        "  SIGSEGV\n    game::health_of(int const*) at "
    )
    assert second.startswith("1 crash with")


def test_real_crashes_keep_their_fingerprints_across_compilers_abis_and_moved_lines(
    tmp_path_factory,
):
    forms = {
        "a": ("x86_64", "gcc", []),
        "b": ("x86_64", "clang", ["-DMOVED", "-O0"]),
        "c": ("thumb", "gcc", ["-DMOVED", "-funwind-tables", "-Wl,-z,separate-code"]),
    }

    def build(folder):
        for name, (target, cc, flags) in forms.items():
            program = link(folder / name, FAULTS, *flags, cc=cc, target=target, shared=False)
            symship("extract", program, "--out", folder / "store")
            (folder / "cores").mkdir(exist_ok=True)
            for fault in ("load", "save", "sort"):
                core = folder / "cores" / f"{fault}-{name}"
                dumps.crash(dumps.Build(target).arch, core, program, fault)

    folder = build_once(tmp_path_factory, "faults", build)
    words = ["symbolicate", folder / "cores", "--store", folder / "store", "--group"]
    groups = [group["inputs"] for group in symship_json(*words)["groups"]]
    assert sorted([name.rsplit("/")[-1] for name in inputs] for inputs in groups) == [
        [f"{fault}-{name}" for name in forms] for fault in ("load", "save", "sort")
    ]


def test_the_systems_frames_above_the_apps_do_not_count(builds):
    plain = builds[0].tombstone()
    shifted = re.sub(r"#0(\d)", lambda number: f"#0{int(number[1]) + 1}", plain)
    aborted = shifted.replace("backtrace:\n", "backtrace:\n" + SYSTEM_FRAME)
    assert fingerprint(aborted, *stores_of(builds)) == fingerprint(plain, *stores_of(builds))


def test_crashes_without_symbols_are_told_apart_by_their_addresses():
    crash = SYSTEM_FRAME + "      #01 pc {}  /data/app/a/lib/arm64/libgame.so (BuildId: 5d3c1f0e)\n"
    on_another_device = crash.replace("0005b0d4", "0005c000").replace("+164", "+180")
    first = fingerprint(crash.format("00001000"))
    assert first == fingerprint(on_another_device.format("00001000"))
    assert first != fingerprint(crash.format("00002000"))
    wild = [crash.format("00001000") + f"#02 pc {at}  <anonymous:{at}>\n" for at in ("70", "80")]
    assert fingerprint(wild[0]) == fingerprint(wild[1])


def test_java_crashes_go_by_their_original_names_and_their_root_cause(tmp_path):
    wrapper = java_trace(
        "java.lang.RuntimeException: x", "shop.Main.start", "android.os.Looper.loop"
    )
    suppressed = java_trace("\tSuppressed: java.io.IOException", "shop.File.close")
    cause = java_trace("java.lang.Error: y", "java.util.ArrayList.get", "com.example.Main.run")
    other = cause.replace("run", "stop")
    obfuscated = cause.replace("com.example.Main.run(A.java:7)", "a.b(SourceFile:1)")
    mapping = write(tmp_path / "mapping.txt", r8_mapping("abc1234"))

    expected = fingerprint(cause)
    assert fingerprint(obfuscated, "--mapping", mapping) == expected
    assert fingerprint(wrapper + "Caused by: " + cause + suppressed) == expected
    assert fingerprint(wrapper + "Caused by: " + other) != expected
    system_cause = java_trace("Caused by: java.io.IOException", "libcore.io.IoBridge.open")
    assert fingerprint(wrapper + system_cause) == fingerprint(wrapper)

    log = 2 * (wrapper + suppressed + "Caused by: " + cause) + other
    groups = symbolicate(log, "--group", status=1)["groups"]
    assert [group["count"] for group in groups] == [2, 1]


def test_a_stack_overflow_has_one_fingerprint_wherever_it_ends():
    cycle = ["shop.Parser.list", "shop.Parser.item", "shop.Parser.value", "shop.Parser.group"] * 70
    stacks = [cycle, cycle[1:], cycle[3:], ["shop.Lexer.next", *cycle[2:]]]
    found = {fingerprint(java_trace("java.lang.StackOverflowError", *each)) for each in stacks}
    assert len(found) == 1
    shallow = ["shop.Lexer.next", *cycle[:20]]
    assert fingerprint(java_trace("java.lang.Error", *shallow)) not in found


def test_an_apple_exception_goes_by_where_it_was_thrown(tmp_path):
    app = apple_reports.App(tmp_path, "arm64")
    aborting = app.lines(stack=app.stack[-1:])
    thrown = [f"Last Exception Backtrace:\n{app.lines(stack=app.stack[top:])}\n" for top in (1, 2)]
    reports = [app.crash(aborting, before_threads=each) for each in thrown]
    files = [write(tmp_path / "crashes" / str(number), text) for number, text in enumerate(reports)]
    groups = symship_json("symbolicate", *files, "--store", app.store, "--group")["groups"]
    assert [group["count"] for group in groups] == [1, 1]
    in_one_log = symbolicate("\n".join(reports), "--store", app.store, "--group")["groups"]
    assert [each["fingerprint"] for each in in_one_log] == [each["fingerprint"] for each in groups]


def test_each_hang_in_an_archive_counts(tmp_path):
    hang = java_trace('"main" prio=5 tid=1 Blocked', "shop.Main.load")
    hang += java_trace('\n"worker" prio=5 tid=2 Waiting', "shop.Worker.run")
    write_zip(tmp_path / "hangs.zip", {"a": hang.encode(), "b": hang.encode()})
    (group,) = symbolicate("", tmp_path / "hangs.zip", "--group", status=1)["groups"]
    assert (group["count"], group["example"]["name"]) == (2, "main")


def test_dart_crashes_keep_their_fingerprints_across_platforms_and_builds(flutter, tmp_path):
    symship("extract", flutter.later, "--out", tmp_path / "store")
    forms = [("async", form) for form in ("android", "ios", "assembly", "later")]
    traces = "".join(flutter.trace(*each) for each in [*forms, ("sync", "android")])
    # As a debug build prints it.
    traces += (
        "#0      List.first (dart:core-patch/growable_array.dart:344:5)\n"
        "#1      Cart.check (package:shop/main.dart:21:25)\n"
        "#2      Cart.total (file:///C:/My%20Shop/lib/main.dart:26)\n"
        "<asynchronous suspension>\n"
        "#3      _rootRun.<anonymous closure> (dart:async/zone.dart)\n"
        "#4      pay (package:shop/main.dart:39:15)\n"
    )
    stores = ["--store", flutter.store, "--store", tmp_path / "store"]
    groups = symbolicate(traces, *stores, "--group")["groups"]
    assert [group["count"] for group in groups] == [5, 1]


def test_javascript_crashes_keep_their_fingerprints_across_builds(
    script_app, next_script_app, tmp_path
):
    found = []
    for release, app in enumerate([script_app, next_script_app]):
        symship("extract", *app.hermes.files, "--release", str(release), "--out", tmp_path)
        stacks = app.hermes.stacks(HERMES / "hermes", "-b")
        found.append(
            [fingerprint(each, "-s", tmp_path, "--release", str(release)) for each in stacks]
        )
    direct, recursive, in_a_promise = found[0]
    assert found[0] == found[1] and direct == in_a_promise != recursive


@pytest.mark.unix_only("Wine's console redraws a terminal in its own way")
def test_long_names_and_paths_are_shortened_on_a_terminal_only(tmp_path):
    types = ", ".join(["Wide<unsigned long long>"] * 5)
    source = write(
        tmp_path / ("deep/" * 14) / "long.cc",
        "template <class> struct Wide {};\n"
        "template <class...> struct Table { static int at(int* p) { return *p; } };\n"
        f"template struct Table<{types}>;\n",
    )
    library = link(tmp_path / "liblong.so", source, "-nostdlib")
    symbols = run("nm", library).stdout
    crash = write(
        tmp_path / "crash", f"#00 pc {re.search(r'(.*) W _ZN5Table', symbols)[1]} liblong.so\n"
    )
    words = ["symbolicate", crash, "--module", library]
    assert f">>::at(int*) at {source}:2" in symship(*words).stdout

    terminal, its_side = pty.openpty()
    subprocess.run(
        [SYMSHIP, *words], stdout=its_side, env=os.environ | {"NO_COLOR": "1"}, check=True
    )
    assert f"Table<...>::at(int*) at .../{'deep/' * 9}long.cc:2" in os.read(terminal, 4096).decode()
    os.close(terminal)
    os.close(its_side)


@pytest.mark.parametrize("version", [9, 14])
def test_a_long_log_gives_each_crash_its_own_frames(builds, tmp_path, version):
    """Frames are looked up ahead by their pcs, which before Android 11 are not their addresses."""
    crashes = [
        build.tombstone(
            version, shift=build.code_address - build.code_offset if version < 11 else 0
        )
        for build in builds
    ]
    order = random.Random(1).choices(range(len(builds)), k=600)
    log = write(tmp_path / "log", "".join(crashes[i] for i in order))
    oracles = [places_of(build.oracle()) for build in builds]
    for jobs in ("1", "4"):
        report = symship_json("symbolicate", log, *stores_of(builds), "--jobs", jobs)
        found = [places_of(thread["frames"]) for thread in report["threads"]]
        assert found == [oracles[i] for i in order]


@pytest.mark.parametrize("section", [b"CODE", b"FUNC", b"FILE"])
def test_a_damaged_table_in_a_long_log_costs_only_its_own_frames(builds, tmp_path, section):
    damaged, whole = builds[:2]
    store = shutil.copytree(damaged.store, tmp_path / "store")
    (table,) = store.glob("buildid/*/symbols")
    content = table.read_bytes()
    end = sum(struct.unpack_from("<QQ", content, content.index(section) + len(section)))
    table.write_bytes(content[: end - 12] + bytes(12) + content[end:])
    log = write(tmp_path / "log", (damaged.tombstone() + whole.tombstone()) * 300)
    words = ["symbolicate", log, "--store", store, "--store", whole.store, "--json", "--jobs"]
    alone, ahead = (symship(*words, jobs, status=1).stdout for jobs in ("1", "4"))
    assert ahead == alone
    report = json.loads(ahead)
    assert [each["code"] for each in report["diagnostics"]] == ["damaged-file"]
    threads = [thread["frames"] for thread in report["threads"]]
    assert not any("file" in frame for frames in threads[::2] for frame in frames)
    assert [places_of(frames) for frames in threads[1::2]] == [places_of(whole.oracle())] * 300


def test_a_warning_stands_next_to_its_crash_when_both_streams_share_a_file(builds, tmp_path):
    build = builds[0]
    log = write(tmp_path / "log", build.tombstone() * 3 + build.tombstone(ids=False, symbols=True))
    words = [SYMSHIP, "symbolicate", log, "--store", build.store]
    text = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True
    ).stdout
    assert text[: text.index(b"warning: libgame.so: matched by name")].count(b"backtrace:") == 4
