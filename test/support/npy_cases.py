"""`.npy` files as users save them. Both `einkorn run` and a build's own program must read them."""

import io
import struct

import numpy as np
from einkorn_run import type_name

VALUES = np.arange(24).reshape(2, 3, 4)
SHAPE = "[2, 3, 4]"


def saved(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def raw(dictionary, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(dictionary)) + dictionary.encode() + data


def narrow_floats():
    """Each is a type, a code that is 1.5 in it, its largest value, and its least."""
    yield "bf16", np.uint16(0x3FC0), np.inf, 2.0**-133
    yield "f8e4m3", np.uint8(0x3C), 448, 2.0**-9
    yield "f8e5m2", np.uint8(0x3E), 57344, 2.0**-16
    yield "f8e4m3fnuz", np.uint8(0x44), 240, 2.0**-10
    yield "f8e5m2fnuz", np.uint8(0x42), 57344, 2.0**-17


def good():
    """Each is a declared type, a file's bytes, and what copying it to a result must give."""
    for code in ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]:
        array = VALUES.astype(code)
        yield type_name(code) + SHAPE, saved(array), array
    array = VALUES.astype("f4")
    yield "f32" + SHAPE, saved(np.asfortranarray(array.astype(">f4")), (2, 0)), array
    yield "f32" + SHAPE, saved(array, (3, 0)), array
    odd = '{"shape":(2L,3L,4L),"fortran_order":False,"descr":"<f4"} '
    yield "f32" + SHAPE, raw(odd, array.tobytes()), array
    for array in [np.array(2.5), np.zeros((0, 3))]:
        yield f"f64{list(array.shape)}", saved(array), array

    for name, code, largest, least in narrow_floats():
        codes = np.full(2, code)
        for carrier in [codes, codes.view(f"V{code.itemsize}")]:
            yield f"{name}[2]", saved(carrier), np.full(2, 1.5, "f4")
        given = np.array([-1.501, 3.4e38, np.nan, least / 2, 1.5 * least, -least], "f4")
        yield (
            f"{name}[6]",
            saved(given),
            np.array([-1.5, largest, np.nan, 0, 2 * least, -least], "f4"),
        )
    dictionary = "{'descr': '<f1', 'fortran_order': False, 'shape': (1,)}"
    yield "f8e5m2[1]", raw(dictionary, b"\xfc"), np.array([-np.inf], "f4")


def copying_graph(cases):
    parameters = ", ".join(f"x{n}: {declared}" for n, (declared, _, _) in enumerate(cases))
    results = ", ".join(f"y{n}" for n in range(len(cases)))
    body = " ".join(f"y{n} = x{n};" for n in range(len(cases)))
    return f"export graph copy({parameters}) -> ({results}) {{ {body} }}"


def write_inputs(cases, folder):
    for n, (_, contents, _) in enumerate(cases):
        (folder / f"x{n}.npy").write_bytes(contents)
    return [f"x{n}=x{n}.npy" for n in range(len(cases))]


def check_results(cases, folder):
    for n, (declared, _, wanted) in enumerate(cases):
        np.testing.assert_array_equal(np.load(folder / f"y{n}.npy"), wanted, declared, strict=True)
