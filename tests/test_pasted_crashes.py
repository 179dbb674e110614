"""Stacks that were wrapped, joined or escaped on their way read as the clean ones do."""

import json
import random
import re
import textwrap

import pytest

from support.apple_reports import App
from support.cli import symship
from support.crashes import AndroidLibrary, frames_of, places_of, symbolicate

LIBC_ID = "a87e89fc2c0a2bd6f1d6e8a1b2c3d4e5"
LOGCAT = "12-12 15:10:14.473  8156  8156 F DEBUG   : "
MAPPING = """\
shop.Cart -> a.b:
    1:1:int shop.Tax.rate():5:5 -> c
    1:1:void pay():40 -> c
    2:2:void <init>():7:7 -> <init>
shop.Refused -> a.d:
"""
JAVA = """\
a.d: no more
\tat a.b.c(SourceFile:1)
\tat a.b.<init>(Unknown Source:2)
\tat java.lang.reflect.Method.invoke(Native Method)
\tat com.android.internal.os.ZygoteInit.main(ZygoteInit.java:1003)
Caused by: java.lang.Error: inner
\tat a.b.c(SourceFile:1)
"""
FORMATS = [
    *["tombstone", "logcat", "play", "sanitizer", "glibc", "libunwind", "dart", "unity"],
    *["java", "java in logcat", "apple", "crashlytics"],
]


def with_prefix(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


class Crashes:
    """One crash of each format. The system's frames have pcs that are code in the game too."""

    def __init__(self, folder):
        for name in ("game", "app"):
            (folder / name).mkdir()
        self.game = game = AndroidLibrary.build(folder / "game", "arm64")
        self.app = app = App(folder / "app", "arm64")
        (folder / "mapping.txt").write_text(MAPPING)
        self.flags = ["--store", game.store, "--store", app.store]
        self.flags += ["--mapping", folder / "mapping.txt"]

        def lines(form, stack=game.stack):
            return "".join(
                form.format(n=n, pc=pc, ret=pc + 4, symbol=symbol, offset=offset) + "\n"
                for n, (pc, symbol, offset) in enumerate(stack)
            )

        path = "/data/app/~~a==/com.example-b==/lib/arm64/libgame.so"
        libc = f"      #03 pc {game.stack[0][0]:016x}  /apex/lib64/libc.so (__start_thread+64)"
        tombstone = game.tombstone(symbols=True) + f"{libc} (BuildId: {LIBC_ID})\n"
        callers = game.stack[1:]
        self.texts = {
            "tombstone": tombstone,
            "logcat": with_prefix(LOGCAT, tombstone),
            "play": lines("  #{n:02}  pc 0x{pc:016x}  /data/app/x/base.apk!libgame.so"),
            "sanitizer": lines(
                "    #{n} 0x7f00{pc:08x}  (" + path + "+{pc:#x}) (BuildId: " + game.id + ")"
            ),
            "glibc": lines("/opt/game/libgame.so(+{ret:#x}) [0x7f00{ret:08x}]", callers),
            "libunwind": lines("{n}: /opt/game/libgame.so (+{ret:#x}) [0x7f00{ret:08x}]", callers),
            "dart": lines("  pc 0x7f00{ret:08x} fp 0x7e000010 " + path + "+{ret:#x}", callers),
            "unity": lines("\tat libgame.{pc:#x}(Native Method)"),
            "java": JAVA,
            "java in logcat": with_prefix(LOGCAT, JAVA),
            "apple": app.crash(),
            "crashlytics": "Crashed: main\n"
            + app.lines("{n:<2} {name:<30} {offset:#x} (Missing UUID {id})"),
        }

    def frames(self, text):
        """What must not depend on the layout. A wrapped line may have lost a space in a name."""
        return [
            (
                *(frame.get(key, "").replace(" ", "") for key in ("module", "function")),
                *(frame.get(key) for key in ("build_id", "address", "file", "line")),
            )
            for frame in frames_of(symbolicate(text, *self.flags, status=None))
        ]

    def check(self, name, forms):
        """Reads all the forms of a crash in one run, and each alone only to say which is wrong."""
        expected = self.frames(self.texts[name])
        assert sum(frame[-1] is not None for frame in expected) >= 3
        if self.frames("\n\n\n".join(forms)) != expected * len(forms):
            for form in forms:
                assert self.frames(form) == expected, form
            pytest.fail("the forms are read rightly alone, but not in one log")


@pytest.fixture(scope="module")
def crashes(tmp_path_factory):
    return Crashes(tmp_path_factory.mktemp("crashes"))


def columns(text):
    return range(12, max(map(len, text.splitlines())) + 1)


def folded(text, width):
    """As a terminal does it."""
    return "".join(
        f"{line[start : start + width]}\n"
        for line in text.splitlines()
        for start in range(0, max(len(line), 1), width)
    )


def wrapped(text, width, **options):
    """As a mail program or an editor does it."""
    options |= {"expand_tabs": False, "replace_whitespace": False}
    lines = ("\n".join(textwrap.wrap(line, width, **options)) for line in text.splitlines())
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("name", FORMATS)
def test_lines_cut_at_every_column(crashes, name):
    text = crashes.texts[name]
    crashes.check(name, [folded(text, width) for width in columns(text)])


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "options", [{}, {"break_long_words": False}, {"subsequent_indent": "    "}], ids=str
)
def test_words_wrapped_at_every_column(crashes, name, options):
    text = crashes.texts[name]
    crashes.check(name, [wrapped(text, width, **options) for width in columns(text)[12:]])


