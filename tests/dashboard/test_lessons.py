import re

import pytest

from lagscope.dashboard.pages.learn import sandbox
from lagscope.dashboard.pages.learn.lessons import LESSONS
from lagscope.evaluation.plan import REPEATS
from lagscope.influence.registry import METHODS
from lagscope.similarity import registry
from lagscope.simulators.registry import SIMULATORS
from tests.support.lessons import STEPS, render_step

ALL_PARAMETERS = {
    *(parameter for entry in (*METHODS.values(), *SIMULATORS.values()) for parameter in entry.parameters),
    *registry.PARAMETERS,
    registry.METRIC,
    REPEATS,
}


def test_every_parameter_has_one_line_of_help_and_a_lesson():
    assert [parameter.name for parameter in ALL_PARAMETERS if not re.fullmatch(r".{10,110}\.", parameter.help)] == []
    assert [parameter.name for parameter in ALL_PARAMETERS if parameter.lesson not in (*LESSONS, sandbox.NAME)] == []


def test_step_lists_only_parameters_that_link_to_its_lesson():
    for lesson in LESSONS.values():
        linked_names = {parameter.name for parameter in ALL_PARAMETERS if parameter.lesson == lesson.name}
        assert {name for step in lesson.steps for name in step.parameter_names} <= linked_names


@pytest.mark.parametrize("puzzle", range(1, 6))
def test_recommended_method_solves_each_puzzle(puzzle):
    summary, _ = render_step(STEPS["guess/Method"], puzzle=puzzle)
    assert re.search(r"The method has \d right, 0 wrong, 0 missed", summary)


@pytest.mark.statistical
def test_twin_distance_does_not_depend_on_the_stranger():
    summaries = [render_step(STEPS["chaos/Mixtures"], rho=rho)[0] for rho in range(28, 46)]
    twin, stranger = zip(*(map(float, re.findall(r"\d\.\d+", summary)) for summary in summaries), strict=True)
    assert len(set(twin)) == 1
    assert stranger[0] < twin[0] < min(stranger[7:])


@pytest.mark.statistical
@pytest.mark.parametrize("second", range(1, 10))
def test_hidden_driver_gives_the_false_link_that_the_text_describes(second):
    expected = "B — C" if second == 3 else "B → C" if second > 3 else "C → B"
    summary, _ = render_step(STEPS["fooled/Hidden driver"], second=second)
    assert f"leaves B and C apart. Without A, it links {expected}" in summary
