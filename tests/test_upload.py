"""What upload does on every kind of store."""

import os
import pty
import random
import re
import subprocess
import time

import pytest
from blake3 import blake3

from support.cli import FIXTURES, SYMSHIP, extract, manifest_of, run, symship, symship_json, tree
from support.faulty_front import Gate, answer
from support.stores import GAME_ID, GAME_KEY, add_files
from support.toolchain import link


def counts(report):
    return report["sent"], report["already_there"], report["failed"]


def test_a_second_run_sends_nothing(any_store, games):
    files = manifest_of(games.rich / GAME_KEY)["files"]
    first = any_store.upload(games.rich)
    assert counts(first) == (1, 0, 0)
    assert first["entries"][0]["files"] == sorted(files)
    assert first["bytes"] == sum(file["size"] for file in files.values())
    assert any_store.holds(games.rich)
    manifest = f"{GAME_KEY}/manifest.json"
    assert any_store.read(manifest) == (games.rich / manifest).read_bytes()

    second = any_store.upload(games.rich)
    assert (counts(second), second["bytes"]) == ((0, 1, 0), 0)


def test_a_second_run_only_asks_about_its_own_entry(remote_store, games):
    remote_store.upload(games.rich)
    remote_store.front.seen.clear()
    remote_store.upload(games.rich)
    asked = remote_store.front.requests(f"^(HEAD|GET) .*/{GAME_KEY}/")
    others = [seen.line.split()[0] for seen in remote_store.front.seen if seen not in asked]
    assert others == ["PUT", "GET", "DELETE"], "its claim, and a look for a prune"
    assert len(asked) == 1 + len(manifest_of(games.rich / GAME_KEY)["files"])


@pytest.mark.parametrize("kind", ["folder", "http"])
def test_a_store_ends_up_as_a_copy_of_the_bundle(new_store, games, kind):
    store = new_store(kind)
    store.upload(games.rich)
    assert tree(store.root) == tree(games.rich)


def test_a_dry_run_changes_nothing(any_store, games):
    planned = any_store.upload(games.rich, "--dry-run")
    assert any_store.whole_entry() is None
    assert any_store.root is None or not any_store.root.exists()
    assert planned == any_store.upload(games.rich)


@pytest.mark.parametrize("order", [("poor", "rich"), ("rich", "poor")], ids="-".join)
def test_the_richer_entry_wins_in_either_order(any_store, games, order):
    for name in order:
        any_store.upload(getattr(games, name))
    assert any_store.holds(games.rich)


def test_another_binary_with_the_same_id_is_refused(any_store, games):
    any_store.upload(games.rich)
    report = any_store.upload(games.impostor, status=1)
    assert counts(report) == (0, 0, 1)
    assert "two different binaries" in report["errors"]
    assert any_store.holds(games.rich)


@pytest.mark.parametrize("damage", ["lost", "cut", "changed"])
def test_a_damaged_file_is_sent_again(any_store, games, damage):
    any_store.upload(games.rich)
    key = f"{GAME_KEY}/debuginfo"
    good = any_store.read(key)
    any_store.write(key, {"lost": None, "cut": good[:100], "changed": good[::-1]}[damage])
    report = any_store.upload(games.rich)
    assert report["entries"][0]["files"] == ["debuginfo"]
    assert any_store.holds(games.rich)


@pytest.mark.parametrize("kind", ["http", "s3"])
def test_a_large_file_is_downloaded_only_if_it_was_touched(new_store, game_bundle, kind):
    good = random.Random(1).randbytes(2_000_000)
    add_files(game_bundle, {"debuginfo": good})
    store = new_store(kind, front=True)
    store.upload(game_bundle)
    assert store.upload(game_bundle)["already_there"] == 1
    assert not store.front.requests("GET .*/debuginfo")

    def as_if_later(exchange):
        status, body, headers = exchange.ask_upstream()
        exchange.answer(status, body, headers | {"Last-Modified": "Fri, 01 Jan 2100 00:00:00 GMT"})

    store.write(f"{GAME_KEY}/debuginfo", good[::-1])
    store.front.on("HEAD .*/debuginfo", as_if_later)
    assert store.upload(game_bundle)["entries"][0]["files"] == ["debuginfo"]
    assert store.holds(game_bundle)


def test_a_garbled_manifest_is_replaced_but_not_by_a_poorer_entry(any_store, games):
    any_store.upload(games.rich)
    key = f"{GAME_KEY}/manifest.json"
    good = any_store.read(key)
    any_store.write(key, good[:100])
    assert "is larger than this bundle's" in any_store.upload(games.poor, status=1)["errors"]
    assert "the manifest is corrupt" in any_store.upload(games.rich)["warnings"]
    assert any_store.holds(games.rich)

    newer = good.replace(b'"version": 1', b'"version": 99')
    any_store.write(key, newer)
    assert "upgrade symship" in any_store.upload(games.rich, status=1)["errors"]
    assert any_store.read(key) == newer


