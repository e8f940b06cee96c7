import io
import zipfile

import pytest
from rdkit import Chem

from tests.public_data import public
from tests.training import Trained, refusal

SPECTRUM = {"params": {"kernel": {"type": "spectrum", "k": 2}}}
WL = {"params": {"kernel": "weisfeiler_lehman"}}


def items(model, file):
    return model.read(file=file)[0].numbers.given()


@pytest.mark.parametrize(
    ("header", "target"),
    [
        (">{label}", None),
        (">s{at} {label}", None),
        (">s{at}|{label}", None),
        (">s{at} label={label} from a gut sample", None),
        (">s{at} [organism=E. coli] [kind={label}]", "kind"),
        (">s{at} from a gut sample {label}", -1),
    ],
)
def test_fasta_headers(header, target):
    records = [("rich", "GCGC\r\ngcgc"), ("poor", "ATAT ATAT"), ("rich", "GGCC*")]
    file = "; a note\n" + "".join(
        f"{header.format(at=at, label=label)}\n{text}\n\n"
        for at, (label, text) in enumerate(records)
    )
    model = Trained("svm", file, target=target, **SPECTRUM)
    assert items(model, file) == ["GCGCgcgc", "ATATATAT", "GGCC"]
    assert model.labels(["GCGCGC", "ATATAT"]) == ["rich", "poor"]


def test_fasta_mistakes_are_named():
    assert refusal(Trained, "svm", ">a b c\nAC\n>d e f\nGT\n", **SPECTRUM).code == "missing_target"
    empty = refusal(Trained, "svm", ">a x\nAC\n>b y\n>c y\nGT\n", **SPECTRUM)
    assert empty.detail == "Record 'b y' (line 3) has no sequence."
    assert "need a kernel" in refusal(Trained, "svm", ">a x\nAC\n>b y\nGT\n").detail


def test_fasta_may_carry_a_structure():
    file = ">a x\nGGGAAACCC\n(((...))) (-1.20)\n>b y\nAAAA\n"
    model = Trained("svm", file, params={"kernel": "rna"})
    assert items(model, file) == [{"sequence": "GGGAAACCC", "structure": "(((...)))"}, "AAAA"]


def test_a_tables_text_column():
    file = "name,dna,label\none,GCGC,rich\ntwo,ATAT,poor\n"
    assert (
        "'name', 'dna'; list the others in ignore"
        in refusal(Trained, "svm", file, **SPECTRUM).detail
    )
    model = Trained("svm", file, ignore=["name"], **SPECTRUM)
    assert model.types == {"dna": "text"}
    assert model.labels(file=file) == model.labels(["GC", "AT"]) == ["rich", "poor"]
    assert model.labels([{"name": "x", "dna": "AT"}]) == model.labels(file=">x\nAT\n") == ["poor"]


def sdf(*molecules):
    blocks = [(Chem.MolToMolBlock(molecule), label) for molecule, label in molecules]
    return "".join(f"{block}> <ring>\n{label}\n\n$$$$\n" for block, label in blocks)


def test_sdf():
    benzene, ethanal = Chem.MolFromSmiles("c1ccccc1"), Chem.AddHs(Chem.MolFromSmiles("CC=O"))
    file = sdf((benzene, "yes"), (ethanal, "no"))
    model = Trained("svm", file, target="ring", **WL)
    ring, chain = items(model, file.replace("\n", "\r\n"))
    assert {bond for _, _, bond in ring["edges"]} == {"aromatic"}
    assert chain == {"nodes": ["C", "C", "O"], "edges": [[0, 1, "single"], [1, 2, "double"]]}
    assert model.labels([chain, ring]) == ["no", "yes"]
    assert refusal(model.labels, file=file.replace(" O ", " Qq")).detail.startswith("Molecule 2 ")


TU = {
    "A": "1, 2\n2, 1\n3, 4\n4, 5\n",
    "graph_indicator": "1\n1\n2\n2\n2\n",
    "graph_labels": "1\n-1\n",
    "node_labels": "0\n1\n0\n0\n2\n",
}


def zipped(parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for part, text in parts.items():
            archive.writestr(f"SET/SET_{part}.txt", text)
    return packed.getvalue()


def test_tu():
    model = Trained("svm", zipped(TU), **WL)
    assert items(model, zipped(TU))[1] == {
        "nodes": ["0", "0", "2"],
        "edges": [[0, 1, ""], [1, 2, ""]],
    }
    assert model.labels([{"nodes": [1, 0], "edges": [[0, 1]]}]) == [1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"A": "1, 3\n"}, "not two nodes of one graph"),
        ({"A": "1, x\n"}, "Line 1 of the A file"),
        ({"node_labels": "0\n"}, "needs 5"),
        ({"graph_indicator": "1\n1\n9\n9\n9\n"}, "from 1 up"),
    ],
)
def test_tu_mistakes_are_named(change, cause):
    assert cause in refusal(Trained, "svm", zipped(TU | change), **WL).detail


def test_promoters_and_peptides_as_they_come():
    fields = {"params": {"kernel": "spectrum"}}
    file = public("structured/promoters.data").read_bytes()
    promoters = Trained("svm", file, target=0, ignore=[1], **fields)
    assert (promoters["rows"], promoters["classes"]) == (106, ["+", "-"])
    assert promoters["metrics"]["accuracy"] > 0.85
    assert (
        Trained("svm", public("structured/peptides-breast.csv").read_bytes(), **fields)["rows"]
        == 949
    )
