"""The programs in build/dist, side by side. `scripts/test-dist compare` runs these."""

import json
import shutil

import pytest

from distribution import sources
from support.apps import r8_mapping
from support.cli import ON_WINDOWS, ROOT, SYMSHIP, run, tree
from support.frames import shapes
from support.servers import clean_environment

STATIC = ROOT / "build/dist/linux-x86_64/symship"
COMMANDS = {
    "linux-x86_64": [STATIC],
    "linux-arm64": ["qemu-aarch64", ROOT / "build/dist/linux-arm64/symship"],
    "windows-x86_64": [SYMSHIP],
}


@pytest.mark.parametrize("host", ["linux-arm64", "windows-x86_64"])
@pytest.mark.parametrize("compression", ["zstd", "zlib"])
def test_bundles_are_identical(tmp_path, game, ios, host, compression):
    assert ON_WINDOWS
    library = shapes(tmp_path / "libshapes.so")
    (tmp_path / "mapping.txt").write_bytes(r8_mapping())
    inputs = [library, game.unstripped, ios.dsym, "--mapping", "mapping.txt", "--release", "app@1"]
    inputs += ["--compress", compression]
    for name, jobs in (("linux-x86_64", 1), (host, 3)):
        run(*COMMANDS[name], "extract", *inputs, "--out", name, f"--jobs={jobs}", cwd=tmp_path)
    expected = tree(tmp_path / "linux-x86_64")
    assert sum(name.endswith("/symbols") for name in expected) == 4
    assert tree(tmp_path / host) == expected


@pytest.mark.parametrize("host", COMMANDS)
def test_version_names_the_pinned_libraries(host):
    libraries = json.loads(run(*COMMANDS[host], "--version", "--json").stdout)["libraries"]
    for name in ("curl", "zstd", "llvm"):
        assert libraries[name] == sources.pinned()[name].version
    assert ("mbedtls" in libraries) == host.startswith("linux")


@pytest.mark.parametrize(
    "trust_store",
    [
        "etc/ssl/certs/ca-certificates.crt",
        "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "etc/pki/tls/certs/ca-bundle.crt",
        "etc/ssl/ca-bundle.pem",
        "etc/ssl/cert.pem",
    ],
)
def test_each_distributions_trust_store_is_found(tmp_path, nginx, forms, trust_store):
    """In a root folder that holds nothing else, not even /dev."""
    (tmp_path / "tmp").mkdir()
    shutil.copy(STATIC, tmp_path)
    shutil.copy(forms.whole, tmp_path)
    inside = "unshare", "--map-root-user", f"--root={tmp_path}", "/symship"
    environment = clean_environment("/", TMPDIR="/tmp")
    run(*inside, "extract", "libx.so", "--out", "bundle", env=environment)
    upload = "upload", "bundle", "--to", f"{nginx.tls_url}/{tmp_path.name}"
    assert "CURL_CA_BUNDLE" in run(*inside, *upload, env=environment, status=1).stderr

    (tmp_path / trust_store).parent.mkdir(parents=True)
    shutil.copy(nginx.certificate, tmp_path / trust_store)
    run(*inside, *upload, env=environment)
    assert (nginx.root / tmp_path.name / "buildid" / forms.id / "symbols").exists()
