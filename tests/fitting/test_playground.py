from bunrui.fitting.playground import play
from bunrui.schemas.pictures import PlaygroundRequest

PLANE = {"points": [[x, x % 2] for x in (-4, -3, -2, 2, 3, 4)], "labels": [0, 0, 0, 1, 1, 1]}


def test_every_prototype_is_marked():
    params = {"prototypes_per_class": 2}
    result = play(PlaygroundRequest(**PLANE, algorithm="piecewise_linear", params=params))
    assert [x > 0 for x, _ in result.prototypes] == [False, False, True, True]
    assert result.prototype_classes == [0, 0, 1, 1]
