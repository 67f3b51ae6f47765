"""The accumulators keep their checkpoints as they were, and get them from one private class."""

import copy
import importlib
import json

import pytest
from pydantic import ValidationError
from stickler.structured_object_evaluator.models.bbox.accumulator import BBoxMAPAccumulator
from stickler.structured_object_evaluator.models.confidence.accumulator import (
    ConfidenceAccumulator,
)
from stickler.structured_object_evaluator.models.post_comparison_accumulator import (
    PostComparisonAccumulator,
)

STATE_METHODS = ["reset", "get_state", "load_state", "merge_state"]
MODELS = "stickler.structured_object_evaluator.models"


class Subject:
    def __init__(self, make, word, first, second):
        self.make, self.word, self.first, self.second = make, word, first, second

    def state(self, pairs, fields_with, fields_total):
        return {
            f"keyed_{self.word}_pairs": pairs,
            f"{self.word}_fields_with": fields_with,
            f"{self.word}_fields_total": fields_total,
        }

    def loaded(self, *parts):
        accumulator = self.make()
        accumulator.load_state(self.state(*parts))
        return accumulator


CONFIDENCE = Subject(
    ConfidenceAccumulator,
    "confidence",
    {"is_match": True, "confidence": 0.9, "similarity": 1.0},
    {"is_match": False, "confidence": 0.2, "similarity": 0.1},
)
BBOX = Subject(
    BBoxMAPAccumulator,
    "bbox",
    {"has_gt": True, "has_pred": True, "iou": 0.8, "confidence": 0.9},
    {"has_gt": True, "has_pred": False, "iou": 0.0, "confidence": None},
)


@pytest.fixture(params=[CONFIDENCE, BBOX], ids=["confidence", "bbox"])
def subject(request):
    return request.param


def owner(kind, method):
    return next(base for base in kind.__mro__ if method in vars(base))


@pytest.mark.parametrize("method", STATE_METHODS)
def test_one_private_base_class_holds_the_method(method):
    shared = owner(ConfidenceAccumulator, method)
    assert shared is owner(BBoxMAPAccumulator, method)
    assert shared is owner(ConfidenceAccumulator, "get_state")
    assert shared.__name__.startswith("_")


def test_no_package_exports_the_base_class():
    shared = owner(ConfidenceAccumulator, "get_state")
    for name in ["stickler", MODELS, f"{MODELS}.confidence", f"{MODELS}.bbox"]:
        exported = getattr(importlib.import_module(name), "__all__", [])
        assert not shared.__name__.startswith("_") or shared.__name__ not in exported


def test_the_interface_stays_abstract(subject):
    assert isinstance(subject.make(), PostComparisonAccumulator)
    assert set(STATE_METHODS) <= PostComparisonAccumulator.__abstractmethods__


def test_a_new_accumulator_is_empty_and_shares_nothing(subject):
    subject.make().merge_state(subject.state({"a": [subject.first]}, 1, 1))
    assert subject.make().get_state() == subject.state({}, 0, 0)
    assert subject.make().compute() is None


def test_a_saved_checkpoint_loads_and_is_written_back_the_same(subject):
    parts = {"a": [subject.first, subject.second], "b.c": [subject.second]}, 3, 5
    accumulator = subject.loaded(*parts)
    assert json.loads(json.dumps(accumulator.get_state())) == subject.state(*parts)
    assert accumulator.compute()["coverage"]["fields_total"] == 5


def test_loading_replaces_what_was_there(subject):
    accumulator = subject.loaded({"a": [subject.first]}, 1, 2)
    accumulator.load_state(subject.state({"b": [subject.second]}, 3, 4))
    assert accumulator.get_state() == subject.state({"b": [subject.second]}, 3, 4)


def test_merging_appends_and_adds_and_leaves_its_argument_alone(subject):
    accumulator = subject.loaded({"a": [subject.first]}, 1, 2)
    other = subject.state({"a": [subject.second], "b": [subject.first]}, 2, 3)
    as_given = copy.deepcopy(other)
    accumulator.merge_state(other)
    merged = {"a": [subject.first, subject.second], "b": [subject.first]}
    assert accumulator.get_state() == subject.state(merged, 3, 5)
    assert other == as_given


def test_missing_keys_and_the_other_accumulators_keys_count_as_empty(subject):
    other = BBOX if subject is CONFIDENCE else CONFIDENCE
    foreign = other.state({"a": [other.first]}, 7, 7)
    accumulator = subject.loaded({"a": [subject.first]}, 1, 2)
    accumulator.merge_state(foreign)
    assert accumulator.get_state() == subject.state({"a": [subject.first]}, 1, 2)
    accumulator.load_state(foreign)
    assert accumulator.get_state() == subject.state({}, 0, 0)


def test_a_checkpoint_that_is_refused_loses_nothing(subject):
    accumulator = subject.loaded({"a": [subject.first]}, 1, 2)
    with pytest.raises(ValidationError):
        accumulator.load_state(subject.state({"b": [{}]}, 1, 1))
    assert accumulator.get_state() == subject.state({"a": [subject.first]}, 1, 2)


def test_reset_forgets_everything(subject):
    accumulator = subject.loaded({"a": [subject.first]}, 1, 2)
    accumulator.reset()
    assert accumulator.get_state() == subject.state({}, 0, 0)
