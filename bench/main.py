"""Runs symship and its peers in turn, and prints a table of medians."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import benchmarks
from harness.bench import ROOT, Bench
from harness.inputs import RECIPES, Inputs
from harness.process import Failure
from harness.report import Row, describe_machine, format_table

sys.path.append(str(ROOT / "tests"))  # for the stand-in servers

BENCHMARKS = {
    found.name: importlib.import_module(f"benchmarks.{found.name}")
    for found in pkgutil.iter_modules(benchmarks.__path__)
}


def parse_arguments() -> argparse.Namespace:
    summaries = (
        f"  {name:14}{str(module.__doc__).splitlines()[0]}" for name, module in BENCHMARKS.items()
    )
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="benchmarks:\n" + "\n".join(summaries),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("benchmarks", nargs="*", metavar="BENCHMARK", help="default: all")
    add(
        "--input",
        action="append",
        metavar="NAME",
        help=f"{', '.join(RECIPES)}, or the path of a binary; may be repeated "
        "(default: those of docs/benchmarks.md)",
    )
    add(
        "--inputs-dir",
        type=Path,
        default=ROOT / "build" / "bench-inputs",
        metavar="DIR",
        help="inputs are taken from here, and prepared here if missing",
    )
    add("--repetitions", type=int, default=5, metavar="N", help="timed runs (default: 5)")
    add("--jobs", type=int, default=2, metavar="N", help="threads for every tool (default: 2)")
    add("--symship", type=Path, default=ROOT / "build" / "bin" / "symship", metavar="FILE")
    arguments = parser.parse_args()
    for name in arguments.benchmarks:
        if name not in BENCHMARKS:
            parser.error(f"no benchmark {name}; choose from {', '.join(BENCHMARKS)}")
    if min(arguments.repetitions, arguments.jobs) < 1:
        parser.error("--repetitions and --jobs must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    inputs = Inputs(arguments.inputs_dir.resolve(), arguments.input or [])
    print(describe_machine(arguments.jobs, arguments.repetitions))
    status = 0
    for name in arguments.benchmarks or BENCHMARKS:
        rows: list[Row] = []
        with tempfile.TemporaryDirectory(prefix="symship-bench-") as scratch:
            bench = Bench(
                symship=arguments.symship.resolve(),
                inputs=inputs,
                scratch=Path(scratch),
                repetitions=arguments.repetitions,
                jobs=arguments.jobs,
            )
            try:
                for row in BENCHMARKS[name].run(bench):
                    rows.append(row)
            except Failure as failure:
                print(f"error: {name}: {failure}", file=sys.stderr)
                status = 1
        print(f"\n### {name}\n\n{format_table(rows)}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
