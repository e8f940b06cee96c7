"""Only the table is read, and all of it."""

import csv
import io
from contextlib import suppress

import numpy as np
import pytest

from bunrui.data.readers import csv_file, csv_records
from tests.data.reading import read, rows_of
from tests.data.test_formats import workbook
from tests.training import Trained, refusal

HEADER = "kind,mass,depth,site\n"
ROWS = [
    ["ab"[at % 2], f"{at * 7 % 23}.25", f"{at * 5 % 17 + 3}", "nsw"[at % 3]] for at in range(24)
]


def lines(rows):
    return "".join(",".join(row) + "\n" for row in rows)


def total(rows, word="Total", share=1):
    mass, depth = (round(sum(float(row[at]) for row in rows) / share, 2) for at in (1, 2))
    return f"{word},{mass},{depth},\n"


def as_workbook(text):
    def typed(cell):
        with suppress(ValueError):
            return float(cell)
        return cell or None

    return workbook(Data=[list(map(typed, row)) for row in csv.reader(io.StringIO(text))])


DATA, FIRST, SECOND = lines(ROWS), lines(ROWS[:12]), lines(ROWS[12:])
CLEAN = HEADER + DATA
SKIPPED = {
    "units": (HEADER + ",kg,cm,\n" + DATA, "1 row of units or further headings: 'kg, cm'"),
    "signs": (HEADER + ",€,%,\n" + DATA, "'€, %'"),
    "dashes": (HEADER + ",-,-,\n" + DATA, "'-, -'"),
    "brackets": (HEADER + "[-],[g],(m),[-]\n" + DATA, "[g], (m)"),
    "a survey's second header": (HEADER + "Answer,,,Answer\n" + DATA, "'Answer, Answer'"),
    "a source": (CLEAN + "Source: the survey, 2026\n", "1 row of notes: 'Source: the survey"),
    "notes": (CLEAN + "\nCounted by the night shift\n* estimated\n", "2 rows of notes"),
    "a total": (CLEAN + total(ROWS), "1 row of totals: 'Total, "),
    "a total on top": (HEADER + total(ROWS) + DATA, "1 row of totals"),
    "a total with no word": (CLEAN + total(ROWS, ""), "1 row of totals"),
    "a total in another language": (CLEAN + total(ROWS, "Yhteensä"), "Yhteensä"),
    "a total and a mean": (CLEAN + total(ROWS) + total(ROWS, "Mean", 24), "2 rows of totals"),
    "a marker among numbers": (CLEAN + ",Total,99,\n", "1 row of totals"),
    "subtotals": (
        HEADER + FIRST + total(ROWS[:12], "Subtotal") + SECOND + total(ROWS[12:], "Subtotal")
        + total(ROWS, "Grand total"),
        "3 rows of totals",
    ),
    "groups' totals": (
        HEADER + FIRST + total(ROWS[:12], "May Total") + SECOND + total(ROWS[12:], "June Total"),
        "2 rows of totals",
    ),
    "a summary": (CLEAN + "\nBy kind\nkind,rows\na,12\nb,12\n", "of another table"),
    "a wider table": (CLEAN + "\nwho,when,why,how,what\nKim,May,-,-,x\n", "of another table"),
    "joined files": (HEADER + FIRST + HEADER + SECOND, "1 row of repeated headers"),
    "joined with marks": (HEADER + FIRST + "\ufeff" + HEADER + SECOND, "repeated headers"),
    "joined with titles and units": (
        "".join(f"Survey\n{HEADER},kg,cm,\n{part}" for part in (FIRST, SECOND)),
        "3 rows of repeated headers",
    ),
    "joined with totals": (
        HEADER + FIRST + total(ROWS[:12]) + HEADER + SECOND + total(ROWS[12:]),
        "2 rows of totals",
    ),
}  # fmt: skip


@pytest.mark.parametrize("save", [str, as_workbook])
@pytest.mark.parametrize("kind", SKIPPED)
def test_what_is_not_data_is_skipped_and_reported(kind, save):
    file, report = SKIPPED[kind]
    table = read(save(file))
    assert (table.header, rows_of(table)) == (HEADER.strip().split(","), ROWS)
    assert table.columns[1].numbers.tolist() == [float(row[1]) for row in ROWS]
    assert report in " ".join(table.notes)


@pytest.mark.parametrize("kind", SKIPPED)
def test_a_training_file_is_scored_by_its_data(kind):
    file = SKIPPED[kind][0]
    table = read(file, like=read(file))
    assert rows_of(table) == ROWS
    assert table.notes


