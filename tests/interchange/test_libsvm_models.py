"""Against LIBSVM's own programs."""

import io
import json
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from bunrui.interchange.archives import zipped
from bunrui.interchange.uploads import read_model
from tests.interchange.samples import (
    decided,
    exported,
    imported,
    labels,
    mixed,
    numbers,
    trained,
)
from tests.training import refusal


@pytest.fixture
def libsvm(tmp_path):
    if shutil.which("svm-predict") is None:
        pytest.skip("LIBSVM's tools are not on PATH")

    def run(script, **tables):
        for name, (rows, targets) in tables.items():
            dump_svmlight_file(rows, targets, str(tmp_path / name), zero_based=False)
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True, capture_output=True)
        return [int(line) for line in (tmp_path / "labels").read_text().split()]

    return run


PREDICT = "svm-scale -r range test > scaled; svm-predict scaled model labels"


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("scale", ["standard", "minmax"])
@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf"])
def test_libsvm_gives_our_labels_where_one_class_wins_all(libsvm, tmp_path, kernel, scale, classes):
    rows, targets = numbers(classes)
    model = trained(
        "svm", rows, [f"c{at}" for at in targets], scale=scale, params={"kernel": kernel}
    )
    zipfile.ZipFile(io.BytesIO(content := exported(model, "libsvm"))).extractall(tmp_path)
    new, names = numbers(classes, 500, 1), json.loads((tmp_path / "classes.json").read_text())
    theirs = np.array(names)[libsvm(PREDICT, test=new)]
    outright = decided(model.stored, new[0])[0].max(axis=1) > 0
    assert outright.mean() > 0.9
    assert (theirs == labels(model.stored, new[0]))[outright].all()
    assert labels(imported(content), new[0]) == theirs.tolist()


@pytest.mark.parametrize(
    "options", ["-t 0", "-t 1 -r -0.5", "-t 2 -c 100 -g 4", "-t 3 -g 2", "-s 1 -b 1"]
)
def test_an_imported_model_votes_as_libsvm_does(libsvm, tmp_path, options):
    rows, targets = numbers(6)
    new = numbers(6, 2000, 1)
    script = f"svm-scale -l 0 -s range train > scaled; svm-train {options} scaled model; {PREDICT}"
    theirs = libsvm(script, train=(rows, np.array([7, -1, 3, 20, 0, 5])[targets]), test=new)
    pipeline = imported(
        zipped({name: (tmp_path / name).read_bytes() for name in ("range", "model")})
    )
    assert labels(pipeline, new[0]) == theirs
    duels = pipeline.sole.decisions(pipeline.encoders[0]._scaled(new[0]))
    votes = np.sort((duels > 0).sum(axis=2))
    assert (votes[:, -1] == votes[:, -2]).any()  # so the tie rule was tried


def test_a_damaged_or_foreign_model_is_refused(libsvm, tmp_path):
    table = numbers(2, 20)
    libsvm(
        "svm-train train model; svm-train -s 3 train svr; svm-predict train model labels",
        train=table,
    )
    model = (tmp_path / "model").read_bytes()
    assert labels(imported(model.replace(b"\n", b"\r\n")), table[0]) == labels(
        imported(model), table[0]
    )
    assert len(imported(model, features=9).schema.names) == 9
    assert "regression" in refusal(read_model, (tmp_path / "svr").read_bytes(), None).detail
    for length in range(10, len(model), 37):
        refusal(read_model, model[:length], None)
    for old, new in [(b"nr_sv ", b"nr_sv 1"), (b"rho ", b"rho nan "), (b" 4:", b" 99999999:")]:
        assert refusal(read_model, model.replace(old, new), None).code == "invalid_model"


@pytest.mark.parametrize(
    ("table", "fields", "said"),
    [
        (numbers, {"algorithm": "knn"}, "any algorithm but svm"),
        (numbers, {"params": {"kernel": "laplacian"}}, "the laplacian kernel"),
        (numbers, {"scale": "rank"}, "rank, robust or piecewise scaling"),
        (numbers, {"threshold": 0.3}, "a threshold"),
        (mixed, {}, "not numbers, such as 'town'"),
    ],
)
def test_what_cannot_be_expressed_is_named(table, fields, said):
    rows, targets = table(2)
    model = trained(rows=rows, targets=targets, **{"algorithm": "svm"} | fields)
    assert said in refusal(exported, model, "libsvm").detail
