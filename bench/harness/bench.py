"""What a benchmark is given."""

import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.inputs import Inputs
from harness.process import Command, Failure, Measurement, Words, measure

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Results:
    """The medians of one race, by contestant."""

    medians: dict[str, Measurement]
    # "absent" or "failed", for each peer without a result.
    excuses: dict[str, str]

    def seconds(self, *names: str) -> float | str:
        """The sum of these contestants' times, or why there is none."""
        for name in names:
            if name in self.excuses:
                return self.excuses[name]
        return sum(self.medians[name].seconds for name in names)

    def peak_bytes(self, name: str) -> float | str:
        return self.excuses.get(name) or self.medians[name].peak_bytes

    def size(self, name: str, output: Path) -> float | str:
        return self.excuses.get(name) or output.stat().st_size


@dataclass(frozen=True)
class Bench:
    symship: Path
    inputs: Inputs
    scratch: Path  # an empty folder, removed when the benchmark ends
    repetitions: int
    jobs: int

    def ours(self, *arguments: str | Path) -> Words:
        return [self.symship, *arguments, "--jobs", str(self.jobs)]

    def fresh_extract(self, *arguments: str | Path, out: Path) -> Command:
        """An extract into a bundle that is removed before each repetition."""
        return Command(
            self.ours("extract", *arguments, "--out", out),
            prepare=lambda: shutil.rmtree(out, ignore_errors=True),
        )

    def race(self, ours: Mapping[str, Command], peers: Mapping[str, Command | None]) -> Results:
        """Runs each command in turn, again and again, so that noise falls on all alike.

        A peer may be absent (None) or fail, and the table says so. Our own commands may not.
        """
        excuses = {name: "absent" for name, command in peers.items() if command is None}
        commands = {name: command for name, command in {**ours, **peers}.items() if command}
        runs: dict[str, list[Measurement]] = {}
        for _ in range(self.repetitions):
            for name, command in commands.items():
                if name in excuses:
                    continue
                try:
                    runs.setdefault(name, []).append(measure(command))
                except Failure as failure:
                    if name in ours:
                        raise
                    print(f"warning: {failure}", file=sys.stderr)
                    excuses[name] = "failed"
        medians = {
            name: Measurement(median(m.seconds for m in each), median(m.peak_bytes for m in each))
            for name, each in runs.items()
            if name not in excuses
        }
        return Results(medians, excuses)


def only_entry(bundle: Path) -> Path:
    (entry,) = (bundle / "buildid").iterdir()
    return entry
