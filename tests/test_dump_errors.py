"""Each ambiguous or damaged dump is refused with its file, place, cause and way out."""

import gzip
import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bvd
from bvd._cli import main
from bvd._dumps.formats import delimited

LONG = "id,model,prediction,target\n"
MANY = "y,a,b\n" + "1,1,2\n2,1,2\n" * 40


def npy(array, **options):
    file = io.BytesIO()
    np.save(file, array, **options)
    return file.getvalue()


def promising(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<i8", "fortran_order": False, "shape": shape}
    )
    return file.getvalue() + bytes(64)


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(name.replace("_", "."), data)
    return file.getvalue()


def case(name, files, flags, *phrases):
    """The file y is the truth, and the others are passed as predictions."""
    files = files if isinstance(files, dict) else {"a": files}
    return pytest.param(files, flags.split(), phrases, id=name)


CASES = [
    case("empty", "", "", "a has no rows"),
    case("blank", "\n ,,\n", "", "a has no rows"),
    case("only a header", "y_true,m1,m2\n", "", "a has no rows"),
    case("no truth", "a,b\n1,1\n", "", "no truth column", "'a', 'b'", "--truth-column", "--truth "),
    case("no header", "1,1\n2,1\n", "", "no header", "--truth-column 1"),
    case("no truth for an array", npy(np.eye(3)), "", "a has no truth", "--truth FILE"),
    case("two truths", "gold,y_true,m\n1,1,1\n", "", "'gold', 'y_true'", "--truth-column"),
    case("unknown column", MANY, "--by site", "no column 'site'", "'y', 'a', 'b'", "--by"),
    case("short row", MANY + "\n1,2\n", "", "a, line 83, has 2 cells", "header has 3"),
    case("long row", "y,a\n1,1\n1,1,1\n1,1\n", "", "line 3, has 3 cells"),
    case("a short first row", {"a": "x\nx,z,x\nz,z,x\nx,x,z\n", "y": "x\nz\nx\n"}, "", "line 1"),
    case("gap", MANY + "\n,,\n1,,2\n", "", "a, line 84, column 'a'", "--nan-policy omit"),
    case("gap as a word", "y,a,b\nx,x,NaN\n", "", "line 2, column 'b'", "'NaN'", "--nan-policy"),
    case("gap in values", "y,a,b\n1,.5,NA\n", "--loss squared", "line 2, column 'b'", "omit"),
    case("gap in the truth", "y,a\n1,1\nNA,1\n", "--nan-policy omit", "line 3, column 'y'"),
    case(
        "gap in a list",
        '{"y": 1, "samples": [1]}\n{"y": 1, "samples": [1, 1]}',
        "",
        "line 1",
        "omit",
    ),
    case("not a number", "y,a\n1,.5\n2,oops\n", "--loss squared", "line 3", "'oops'", "--missing"),
    case("infinity", "y,a\n1,.5\n2,inf\n", "--loss squared", "line 3, column 'a'", "not finite"),
    case("fractions", "y,a\n1,1\n1.5,2\n", "", "line 3, column 'y'", "--loss squared"),
    case("probabilities", "y,a,b\n1,.9,.8\n0,.4,.2\n", "", "line 2", "--threshold"),
    case("one model's", "y,a,b\n1,.1,.9\n0,.6,.4\n", "--loss log", "sum to 1", "--model-axis 1"),
    case("thousands", "y\ta\n1,234\t5\n", "--loss squared", "line 2", "'1,234'", "--decimal ,"),
    case("negative weight", "y,a,w\n1,1,1\n1,1,-1\n", "--weight-column w", "line 3, column 'w'"),
    case("no group", "y,a,g\n1,1,x\n1,1,\n", "--by g", "line 3, column 'g', is empty"),
    case("a time", "y,a,fit time\n1,1,3\n", "", "column 'fit time'", "--drop-column 'fit time'"),
    case("a fold", "y,a,Fold\n1,1,1\n", "", "column 'Fold'", "--prediction-column"),
    case("a weight", "y,a,weight\n1,1,1\n", "", "--weight-column 'weight'"),
    case(
        "fractions in a column", "y,a,z\n1,1,3\n2,1,.5\n", "", "column 'z'", "fractions", "--drop"
    ),
    case("numbers in a column", "y,a,z\nx,x,3\nv,x,5\n", "", "column 'z'", "numbers", "--drop"),
    case("text in a column", "y,a,z\n1,1,p\n2,1,q\n", "", "column 'z'", "holds text", "--drop"),
    case("a feature", "y,a,age\n" + "1,1,3\n0,1,4\n" * 10, "", "'age'", "none of the truth's"),
    case("a stray file", {"a": "1\n2\n", "b": '["x", "z"]', "y": "1\n1\n"}, "", "b would count"),
    case("nothing in common", "y,a,b\ncat,0,1\ndog,1,1\n", "", "no label in common", "'cat'"),
    case("nor among numbers", "y,a,b\n1,3,4\n2,3,3\n", "", "no label in common", "--loss squared"),
    case("case", "y,a\ncat,cat\ndog,Dog\n", "", "line 3, column 'a'", "'dog'", "--ignore-case"),
    case("codes", "y,a\nV1,V1\n1.1,V1\n1.10,V1\n", "", "line 4", "'1.1'", "--as-text"),
    case("a second header", "label,a\nx,x\nlabel,a\nx,x\n", "", "line 3", "repeats the header"),
    case(
        "pandas' header",
        {"a": "0,1,2\n1,1,0\n2,2,2\n0,1,1\n2,2,1\n", "y": "0\n1\n2\n1\n2\n"},
        "",
        "line 1",
        "header or data",
        "--header",
    ),
    case("first rows", {"a": "p,q,p\nx,x,z\n", "y": "kind\nx\n"}, "", "line 1", "--no-header"),
    case("square", {"a": npy(np.eye(2)), "y": "1\n1\n"}, "", "a is square", "--model-axis 0"),
    case("square text", {"a": "1,1\n1,0\n", "y": "1\n1\n"}, "", "a is square", "--model-axis"),
    case("other axis", {"a": npy(np.ones((2, 3))), "y": "1\n1\n"}, "--model-axis 0", "-axis 1"),
    case("too few", {"a": "p,q\n1,1\n", "y": "1\n1\n1\n"}, "", "y has 3 examples", "a has 1"),
    case("too many", {"a": "p,q\n" + "1,2\n" * 80, "y": "1\n"}, "", "80"),
    case("files differ", {"a": "1\n2\n", "b": "1\n", "y": "1\n2\n"}, "", "b has 1", "--header"),
    case("wide files", {"a": MANY, "b": MANY}, "", "several predictions", "bvd batch"),
    case(
        "other classes",
        {"a": "x,z\n.5,.5\n", "b": "x,w\n.5,.5\n", "y": "label\nx\n"},
        "--loss log",
        "'x', 'z'",
        "'x', 'w'",
    ),
    case(
        "repeated id", "id,y,a\n7,1,1\n8,1,1\n7,1,1\n", "", "line 4", "id 7 of line 2", "--model-"
    ),
    case("late repeat", "id,y,a\n" + "".join(f"{i % 90},1,1\n" for i in range(91)), "", "line 92"),
    case("empty id", "id,y,a\n7,1,1\n,1,1\n", "", "line 3, column 'id', is empty"),
    case("unknown id", {"a": "id,a\nq,1\n", "y": "id,y\np,1\n"}, "", "a, line 2", "'q'", "from y"),
    case("missing id", {"a": "id,a\np,1\n", "y": "id,y\np,1\nq,1\n"}, "", "id 'q'", "omit"),
    case("ids on one side", {"a": "id,a\n1,1\n0,2\n", "y": "1\n2\n"}, "", "y has none", "--drop-"),
    case(
        "unknown ids",
        {"a": "sha,pred\np,1\nq,2\n", "b": "sha,pred\nq,2\np,1\n", "y": "1\n2\n"},
        "",
        "column 'sha'",
        "another order",
        "--id-column 'sha'",
    ),
    case(
        "ids under two names",
        {"a": "id,m\n0,1\n1,2\n", "y": "pic,label\n1,2\n0,1\n"},
        "",
        "--id-column 'pic'",
    ),
    case(
        "an index or ids",
        {"a": ",m,n,o\n0,1,1,1\n1,2,2,2\n", "y": "id,label\n1,2\n0,1\n"},
        "",
        "--id-column ''",
        "--drop-column ''",
    ),
    case("only an index", ",model,pred,y\n0,m,1,1\n1,n,1,1\n", "--nan-policy omit", "none of ids"),
    case(
        "lists or columns",
        '{"choices": ["A"], "answer": "A", "net": "A"}\n' * 2,
        "",
        "'choices'",
        "'net'",
        "--prediction-column",
    ),
    case(
        "row numbers",
        "X,y,a\n" + "".join(f"{i},.5,1\n" for i in range(1, 9)),
        "--loss squared",
        "column 'X'",
        "counts the rows",
    ),
    case("a file of ids", {"a": "1\n", "test_ids": "1\n", "y": "1\n"}, "", "test_ids would count"),
    case(
        "one number or two",
        {"a": "5,1\n4,7\n", "b": "5,1\n4,7\n", "y": "5\n4\n"},
        "--loss squared",
        "a, line 1",
        "--decimal ,",
        "--separator ,",
    ),
    case("totals", ",y,a\n0,1,2\n1,3,4\nMean,2,3\n", "--loss squared", "line 4", "'Mean'"),
    case(
        "a header or a class", {"a": "p,q\nq,q\np,p\n", "y": "kind\np\nq\n"}, "", "--truth-header"
    ),
    case("an open quote", 'y,a\nx,x\nz,"z\nx,x\nz,z\n', "", "line 3", "opens a quote"),
    case("two stray quotes", 'y\ta\nx\t"x\nz\tz\nx\t"x\nz\tz\n', "", "line 2", "opens a quote"),
    case(
        "a comment in JSON",
        {"a.jsonl": '// run 1\n{"y": 1, "a": 1}\n'},
        "",
        "line 1",
        "not valid JSON",
    ),
    case("no ids", "model,pred,y\nm,1,1\nn,1,1\n", "", "none of ids", "--id-column"),
    case("a pair twice", LONG + "p,m,1,1\np,n,1,1\np,m,2,1\n", "", "line 4", "line 2", "'m'"),
    case("a pair missing", LONG + "p,m,1,1\np,n,1,1\nq,m,2,1\n", "", "'n'", "'q'", "omit"),
    case("no model", LONG + "p,m,1,1\np,,1,1\n", "", "line 3, column 'model', is empty"),
    case("truths differ", LONG + "p,m,1,1\np,n,1,2\n", "", "two truths", "line 3", "line 2"),
    case(
        "truth files differ",
        {"a": MANY, "y": "1\n" * 80},
        "",
        "two truths",
        "a, line 3",
        "y, line 2",
    ),
    case("bad JSON", "[[1, 2],\n [3, ", "", "a, line 2", "not valid JSON"),
    case("a bad line", '{"y": 1, "a": 1}\n' * 150 + '{"y": 1, "a"\n', "", "a, line 151"),
    case(
        "a late model",
        '{"y":1,"a":1,"b":1}\n' * 150 + '{"y":1,"a":1,"b":1,"c":1}',
        "",
        "line 151",
        "'c'",
    ),
    case("deep JSON", "[" * 100_000, "", "not valid JSON"),
    case("objects", '{"y": 1, "samples": [{"t": 1}]}\n' * 2, "", "'samples' holds objects"),
    case("Latin-1", "y,a\nx,x\né,x\n".encode("latin-1"), "", "a, line 3", "--encoding cp1252"),
    case(
        "late Latin-1", (MANY + "1,1,1\n" * 20000 + "1,é,1\n").encode("latin-1"), "", "line 20,082"
    ),
    case("a pickle", pickle.dumps([1]), "", "never unpickles"),
    case("pickled objects", npy(np.array([{}])), "", "never unpickles"),
    case("pickled member", zipped(p_npy=npy(np.array([{}]))), "", "array 'p'", "never unpickles"),
    case("a checkpoint", zipped(data_pkl="", version=""), "", "never unpickles"),
    case("a workbook", zipped(mimetype="", content_xml=""), "", "workbook", "CSV"),
    case("binary", b"\x89HDF\r\n\x1a\n", "", "binary format"),
    case("cut npy", npy(np.eye(9))[:-1], "", "cut short", "promises 648 bytes, and 647"),
    case("huge npy", promising((2**40, 2**40)), "", "cut short", "64 follow"),
    case("huge member", zipped(p_npy=promising((2**40,))), "", "cut short", "64 follow"),
    case("cut gzip", gzip.compress(MANY.encode())[:-9], "", "a is cut short"),
    case("cut Parquet", pd.DataFrame({"y": [1], "a": [1]}).to_parquet()[:-5], "", "a is cut short"),
    case("four axes", npy(np.ones((2, 2, 2, 2))), "", "(2, 2, 2, 2)", "three axes"),
    case(
        "a flipped bit",
        zipped(y_npy=npy(np.arange(3))).replace(b"\2" + bytes(7), b"\3" + bytes(7)),
        "",
        "damaged",
        "CRC",
    ),
    case("complex", npy(np.ones(2, complex)), "", "complex128"),
    case(
        "Weka's confidence",
        "inst#,actual,predicted,error,prediction\n1,1:a,1:a,,1\n",
        "--loss log",
        "-distribution",
    ),
    case(
        "Weka's folds", "inst#,actual,predicted,error\n1,1,1,0\n1,2,2,0\n", "", "line 3", "repeats"
    ),
    case("sparse ARFF", "@relation r\n@attribute y real\n@data\n{0 1}\n", "", "sparse"),
]


pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize("chunk_bytes", [150, delimited.CHUNK_BYTES], ids=["in blocks", "at once"])
@pytest.mark.parametrize(("files", "flags", "phrases"), CASES)
def test_the_command_refuses(files, flags, phrases, chunk_bytes, capsys, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", chunk_bytes)
    for name, data in files.items():
        Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    paths = [name for name in files if name != "y"] + ["--truth", "y"] * ("y" in files)
    status, (out, err) = main(["decompose", *paths, *flags]), capsys.readouterr()
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert [phrase for phrase in phrases if phrase not in err] == [], err


@pytest.mark.parametrize(
    ("text", "options", "phrase"),
    [
        ("a,b\n1,1\n", {}, "truth_column=NAME, or give the truth's own file with truth=FILE."),
        ("y,a,fold\n1,1,1\n", {}, "drop_column='fold', or"),
        ("y,a\nx,X\n", {}, "ignore_case=True if they are one class, or ignore_case=False if"),
        (LONG + "p,m,1,1\nq,n,1,1\n", {}, "nan_policy='omit'."),
        ("y,a\n1,\n1,.5\n", {"loss": "squared"}, "line 2, column 'a'"),
        (MANY, {"separator": "::"}, "separator=';', or"),
        (MANY, {"encoding": "rot13"}, "encoding='cp1252'."),
    ],
)
def test_in_python_the_way_out_is_a_keyword(text, options, phrase):
    Path("a.csv").write_text(text)
    with pytest.raises(ValueError, match=r".") as error:
        bvd.read_dump("a.csv", **options)
    assert phrase in str(error.value)


def test_files_that_are_missing_or_given_twice():
    Path("a.csv").write_text(MANY)
    with pytest.raises(FileNotFoundError, match=r"b\*\.csv matches no file"):
        bvd.read_dump("b*.csv")
    with pytest.raises(FileNotFoundError, match="no truth file gold"):
        bvd.read_dump("a.csv", truth="gold")
    with pytest.raises(ValueError, match="given twice"):
        bvd.read_dump(["a.csv", "./*.csv"])
    with pytest.raises(TypeError, match="no option 'truth_col'"):
        bvd.read_dump("a.csv", truth_col="y")


def test_a_sparse_long_table_that_memory_cannot_hold_is_refused():
    rows = np.arange(1_000_000)
    pd.DataFrame({"id": rows, "model": rows, "pred": 1, "y": 1}).to_parquet("long.parquet")
    with pytest.raises(ValueError, match=r"long\.parquet.* would take 4,000 GB"):
        bvd.read_dump("long.parquet", nan_policy="omit")