@pytest.mark.parametrize("name", ["tombstone", "sanitizer", "java", "apple"])
def test_wrapped_lines_that_each_have_a_prefix(crashes, name):
    text = crashes.texts[name]
    widths = random.Random(1).choices(columns(text)[12:], k=10)
    forms = [with_prefix(prefix, folded(text, n)) for n in widths for prefix in ("> ", LOGCAT)]
    crashes.check(name, forms)


def joined_forms(text):
    lines = [line.strip() for line in text.splitlines()]
    escaped = json.dumps({"level": "fatal", "stack": text, "user": 7})
    return [
        *(separator.join(lines) for separator in (" ", ", ", " | ", "\t", "\\n", "&#10;")),
        " ".join(text.split()),
        escaped,
        escaped.replace("/", "\\/").replace("\\n", "\\r\\n").replace("<", "\\u003c"),
        json.dumps({"log": escaped}),
        repr(text.strip()),
        repr({"stack": text.strip()}),
        json.dumps(lines),
        json.dumps(lines, indent=2),
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_joined_and_escaped_stacks(crashes, name):
    crashes.check(name, joined_forms(crashes.texts[name]))


@pytest.mark.parametrize("name", ["tombstone", "sanitizer", "java"])
def test_stacks_that_were_joined_or_escaped_and_then_wrapped(crashes, name):
    text = crashes.texts[name]
    lines = [" ".join(text.split()), json.dumps({"stack": text})]
    crashes.check(name, [folded(line, width) for line in lines for width in range(40, 120)])


@pytest.mark.parametrize("name", ["tombstone", "sanitizer", "glibc", "apple"])
def test_native_text_keeps_each_line_as_it_came(crashes, name):
    text = crashes.texts[name]
    for form in [folded(text, 37), wrapped(text, 50), *joined_forms(text)]:
        output = iter(symship("symbolicate", *crashes.flags, input=form).stdout.splitlines())
        assert all(line in output for line in form.splitlines()), form


def test_java_text_loses_no_word(crashes):
    def words(text):
        return re.findall(r"\w+", symship("symbolicate", *crashes.flags, input=text).stdout)

    clean = words(JAVA)
    assert words(" ".join(JAVA.split())) == clean
    assert words(folded(JAVA, 20)) == clean
    record = json.dumps({"level": "fatal", "stack": JAVA, "user": 7})
    assert words(record) == ["level", "fatal", "stack", *clean, "user", "7"]


def test_an_ips_file_that_was_wrapped_or_escaped(crashes):
    text = crashes.app.ips()
    expected = crashes.frames(text)
    for form in [*(folded(text, width) for width in (17, 40, 72)), json.dumps({"report": text})]:
        assert crashes.frames(form) == expected, form


def test_a_frame_that_is_cut_short_takes_nothing_from_the_next(crashes):
    game = crashes.game
    (pc, _, _), (caller, _, _), _ = game.stack
    first = f"#00 pc {caller:016x}  /system/lib64/libc.so (abort+164) (BuildId: {LIBC_ID})"
    second = f"#01 pc {pc:016x}  /data/app/libgame.so (BuildId: {game.id})"
    forms = [
        first[:end] + separator + second
        for end in range(len("#00 pc 0"), len(first))
        for separator in ("\n", " ", "\\n")
    ]
    frames = frames_of(symbolicate("\n\n".join(forms), "--store", game.store))
    assert places_of(frames) == places_of(game.oracle()[:2]) * len(forms)


def test_an_id_decides_in_any_spelling_and_on_the_next_line(crashes):
    game = crashes.game
    frame = f"#00 pc {game.stack[0][0]:016x}  /data/app/libgame.so"
    spellings = [
        *(" (GNU build id: %s)", " (uuid: %s)", " (code_id=%s)", ' (BuildId: "%s")'),
        *(" {BuildId:\t%s}", " (offset 0x0, BuildId: %s)", " (BuildId: %.12s…)"),
        *(" (BuildId: %.12s<truncated>", "\n[build-id=%s]", "\nBuildId: %s"),
        *(" (BuildId:&nbsp;%s)", "&#160;(BuildId:&#xA0;%s)"),
    ]

    def places(build_id):
        text = "\n\n".join(frame + spelling % build_id for spelling in spellings)
        return places_of(frames_of(symbolicate(text, "--module", game.path, status=None)))

    assert places(game.id) == places_of(game.oracle()[:2]) * len(spellings)
    assert places(LIBC_ID) == []


def test_a_numbered_line_takes_nothing_from_the_next(crashes):
    game = crashes.game
    text = f"#0 main\n#1 <null> <null> (libgame.so+{game.stack[0][0]:#x}) (BuildId: {game.id})\n"
    output = symship("symbolicate", *crashes.flags, input=text).stdout
    assert output.startswith(text)
    assert crashes.frames(text) == crashes.frames(text.partition("\n")[2])


@pytest.mark.parametrize(
    "line",
    [
        *("/usr/share/game/level%d.dat", LOGCAT + "opened /data/level%d.dat", "library%d"),
        *(LOGCAT + "Start proc 8126:com.example/u0a%d", LOGCAT + "bound {com.example.Service%d}"),
        *("%d", "%d files were read", "#%d Game.tick a.dart:1"),
    ],
)
def test_a_long_list_is_not_taken_for_the_start_of_a_frame(crashes, line):
    stack = crashes.texts["glibc"].replace("/opt/game/", "")
    text = "".join(line % n + "\n" for n in range(2000)) + "library\n" + stack
    assert crashes.frames(text) == crashes.frames(stack) != []


def test_bugly_gives_the_last_16_bytes_of_an_id(crashes):
    game = crashes.game

    def places(digits, *flags):
        text = f"#00 pc {game.stack[0][0]:016x} /data/app/libgame.so [arm64-v8a::{digits}]\n"
        return places_of(frames_of(symbolicate(text, *flags, status=None)))

    assert places(game.id[-32:], "--store", game.store) == places_of(game.oracle()[:2])
    assert places(LIBC_ID, "--module", game.path) == []


def test_a_frame_does_not_take_the_id_of_another_library(crashes):
    game = crashes.game
    modules = ["/system/bin/app", "/data/local/tmp/app", "/lib/libc.so", "/lib/libc.so (abort+4)"]
    text = "\n\n".join(
        f"#00 pc {game.stack[0][0]:016x}  {module}{other}libgame.so (BuildId: {game.id})"
        for module in modules
        for other in ("\n/path/", "\n/data/app/", " /path/", " ")
    )
    assert places_of(frames_of(symbolicate(text, "--store", game.store, status=None))) == []


@pytest.mark.parametrize("folder", ["My Old Game", "a,b", "a, b", "Pack (2)"])
def test_joined_frames_with_a_space_or_comma_in_their_path(crashes, folder):
    game = crashes.game
    lines = [
        f"#{n:02} pc {pc:016x}  /data/{folder}/libgame.so (BuildId: {game.id})"
        for n, (pc, _, _) in enumerate(game.stack)
    ]
    for separator in (" ", ", "):
        frames = frames_of(symbolicate(separator.join(lines), "--store", game.store))
        assert places_of(frames) == places_of(game.oracle())


@pytest.mark.parametrize(
    "message",
    ["failed at startup", "from f.g(X.java:3), f.h(X.java:4)", "f.g(X.java:3) or f.h(X.java:4)"],
)
def test_a_java_message_that_looks_like_frames_stays_as_it_is(crashes, message):
    text = f"java.lang.Error: {message}\na.b.c(SourceFile:1)\n"
    first, *frames = symship("symbolicate", *crashes.flags, input=text).stdout.splitlines()
    assert first == f"java.lang.Error: {message}"
    assert "shop.Cart.pay" in frames[-1]
