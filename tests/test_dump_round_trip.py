"""Random predictions, written in every format and shape, and then damaged."""

import json
import random
import zlib

import numpy as np
import pytest
from dump_forms import FORMS, draw

import bvd
from bvd._cli import main
from bvd._dumps import blocks
from bvd._dumps.formats import columnar, delimited

DAMAGES_PER_KIND = 5

forms = pytest.mark.parametrize(
    ("shape", "suffix", "kinds"),
    FORMS,
    ids=[f"{shape.__name__}-{suffix}" for shape, suffix, _ in FORMS],
)


def write(shape, suffix, kind, folder, attempt=0):
    sample = draw(kind, zlib.crc32(f"{shape.__name__} {suffix} {kind} {attempt}".encode()))
    folder.mkdir()
    paths, options = shape(sample, folder, suffix)
    return sample, paths, options


def about(result):
    fields = result.to_dict().items()
    return {name: pytest.approx(x, rel=1e-12) if type(x) is float else x for name, x in fields}


def as_arguments(paths, options):
    arguments = list(map(str, paths if isinstance(paths, list) else [paths]))
    for name, value in options.items():
        arguments += [f"--{name.replace('_', '-')}", *[str(value)] * (value is not True)]
    return arguments


@forms
def test_read_dump_gives_the_same_result(shape, suffix, kinds, tmp_path):
    for kind in kinds:
        sample, paths, options = write(shape, suffix, kind, tmp_path / kind)
        dump = bvd.read_dump(paths, **options, **sample.options)
        options = sample.options | {"ties": "lowest"}
        expected = bvd.reference.decompose(sample.truth, sample.predictions, **options)
        result = bvd.decompose(dump.y_true, dump.predictions, **options)
        assert result.to_dict() == about(expected), kind
        assert np.asarray(dump.predictions).shape == sample.predictions.shape
        assert sorted(dump.y_true.tolist()) == sorted(sample.truth.tolist())
        assert len(dump.model_names) == expected.n_models


@forms
def test_the_command_gives_it_from_small_blocks(
    shape, suffix, kinds, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 150)
    for module in blocks, columnar:
        monkeypatch.setattr(module, "BLOCK_CELLS", 40)
    for kind in kinds:
        sample, paths, options = write(shape, suffix, kind, tmp_path / kind, attempt=1)
        arguments = as_arguments(paths, options | sample.options | {"format": "json"})
        status, (out, err) = main(["decompose", *arguments]), capsys.readouterr()
        assert status == 0, (kind, err)
        expected = bvd.reference.decompose(sample.truth, sample.predictions, **sample.options)
        assert json.loads(out) == about(expected), kind


def damage(data, rng):
    data, at = bytearray(data), rng.randrange(len(data))
    at = rng.choice([at, at % 200, len(data) - 1 - at % 200 % len(data)])
    match rng.randrange(5):
        case 0:
            del data[at:]
        case 1:
            data[at] ^= 1 << rng.randrange(8)
        case 2:
            data[at : at + 4] = rng.choice([b"\xff\xff\xff\x7f", b"\0\0\0\0", rng.randbytes(4)])
        case 3:
            del data[at : at + rng.randrange(1, 30)]
        case 4:
            data[at:at] = rng.choice([b'"', b",", b"\n", b"[", b"]", b"{", b" ", b"-", b"9" * 30])
    return data


@forms
def test_a_damaged_copy_gives_an_error_or_a_result(shape, suffix, kinds, tmp_path, request):
    rng = random.Random(request.node.name)
    for kind in rng.sample(kinds, 2):
        sample, paths, options = write(shape, suffix, kind, tmp_path / kind)
        files = sorted((tmp_path / kind).iterdir())
        for _ in range(DAMAGES_PER_KIND):
            file = rng.choice(files)
            whole = file.read_bytes()
            file.write_bytes(damage(whole, rng))
            outcome = outcome_of(paths, options | sample.options)
            assert isinstance(outcome, bvd.Dump) or str(tmp_path) in outcome, (file, outcome)
            file.write_bytes(whole)


def outcome_of(paths, options):
    try:
        return bvd.read_dump(paths, **options)
    except ValueError as error:
        return str(error)
