"""A program stopped at each instruction, prologues and epilogues too, has the right callers."""

import pytest

from support.dumps import Build, StaticProgram, walk

BUILDS = [
    Build("x86_64", "gcc"),
    Build("x86"),
    Build("arm64", variant="pac"),
    Build("riscv64"),
    Build("thumb", "gcc"),
    Build("thumb"),
    Build("thumb", variant="exidx"),
    Build("arm", "gcc", "exidx"),
]


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_callers(tmp_path, build):
    program = StaticProgram(build, tmp_path, "steps.c")
    states = {state["place"]: state for state in program.steps()}
    assert len(states) > 60 and any(len(state["callers"]) == 3 for state in states.values())
    wrong = {}
    for place, state in states.items():
        frames = walk(program.minidump(state), program.store)["threads"][0]["frames"]
        callers = [int(frame["address"], 16) for frame in frames[1:]]
        if (
            callers[: len(state["callers"])] != state["callers"]
            or frames[-1]["function"] != "_start"
        ):
            wrong[place] = [(frame.get("function"), frame["found_by"]) for frame in frames]
    assert not wrong
    if build.variant == "pac":
        assert any(state["threads"][0]["registers"]["x30"] >> 48 for state in states.values())
