"""What a child may report."""

import io
import json

import pytest

from grader.runner.trusted.messages import receive


def received(value, question="q1"):
    line, messages = json.dumps({"says": "answer", "question": question, "values": {"v": value}}), []
    receive(io.BytesIO(line.encode()), messages.append)
    return [message.values["v"] for message in messages]


@pytest.mark.parametrize("value", [True, 1, 1.0, "a", [], [1, 3], [1, 2.5], [[1, 0.5], [2.0, 3]], [[0.5] * 40] * 50])
def test_a_value_keeps_its_type(value):
    assert repr(received(value, "q" * 88 + ".b")) == repr([value])


@pytest.mark.parametrize(
    "value", [None, {}, ["1"], [[[1]]], [1, [2]], [0] * 2001, [[0] * 3] * 667, [[]] * 2001, [[1e999]], [10**400]]
)
def test_any_other_value_is_dropped(value):
    assert received(value) == []


def test_a_huge_whole_number_becomes_a_float():
    assert repr(received([10**20])) == "[[1e+20]]"
