"""A model as plain dicts of arrays, numbers and strings, which is all that is ever stored."""

from typing import Any

import numpy as np

from bunrui.assessment.decision import Decision
from bunrui.assessment.drift import Histograms
from bunrui.data.encoder import Encoder
from bunrui.data.relations import Extent
from bunrui.data.schema import Schema
from bunrui.data.wording import BUCKETS
from bunrui.errors import StorageError
from bunrui.model.model import Member, Model
from bunrui.model.sample import Sample
from bunrui.predictors import load_predictor

State = dict[str, Any]
FORMAT = 3


def state_of(model: Model) -> State:
    parts = {name: getattr(model, name) for name in Model.__dataclass_fields__}
    members = [
        {
            "encoder": model.encoders.index(member.encoder),
            "predictor": member.predictor.state(),
            "weight": member.weight,
            "projector": member.projector and member.projector.state(),
        }
        for member in model.members
    ]
    return {
        name: part.state() if hasattr(part, "state") else part for name, part in parts.items()
    } | {
        "format": FORMAT,
        "encoders": [encoder.state() for encoder in model.encoders],
        "members": members,
        "usual": [model.usual.get(encoder) for encoder in model.encoders],
        "paired": model.paired and state_of(model.paired),
    }


def upgrade(state: State) -> State:
    """The same model in today's format. Artifacts and bundles both come through here."""
    if (stored := state["format"]) > FORMAT:
        raise StorageError(
            f"The model has format {stored}, and this release knows {FORMAT}; upgrade Bunrui.",
            code="newer_format",
        )
    state = _with_members(state) if stored < 3 else state
    paired = state["paired"] and upgrade(state["paired"] | {"format": stored})
    return state | {"format": FORMAT, "paired": paired}


def _with_members(state: State) -> State:
    """Before format 3: one predictor, a missing category as its mode, and n-grams of words only."""
    state, encoder, none = dict(state), dict(state["encoder"]), np.empty(0, np.intp)
    blanks = [
        output[mode] for output, mode in zip(encoder["outputs"], encoder.pop("modes"), strict=True)
    ]
    encoder |= {
        "blanks": np.array(blanks, np.intp),
        "softens": False,
        "keeps_gaps": False,
        "statistics": None,
    }
    encoder |= dict.fromkeys(["flagged", "ramped", "ramp_lows", "ramp_highs"], none)
    member = {name: state.pop(name) for name in ("predictor", "projector")}
    if (sample := state["sample"]) is not None:
        numbers, codes, texts = sample["cells"]
        widened = [text | {"shape": (text["shape"][0], BUCKETS)} for text in texts]
        state["sample"] = sample | {"cells": [numbers, codes, widened]}
    del state["encoder"]
    state["decision"] = state["decision"] | {"by_weights": False}
    return state | {"encoders": [encoder], "members": [member | {"encoder": 0, "weight": 1.0}]}


def load_model(stored: State) -> Model:
    state = upgrade(stored)
    encoders = [Encoder.from_state(part) for part in state["encoders"]]
    members = (
        Member(
            encoders[part["encoder"]],
            load_predictor(part["predictor"]),
            part["weight"],
            part["projector"] and load_predictor(part["projector"]),
        )
        for part in state["members"]
    )
    usual = zip(encoders, state.get("usual", ()), strict=False)
    return Model(
        Schema.from_state(state["schema"]),
        tuple(members),
        state["classes"],
        Decision.from_state(state["decision"]),
        state["paired"] and load_model(state["paired"]),
        state["seen"],
        state["positions"],
        state["sample"] and Sample.from_state(state["sample"]),
        state["histograms"] and Histograms.from_state(state["histograms"]),
        Extent(**state.get("extent", {})),
        usual={encoder: row for encoder, row in usual if row is not None},
    )
