import pytest

from tests.data.reading import read, rows_of


def labelled(words):
    return "size,label\n" + "".join(
        f"{at}.5,{word}\n" for at, word in enumerate(words.split() * 20)
    )


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "città così"),
        ("cp1252", "£5 £7"),
        ("cp932", "陽性 陰性"),
        ("cp1250", "červený žlutý"),
        ("cp1251", "Москва Казань"),
        ("cp949", "서울 부산"),
        ("gb18030", "北京 上海"),
    ],
)
def test_a_guess_is_named_with_a_word(encoding, words):
    table = read(labelled(words).encode(encoding))
    assert [row[1] for row in rows_of(table)[:2]] == words.split()
    (note,) = table.notes
    assert encoding in note and "set encoding" in note
    assert any(word.strip("57") in note for word in words.split())
    assert not read(labelled(words).encode(encoding), encoding=encoding).notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("words", ["a b", "é b", "GIFé b"])
def test_unicode_is_no_guess(encoding, words):
    table = read(labelled(words).encode(encoding))
    assert (rows_of(table)[0][1], table.notes) == (words.split()[0], [])


def test_the_training_files_code_page_wins_where_it_fits():
    like = read(labelled("ｱｲｳ ｶｷｸ").encode("cp932"), encoding="cp932")
    for word, encoding in [("ｱ", "cp932"), ("円", "cp932"), ("ｱ", "utf-8"), ("café", "cp1252")]:
        assert rows_of(read(labelled(word).encode(encoding), like))[0][1] == word
