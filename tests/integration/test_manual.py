"""The manual is complete."""

import re
from dataclasses import fields

from bunrui.kernels import KERNELS
from bunrui.learners import LEARNERS
from bunrui.schemas.prediction import PredictRequest
from bunrui.schemas.training import TrainRequest
from bunrui.settings import Settings
from tests.public_data import ROOT

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())


def test_every_setting_is_listed():
    listed = re.findall(r"^\| `BUNRUI_(\w+)`", PAGES[ROOT / "docs/configuration.md"], re.MULTILINE)
    assert {name.lower() for name in listed} == Settings.model_fields.keys()


def test_every_route_method_and_field_is_named(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    methods = {**LEARNERS, **KERNELS}
    parameters = [field.name for method in methods.values() for field in fields(method)]
    names = [
        *paths,
        *methods,
        *parameters,
        *TrainRequest.model_fields,
        *PredictRequest.model_fields,
    ]
    assert [name for name in names if not re.search(f'[` "]{re.escape(name)}[`"]', MANUAL)] == []


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target in re.findall(r"\]\(([\w/.-]+)", text):
            assert (page.parent / target).exists(), (page.name, target)