def upload_two_builds_of_one_id(store, tmp_path):
    """Returns the key of the source file that only the first build had."""
    source = tmp_path / "game.c"
    for name, blank_lines, flags in [
        ("old", 0, ["--sources", "--source-root", tmp_path]),
        ("new", 10, []),
    ]:
        source.write_text("\n" * blank_lines + (FIXTURES / "stores/game.c").read_text())
        library = link(
            tmp_path / name / "libgame.so", source, "-DLIVES=3", f"-Wl,--build-id=0x{GAME_ID}"
        )
        entry = extract(library, *flags, out=tmp_path / f"{name}-bundle")
        store.upload(entry.parents[1])
        assert re.search(rf"game\.c:{3 + blank_lines}\b", store.functions(library))
    (old_source,) = (key for key in tree(tmp_path / "old-bundle") if "/source/" in key)
    assert store.holds(tmp_path / "new-bundle")
    return old_source


def test_a_rebuild_with_the_same_id_leaves_no_stale_lines(any_store, tmp_path):
    assert any_store.read(upload_two_builds_of_one_id(any_store, tmp_path)) is None


def test_stale_files_are_emptied_where_they_cannot_be_deleted(remote_store, tmp_path):
    remote_store.front.on("^DELETE .*/source/", answer(403))
    assert remote_store.read(upload_two_builds_of_one_id(remote_store, tmp_path)) == b""


def test_a_folder_is_synced_before_an_entry_appears_and_before_the_report(new_store, games):
    store = new_store("folder")
    arguments = ["upload", games.rich, "--to", store.location, "--release", "r"]
    _, calls = store.traced("fsync,/^rename,/^write", *arguments)

    def last(pattern):
        return max(index for index, call in enumerate(calls) if re.search(pattern, call))

    appears = last(rf'rename.*/{GAME_KEY}"')
    for name in manifest_of(games.rich / GAME_KEY)["files"]:
        assert last(rf"fsync.*/{name}>") < appears
    assert appears < last(r"fsync.*/buildid>") < last(r"fsync.*/releases/\.tmp")
    assert last(r"rename.*/r\.json") < last(r"fsync.*/releases>") < last(r"writev?\(1<")


def test_a_lost_file_that_the_bundle_lacks_gets_a_warning(any_store, games, game_bundle):
    add_files(game_bundle, {"source/a.c": b"int a;"})
    any_store.upload(game_bundle)
    any_store.write(f"{GAME_KEY}/source/a.c", None)
    assert "source/a.c is missing" in any_store.upload(games.rich)["warnings"]


def test_a_damaged_bundle_is_not_sent_and_costs_the_store_nothing(any_store, games, game_bundle):
    any_store.upload(games.poor)
    file = game_bundle / GAME_KEY / "debuginfo"
    file.write_bytes(file.read_bytes()[::-1])
    assert "debuginfo: is damaged" in any_store.upload(game_bundle, status=1)["errors"]
    assert any_store.holds(games.poor)


def test_many_files_with_odd_names(any_store, game_bundle):
    names = [
        "c++/a b.h",
        "100%25.c",
        "what?#&=.c",
        "日本語/é.cc",
        "(x)[y]{z}'\",;$*!@~.c",
        ".hidden",
    ]
    files = {f"source/src/{name}": name.encode() for name in names} | {"source/empty.h": b""}
    add_files(game_bundle, files | {f"source/many/{i}.c": b"%d" % i for i in range(100)})
    any_store.upload(game_bundle)
    assert any_store.holds(game_bundle)
    assert any_store.upload(game_bundle, "--deep")["already_there"] == 1


@pytest.mark.unix_only("Wine does not give mapped pages back")
def test_memory_does_not_grow_with_the_file(any_store, game_bundle):
    size = 200_000_000
    add_files(game_bundle, {"debuginfo": bytes(size - 1000) + random.Random(1).randbytes(1000)})
    upload = [SYMSHIP, "upload", game_bundle, "--to", any_store.location]
    for flags in ([], ["--deep"]):
        result = run("time", "-f", "%M", *upload, *flags, env=any_store.environment())
        assert int(result.stderr) < 100_000, "kB at the peak"
    assert "1 already there" in result.stdout
    stored = any_store.read(f"{GAME_KEY}/debuginfo")
    listed = manifest_of(game_bundle / GAME_KEY)["files"]["debuginfo"]
    assert blake3(stored).hexdigest() == listed["blake3"]
    any_store.write(f"{GAME_KEY}/debuginfo", None)


def test_connections_are_reused(new_store, nginx, game_bundle):
    add_files(game_bundle, {f"source/{i}.c": b"%d" % i for i in range(100)})
    store = new_store("http")
    store.upload(game_bundle)
    connections = [row[0] for row in nginx.requests(store.root.name)]
    assert len(connections) > 200
    assert len(set(connections)) <= 10


