"""Zip files of arrays, read in memory and within limits."""

import io
import math
import zipfile
from collections.abc import Mapping

import numpy as np

from bunrui.data.limits import check_expanded
from bunrui.errors import InputError
from bunrui.numerics.arrays import Array


class Archive:
    def __init__(self, content: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        check_expanded(sum(member.file_size for member in self._zip.infolist()))
        self.names = [name for name in self._zip.namelist() if not name.endswith("/")]
        self._arrays: dict[str, Array] = {}

    def read(self, name: str, most: int = -1) -> bytes:
        with self._zip.open(name) as member:
            return member.read(most)

    def array(self, name: str) -> Array:
        """Unlike np.load, it allocates nothing on the header's word."""
        if name not in self._arrays:
            file, formats = io.BytesIO(content := self.read(name)), np.lib.format
            first = formats.read_magic(file) == (1, 0)
            read = formats.read_array_header_1_0 if first else formats.read_array_header_2_0
            shape, by_column, dtype = read(file)
            if dtype.hasobject:
                raise InputError("An array in the file holds a pickle.", code="pickle_refused")
            flat = np.frombuffer(content, dtype, offset=file.tell())
            if len(flat) != math.prod(shape):
                raise ValueError(f"{name} is not as long as its shape says")
            self._arrays[name] = flat.reshape(shape, order="F" if by_column else "C").copy("K")
        return self._arrays[name]


def zipped(files: Mapping[str, bytes]) -> bytes:
    """With fixed dates, so that the same model always gives the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()
