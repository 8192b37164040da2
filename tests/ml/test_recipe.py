import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import Untrainable
from ml.recipe import FAMILIES, ModelSpec, Schedule


@given(st.sampled_from(FAMILIES), st.text(min_size=1))
def test_any_stream_name_may_follow_the_family(family, stream):
    assert ModelSpec.parse(family) == ModelSpec(family, None)
    assert ModelSpec.parse(f"{family}:{stream}") == ModelSpec(family, stream)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("svm", "'svm'.*auto, transformer, lstm, rnn, cnn"), ("", "no model"), ("cnn:", "no stream")],
)
def test_a_bad_model_name_is_refused(text, cause):
    with pytest.raises(Untrainable, match=cause):
        ModelSpec.parse(text)


@pytest.mark.parametrize(
    ("text", "available", "read"),
    [
        ("cnn", ["vibration", "position", "pressure"], ["pressure", "vibration"]),
        ("cnn", ["position", "pressure"], ["pressure"]),
        ("cnn", ["position", "force"], ["force", "position"]),
        ("auto", ["vibration", "position", "pressure"], ["position", "pressure", "vibration"]),
        ("auto:pressure", ["position", "pressure"], ["pressure"]),
        ("cnn:position", ["position", "pressure"], ["position"]),
    ],
)
def test_a_model_reads_the_named_stream_else_the_papers_else_all(text, available, read):
    assert ModelSpec.parse(text).streams(dict.fromkeys(available, "series")) == read


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("cnn", ["touch"]),
        ("spectrum_cnn", ["nir"]),
        ("pineapple_fusion", ["side", "top"]),
        ("vgg16:top", ["top"]),
        ("tomato_fusion", ["nir", "side", "top", "touch"]),
    ],
)
def test_a_model_reads_the_streams_of_its_kinds(text, read):
    kinds = {"top": "image", "side": "image", "nir": "spectrum", "touch": "series"}
    assert ModelSpec.parse(text).streams(kinds) == read


def test_an_absent_stream_is_refused():
    with pytest.raises(Untrainable, match=r"no stream 'vibration'\. It has force"):
        ModelSpec.parse("cnn:vibration").streams({"force": "series"})


def test_a_schedule_of_no_epochs_is_refused():
    with pytest.raises(Untrainable, match="at least 1"):
        Schedule(max_epochs=0)


def test_what_the_web_server_imports_loads_neither_tensorflow_nor_scipy():
    code = "import sys, ml.recipe, ml.splits, ml.metrics; print({'tensorflow', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