@pytest.mark.parametrize("kind", SKIPPED)
def test_a_large_file_is_not_read_again(kind, monkeypatch):
    monkeypatch.setattr(csv_records, "_PIECE", 90)
    monkeypatch.setattr(csv_file, "_BYTES_KEPT_AS_TEXT", 0)
    passes, chunks = [], csv_records.CsvFile.chunks
    monkeypatch.setattr(csv_records.CsvFile, "chunks", lambda *a: passes.append(1) or chunks(*a))
    table = read(SKIPPED[kind][0])
    assert np.array_equal(table.columns[2].numbers, [float(row[2]) for row in ROWS])
    assert (len(passes), rows_of(table)) == (1, ROWS)


KEPT = {
    "a class called Total": CLEAN.replace("\nb,", "\nTotal,"),
    "one row called Total": CLEAN + "Total,3.25,4,n\n",
    "a level called Response": CLEAN.replace("\na,", "\nResponse,").replace(",n\n", ",Response\n"),
    "a rare first row": HEADER + "z,,,n\n" + DATA,
    "a first row with its units": HEADER + "z,3kg,4cm,\n" + DATA,
    "a sparse last row": CLEAN + "a,,,\n",
    "a last row of numbers only": CLEAN + ",4.25,7,\n",
    "a new kind after a gap": CLEAN + "\nz,,,\n",
    "a gap": HEADER + FIRST + "\n" + SECOND,
    "words after a gap": HEADER + FIRST + "\na,lost,broken,n\n" + SECOND,
    "a missing marker": HEADER + FIRST + ",unknown,,\n" + SECOND,
}


@pytest.mark.parametrize("save", [str, as_workbook])
@pytest.mark.parametrize("kind", KEPT)
def test_a_real_row_stays(kind, save):
    written = [line.split(",") for line in KEPT[kind].split()[1:]]
    for like in (None, read(CLEAN)):
        table = read(save(KEPT[kind]), like)
        assert (rows_of(table), table.notes) == (written, [])


@pytest.mark.parametrize("row", ["Total,1.5,2,", "Note: see above,,,", "new,unknown,,", "No,,,No"])
def test_a_doubtful_row_is_scored(row):
    like = read(CLEAN)
    for file in (f"{CLEAN}{row}\n", f"{HEADER}{row}\n{DATA}", f"{HEADER}{row}\n"):
        assert row.split(",") in rows_of(read(file, like))


@pytest.mark.parametrize("last", ["a", "a,3.2", "unseen", "unseen,3.25,4"])
def test_a_row_cut_short_is_an_error(last):
    file = HEADER + FIRST + "# checked\n" + SECOND + last
    assert "Row 25 (line 27) has" in refusal(read, file).detail


def test_joined_files_in_another_order_are_refused():
    assert "another order" in refusal(read, CLEAN + "kind,depth,mass,site\n" + DATA).detail


def test_rows_keep_their_places():
    file = f"Survey\n{HEADER},kg,cm,\n{FIRST}\n# checked\n{HEADER}{SECOND}"
    assert read(file).where(12) == "Row 13 (line 19)"
    assert read(as_workbook(file)).where(12) == "Row 13 (sheet row 19)"


def test_totals_with_decimal_commas():
    table = read((CLEAN + total(ROWS)).replace(",", ";").replace(".", ","))
    assert (table.size, table.decimal) == (24, ",")


def test_a_row_of_missing_markers_survives_in_a_large_file(monkeypatch):
    monkeypatch.setattr(csv_records, "_PIECE", 20)
    monkeypatch.setattr(csv_file, "_BYTES_KEPT_AS_TEXT", 0)
    assert read("a,b\n" + "1,x\n" * 30 + "NA,\n" + "2,y\n" * 30).size == 61


def test_a_markdown_table():
    rows = [HEADER.strip().split(","), [":---", "---:", "---", "---"], *ROWS]
    table = read("```\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows) + "```\n")
    assert (table.header, rows_of(table)) == (rows[0], ROWS)


@pytest.mark.parametrize("delimiter", ", \t")
def test_the_row_names_of_r(delimiter):
    rows = ['"mass","kind"', *(f'"car {at}",{at % 3}.5,"{"ab"[at % 2]}"' for at in range(6))]
    table = read("\n".join(rows).replace(",", delimiter))
    assert (table.header, rows_of(table)[1]) == (["mass", "kind"], ["1.5", "b"])


def test_a_header_that_only_lacks_a_name_is_refused():
    assert refusal(read, "a,b\n1.5,2,x\n2.5,3,y\n3.5,1,x\n").code == "wrong_width"


def test_a_second_parts_title_is_skipped_when_scoring_too():
    model = Trained(file="size,n,label\n1.5,1,a\n9.5,2,b\n")
    assert model.labels(file="size,n\n1.5,1\n2.5,1\n\nNorth,\nsize,n\n9.5,2\n") == ["a", "a", "b"]