def test_files_travel_side_by_side(remote_store, games):
    gates = {name: Gate() for name in ("debuginfo", "executable")}
    for name, gate in gates.items():
        remote_store.front.on(f"PUT .*/{name}$", gate)
    with remote_store.start_upload(games.rich) as upload:
        reached = [gate.reached.wait(60) for gate in gates.values()]
        for gate in gates.values():
            gate.opened.set()
        upload.communicate()
    assert all(reached) and upload.returncode == 0


def test_one_failed_destination_does_not_stop_the_others(new_store, games):
    broken, good = new_store("http", path="read-only/"), new_store("folder")
    destinations = [f"--to={to}" for to in (broken.location, "nowhere://x", good.location)]
    result = good.symship("upload", games.rich, *destinations, status=1)
    assert good.holds(games.rich)
    assert "answered 405" in result.stderr and "must allow PUT" in result.stderr
    assert "nowhere://x: unknown kind of destination" in result.stderr
    summary = result.stdout.splitlines()[-3:]
    assert summary[0] == f"{broken.location}: 0 sent (0 B), 0 already there, 1 failed"
    assert re.search(r": 1 sent \(\S+ kB\), 0 already there, 0 failed$", summary[2])


@pytest.mark.parametrize(
    "address",
    [
        "me:hunter2@localhost/game",
        "me:hun/ter2@localhost",
        "u:hunter2@nas/game",
        "hunter2@127.0.0.1/game",
        "nas:8080/game",
        "a.example.com/game",
    ],
)
def test_an_address_without_a_scheme_is_not_taken_for_a_folder(games, tmp_path, address):
    for words in (
        ["upload", games.rich, "--to", address],
        ["extract", games.rich, "--to", address],
        ["verify", games.rich, "--store", address],
        ["lookup", "00" * 20, "0", "--store", address],
        ["list", "--store", address],
    ):
        result = symship(*words, cwd=tmp_path, status=1)
        assert "https://" in result.stderr and "ter2" not in result.stdout + result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.unix_only("Windows has no colons in names")
@pytest.mark.parametrize(
    "name", ["2026-12-31T15:54:00", "build-10:30/syms", "com.acme.game.io", "app@1.2:rc", "1.2.3.4"]
)
def test_times_versions_and_packages_are_folders(games, tmp_path, name):
    symship("upload", games.rich, "--to", name, cwd=tmp_path)
    assert (tmp_path / name / "buildid").is_dir()


def test_a_folder_may_be_named_like_a_server(games, tmp_path):
    symship("upload", games.rich, "--to", "./a.example.com", cwd=tmp_path)
    symship("upload", games.rich, "--to", "a.example.com/game", cwd=tmp_path)
    assert (tmp_path / "a.example.com/game/buildid").is_dir()


def test_one_bad_entry_does_not_stop_the_others(new_store, game_bundle, games):
    (game_bundle / "buildid/aa").mkdir()
    (game_bundle / "buildid/aa/manifest.json").write_text("{")
    store = new_store("folder")
    assert "buildid/aa/manifest.json" in store.upload(game_bundle, status=1)["errors"]
    assert store.holds(games.rich)


def test_nothing_to_send_is_a_failure(tmp_path):
    upload = ["upload", "--to", tmp_path / "store"]
    assert "holds no entries" in symship(*upload, tmp_path, status=1).stderr
    result = symship_json(*upload, tmp_path / "typo", status=1)
    assert "typo: not a folder" in result["errors"][0]
    symship("upload", tmp_path, status=2)


@pytest.mark.unix_only("Wine's console redraws a terminal in its own way")
def test_a_progress_bar_shows_on_a_terminal_only(new_store, game_bundle):
    add_files(game_bundle, {"debuginfo": bytes(3_000_000)})
    store = new_store("http", front=True)
    store.front.on("PUT .*/manifest.json", gate := Gate())
    screen, terminal = pty.openpty()
    command = [SYMSHIP, "upload", game_bundle, "--to", store.location]
    bar = rb"\[#+-*\] 3\.0 MB of 3\.0 MB, \S+ .?B/s, \d+ s left, 0/1 done"
    with subprocess.Popen(command, stderr=terminal, stdout=terminal, env=store.environment()):
        shown, deadline = b"", time.monotonic() + 60
        while not re.search(bar, shown) and time.monotonic() < deadline:
            shown += os.read(screen, 1000)
        gate.opened.set()
    os.close(screen)
    os.close(terminal)
    assert re.search(bar, shown)
    assert store.symship(*command[1:]).stderr == ""


@pytest.mark.parametrize("location", ["s3:/bucket/x", "sentry:acme/game", "bugsnag"])
def test_a_mistyped_url_is_not_taken_for_a_folder(games, tmp_path, location):
    result = symship("upload", games.rich, "--to", location, cwd=tmp_path, status=1)
    assert f"./{location}" in result.stderr and tree(tmp_path) == {}
    symship("upload", games.rich, "--to", f"./{location}", cwd=tmp_path)
    assert tree(tmp_path / location) == tree(games.rich)
