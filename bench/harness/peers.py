"""The tools that symship is compared with."""

import importlib.util
import shutil
import sys
from pathlib import Path

from harness.process import Command, Failure

SYMCACHE_SCRIPT = """
import sys
from symbolic.debuginfo import Archive
from symbolic.symcache import SymCache
with open(sys.argv[2], "wb") as output:
    SymCache.from_object(next(Archive.open(sys.argv[1]).iter_objects())).dump_into(output)
"""


def llvm(tool: str) -> str:
    path = shutil.which(f"{tool}-22")
    if path is None:
        raise Failure(f"{tool}-22 is not installed; run scripts/install bench")
    return path


def gsymutil(binary: Path, output: Path, jobs: int) -> Command:
    words = [llvm("llvm-gsymutil"), f"--convert={binary}", f"--out-file={output}"]
    return Command([*words, f"--num-threads={jobs}", "--quiet"])


def dump_syms(binary: Path, output: Path, jobs: int) -> Command | None:
    if shutil.which("dump_syms") is None:
        return None
    return Command(["dump_syms", "--inlines", "-j", str(jobs), "--output", output, binary])


def breakpad(tool: str, *arguments: str | Path) -> Command | None:
    """Google's own tools, as the npm package `minidump` builds them."""
    path = Path(__file__).resolve().parents[2] / "build/node_modules/minidump/bin/linux-x64" / tool
    return Command([path, *arguments]) if path.exists() else None


def minidump_stackwalk(dump: Path, symbols: Path) -> Command | None:
    if shutil.which("minidump-stackwalk") is None:
        return None
    return Command(["minidump-stackwalk", "--no-interactive", dump, symbols])


def symbolic(binary: Path, output: Path) -> Command | None:
    if importlib.util.find_spec("symbolic") is None:
        return None
    return Command([sys.executable, "-c", SYMCACHE_SCRIPT, binary, output])
