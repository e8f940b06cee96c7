"""Bytes to text."""

from charset_normalizer import from_bytes

from bunrui.errors import InputError, quote

_ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252"]
_BINARY_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1": "Parquet",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook",
    b"%PDF": "a PDF",
}


def decode(content: bytes, encoding: str | None) -> str:
    for signature, kind in _BINARY_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"The file is {kind}; send CSV or LIBSVM text.", code="unknown_format")
    if encoding is not None:
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, ValueError) as error:
            raise InputError(
                f"The file cannot be read with encoding {quote(encoding)}.", code="unknown_encoding"
            ) from error
    # Its guess from letter frequencies can outrank UTF-8, which is never valid by accident.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
    match = min(matches, key=lambda found: (found.encoding != "utf_8", found), default=None)
    if match is None:
        raise InputError(
            "The file is not text in UTF-8, UTF-16, cp932 or cp1252; name its encoding.",
            code="unknown_encoding",
        )
    return str(match)
