"""The binaries that the benchmarks run on, and how each is prepared."""

import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.process import Failure, run

# Writes an input to the first path, and may use the second, an empty folder.
Recipe = Callable[[Path, Path], None]

GOOGLETEST = Path("/usr/src/googletest")
GOOGLETEST_SOURCES = [
    GOOGLETEST / "googletest/src/gtest-all.cc",
    GOOGLETEST / "googlemock/src/gmock-all.cc",
]
GOOGLETEST_FLAGS = [
    f"-I{source.parents[1] / folder}"
    for source in GOOGLETEST_SOURCES
    for folder in (".", "include")
]


def unpack_debian_packages(packages: Sequence[str], work: Path) -> Path:
    run(["apt-get", "download", *packages], cwd=work)
    for package in work.glob("*.deb"):
        run(["dpkg-deb", "--extract", package, work / "root"])
    return work / "root"


def rejoin_debian_library(packages: Sequence[str], pattern: str, output: Path, work: Path) -> None:
    """Undoes Debian's split, which gives the library as its linker wrote it."""
    root = unpack_debian_packages(packages, work)
    library = next(root.glob(pattern))
    (build_id,) = re.findall(r"Build ID: (\w+)", run(["readelf", "--notes", library]).decode())
    debug_file = root / "usr/lib/debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    run(["objcopy", "--decompress-debug-sections", debug_file, work / "debug"])
    run(["eu-unstrip", library, work / "debug", "--output", output])


def debug_python(output: Path, work: Path) -> None:
    shutil.copy(unpack_debian_packages(["python3.11-dbg"], work) / "usr/bin/python3.11d", output)


def with_zlib_sections(recipe: Recipe, output: Path, work: Path) -> None:
    recipe(work / "plain", work)
    run(["objcopy", "--compress-debug-sections=zlib", work / "plain", output])


def googletest_for_arm64(output: Path, work: Path) -> None:
    words: list[str | Path] = ["clang++-19", "--target=aarch64-linux-gnu", "-g", "-O2", "-fPIC"]
    words += ["-shared", "-flto=thin", "-ffunction-sections", "-fuse-ld=lld"]
    words += ["-Wl,--icf=all,--gc-sections,--build-id=sha1", "-o", output]
    run([*words, *GOOGLETEST_FLAGS, *GOOGLETEST_SOURCES], cwd=work)


def googletest_in_one_unit(output: Path, work: Path) -> None:
    """GCC describes all the code of an LTO partition in one unit."""
    words: list[str | Path] = ["g++", "-g", "-O2", "-fPIC", "-shared", "-o", output]
    words += ["-flto", "-flto-partition=one", *GOOGLETEST_FLAGS, *GOOGLETEST_SOURCES]
    run([*words, GOOGLETEST / "googletest/test/gtest_unittest.cc"], cwd=work)


def react_native(output: Path, work: Path) -> None:
    artifact = "com.facebook.react:react-android:0.76.5:aar:release"
    run(["mvn", "-q", "dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={work}"])
    with zipfile.ZipFile(next(work.glob("*.aar"))) as aar:
        library = "prefab/modules/reactnative/libs/android.arm64-v8a/libreactnative.so"
        output.write_bytes(aar.read(library))


LIBJVM = partial(
    rejoin_debian_library,
    ["openjdk-17-dbg", "openjdk-17-jre-headless"],
    "usr/lib/jvm/java-17-*/lib/server/libjvm.so",
)
RECIPES: dict[str, Recipe] = {
    "libjvm.so": LIBJVM,
    "librbd.so": partial(
        rejoin_debian_library, ["librbd1", "librbd1-dbg"], "usr/lib/*/librbd.so.1.*"
    ),
    "python3.11d": debug_python,
    "libgoogletest-arm64.so": googletest_for_arm64,
    "libreactnative.so": react_native,
    "libjvm-zlib.so": partial(with_zlib_sections, LIBJVM),
    "libgoogletest-lto.so": googletest_in_one_unit,
}


@dataclass(frozen=True)
class Inputs:
    folder: Path
    selected: Sequence[str]

    def prepared(self, name: str, recipe: Recipe) -> Path:
        """The input of that name, made by `recipe` unless the folder already holds it."""
        path = self.folder / name
        if not path.exists():
            print(f"Preparing {path}", file=sys.stderr)
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as work:
                recipe(Path(work) / name, Path(work))
                (Path(work) / name).rename(path)
        return path

    def binaries(self, default: Iterable[str] = ("libjvm.so",)) -> Iterator[Path]:
        """The selected binaries, each read once so that no tool pays for a cold cache."""
        for name in self.selected or default:
            if name in RECIPES:
                path = self.prepared(name, RECIPES[name])
            elif Path(name).is_file():
                path = Path(name).resolve()
            else:
                raise Failure(f"{name} is neither a file nor one of {', '.join(RECIPES)}")
            run(["cksum", path])
            yield path
