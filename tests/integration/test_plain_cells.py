"""Callers' cells as the client sends them."""

import json
from collections import OrderedDict
from decimal import Decimal
from types import MappingProxyType

import numpy as np

from bunrui.frames.plain import plain


def test_every_kind_of_number_and_mapping_becomes_strict_json():
    kinds = (float, np.float64, np.float32, Decimal)
    cells = [[kind(text) for text in ("1.5", "nan", "inf", "-inf")] for kind in kinds]
    rows = plain([mapping({"cells": cells}) for mapping in (dict, OrderedDict, MappingProxyType)])
    assert json.loads(json.dumps(rows)) == [{"cells": [[1.5, None, "inf", "-inf"]] * 4}] * 3
    assert {type(own[0]) for own in rows[0]["cells"]} == {float}
