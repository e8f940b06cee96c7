import pytest

from tests.training import Trained, refusal

CLEAN = "長さ,width,label\n1.5,2000.25,甲\n2.5,1000.5,甲\n7.25,30.5,乙\n8.5,10.75,乙\n"

SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "cp932": CLEAN.encode("cp932"),
    "a title": "Measurements of 2026\n\n" + CLEAN,
    "a padded title": "Measurements,,\n,,\n" + CLEAN,
    "comments": "# exported\n" + CLEAN + "# end\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "padded cells": CLEAN.replace(",", " , "),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "thousands separators": CLEAN.replace("2000.25", '"2,000.25"').replace("1000.5", '"1,000.5"'),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_saved_form_gives_the_clean_files_model(form):
    model = Trained(file=SAVED_AS[form], scale="none")
    assert model.types == {"長さ": "number", "width": "number"}
    assert model["fit"]["prototypes"] == {"甲": [2, 1500.375], "乙": [7.875, 20.625]}


@pytest.mark.parametrize("text", ["甲", "Mîmî", "50 ℃"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf_8_is_never_taken_for_another_encoding(text, encoding):
    file = "a,label\n" + f"1.5,{text}\n2.25,other\n" * 40
    assert text in Trained(file=file.encode(encoding))["classes"]


def test_rows_whose_names_look_unlike_the_later_ones_are_still_data():
    names = ["abc"] * 25 + [str(at) for at in range(60)]
    file = "".join(f"{'+-'[at % 2]},{name}\n" for at, name in enumerate(names))
    assert Trained(file=file, target=0, types={"x1": "category"})["rows"] == 85


def test_rows_with_names_of_their_own_above_numbered_ones_are_still_data():
    rows = [f"+,gene{at}\n" for at in range(45)] + [f"-,{at}\n" for at in range(45)]
    assert Trained(file="".join(rows), target=0, types={"x1": "category"})["rows"] == 90


def test_a_file_without_a_header_keeps_its_first_row():
    model = Trained(file=CLEAN.partition("\n")[2], target=-1)
    assert (model["rows"], list(model.types)) == (4, ["x0", "x1"])


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("", "no rows"),
        (CLEAN + "1,2,甲,4\n", "Row 5 (line 6) has 4 cells"),
        (CLEAN + '1,2,"甲\n3,4,乙\n', "Line 6 has a quote that never closes"),
        (CLEAN.replace("7.25", "1e999"), "Row 3 (line 4), column '長さ'"),
        ('x,label\n"1,234",a\n"2,345",b\n', "set decimal"),
        (b"%PDF-1.7", "PDF"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(file, cause):
    assert cause in refusal(Trained, file=file).detail
