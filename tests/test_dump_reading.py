"""Files as people save them, and which columns and rows bvd takes from them."""

import io
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bvd
from bvd._dumps.formats import delimited

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs third-party data")

ROWS = "cat,cat,cat,dog\ndog,dog,bird,dog\nbird,cat,cat,bird\némeu,émeu,émeu,émeu\n"
ROWS += "dog,cat,bird,dog\ncat,dog,dog,bird\n"
CLEAN = "y_true,m1,m2,m3\n" + ROWS
NUMBERS = "y_true,m1,m2,m3\n9,9,9,10\n10,10,2,10\n2,9,9,2\n11,11,11,11\n10,9,2,10\n9,10,10,2\n"
VALUES = "y_true,m1,m2,m3\n1.5,1.25,1.75,2\n-2,-1.5,-2.5,-3\n10,9,10.5,12\n"


pytestmark = pytest.mark.usefixtures("in_empty_folder")


def save(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def terms(dump, **options):
    result = bvd.decompose(dump.y_true, dump.predictions, **options)
    return pytest.approx((result.loss, result.bias, result.variance), abs=1e-10)


def cells(paths, **options):
    dump = bvd.read_dump(paths, **options)
    return dump.y_true.tolist(), np.asarray(dump.predictions).tolist()


def on_each_line(text, change):
    return "".join(change(i, line) + "\n" for i, line in enumerate(text.splitlines()))


SAVINGS = {
    "as it is": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", " | "),
    "aligned with spaces": lambda text: "  " + text.replace(",", "   ").replace("\n", " \n "),
    "spaces around cells": lambda text: text.replace(",", " , "),
    "quotes after spaces": lambda text: on_each_line(
        text, lambda _, line: '"' + line.replace(",", '", "') + '"'
    ),
    "a BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no last newline": lambda text: text.rstrip(),
    "a title": lambda text: "Run 12 predictions\n\n" + text,
    "a padded title": lambda text: "Run 12,,,\nmodel,bert,,\n,,,\n" + text,
    "a title with commas": lambda text: "Exported on 2 May, by the lab\n" + text,
    "a year as the title": lambda text: "2024\n" + text,
    "a title in brackets": lambda text: "[INFO] results\n" + text,
    "Excel's hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "comments": lambda text: "# made by hand\n# a,b,c,d\n" + text,
    "a header as a comment": lambda text: "# " + text,
    "blank rows": lambda text: text.replace("\n", "\n\n,,,\n  \n"),
    "rows of empty quotes": lambda text: text + '"","","",""\n',
    "empty columns": lambda text: on_each_line(text, lambda _, line: f",{line},,"),
    "a last separator": lambda text: on_each_line(text, lambda i, line: line + "," * bool(i)),
    "capitals": lambda text: text.replace("y_true", "Y True").replace("m1", "M1"),
    "pandas' index": lambda text: on_each_line(
        text, lambda i, line: f"{i - 1 if i else ''},{line}"
    ),
    "that index twice": lambda text: on_each_line(
        text, lambda i, line: f"{i % 2},{i},{line}" if i else f",Unnamed: 0,{line}"
    ),
    "R's row names": lambda text: on_each_line(
        text, lambda i, line: (f'"{i}",' * bool(i) + line).replace(",", " ")
    ),
    "models of one name": lambda text: text.replace("m1,m2,m3", "pred,pred,pred"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", [CLEAN, NUMBERS, VALUES], ids=["text", "numbers", "values"])
def test_a_file_as_people_save_it_gives_the_clean_result(text, saving):
    dump = bvd.read_dump(save("dump.csv", SAVINGS[saving](text)))
    if text is VALUES:
        assert terms(dump, loss="squared") == (19 / 24, 7 / 54, 143 / 216)
    else:
        assert terms(dump) == (1 / 2, 4 / 9, 1 / 3)


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("loss", [None, "squared"])
def test_decimal_commas(separator, loss):
    path = save("dump.csv", VALUES.replace(",", separator).replace(".", ","))
    assert cells(path, loss=loss) == cells(save("clean.csv", VALUES))


def test_the_first_decimal_comma_may_come_late():
    path = save("dump.csv", "y;a\n" + "1;2\n" * 300 + "1;2,5\n")
    assert cells(path, loss="squared")[1][-1] == [2.5]


def test_a_column_of_decimal_commas_is_one_column():
    save("y.txt", "1,5\n-2\n10\n")
    path = save("dump.csv", "a;b\n1,25;1\n2;2\n3;3\n")
    assert cells(path, truth="y.txt", loss="squared")[0] == [1.5, -2, 10]


@pytest.mark.parametrize(("header", "decimal"), [("value\n", None), ("", ",")])
def test_files_of_one_column_may_all_have_decimal_commas(header, decimal):
    files = [save(name, header + "5,12\n4,7\n") for name in ("a.csv", "b.csv", "y_true.csv")]
    assert cells(files, loss="squared", decimal=decimal) == ([5.12, 4.7], [[5.12] * 2, [4.7] * 2])


@pytest.mark.parametrize("suffix", ["parquet", "feather", "json"])
@pytest.mark.parametrize("name", [None, "id"])
def test_an_index_that_is_saved_only_as_a_note_still_joins(name, suffix):
    def write(frame, path):
        frame = frame.rename_axis(name)
        return getattr(frame, f"to_{suffix}")(
            path, **{"orient": "split"} if suffix == "json" else {}
        )

    frame = pd.read_csv(io.StringIO(CLEAN))
    write(frame[["y_true"]], "truth")
    write(frame.drop(columns="y_true").iloc[::-1], "reversed")
    assert terms(bvd.read_dump("reversed", truth="truth")) == (1 / 2, 4 / 9, 1 / 3)


def test_answers_may_be_wrapped_in_a_list_of_one():
    record = {"doc": {"text": "?"}, "target": "1", "filtered_resps": [["1", "2", "1/2"]], "f": 1.0}
    assert cells(save("samples.jsonl", json.dumps(record))) == ([1], [[1, 2, "1/2"]])


def test_an_index_and_one_column_of_any_name():
    files = [save(name, '"","x"\n"1",0\n"2",1\n') for name in ("a.csv", "b.csv")]
    assert cells(files, truth=save("t.csv", ",species\n0,1\n1,1\n")) == ([1, 1], [[0, 0], [1, 1]])


def test_labels_that_look_like_comments_or_names_stay_data():
    for a, b in [("#b", "#a"), ("y", "y")]:
        truth = save("t.json", json.dumps([a, b, b]))
        path = save("dump.csv", f"{a};{a}\n{b};{b}\n{b};{b}\n")
        assert cells(path, truth=truth)[1] == [[a, a], [b, b], [b, b]]


def test_a_number_is_one_label_however_it_is_spelt():
    big = 2**53 + 1
    path = save("dump.csv", f"y,a,b,c\n1,1.0,+1,1e0\n{big},{big}.0,{big - 1},0.0\n")
    assert cells(path) == ([1, big], [[1, 1, 1], [big, big - 1, 0]])


def test_an_accent_is_one_letter_however_it_is_saved():
    assert cells(save("dump.csv", "y,a\n\xe9,e\u0301\n")) == (["\xe9"], [["\xe9"]])


def test_as_text_keeps_spellings_apart():
    path = save("dump.csv", "y,a,b\n007,7,007\n250.1,250.10,250.1\n")
    assert cells(path, as_text=True) == (["007", "250.1"], [["7", "007"], ["250.10", "250.1"]])


def test_true_is_1_only_beside_a_truth_of_flags():
    assert cells(save("flags.csv", "y,a,b\nTrue,1,TRUE\nFalse,0,true\n"))[1] == [[1, 1], [0, 1]]
    path = save("words.csv", "y,a,b\n1,true,1\nmaybe,maybe,1\n")
    assert cells(path)[1] == [["true", 1], ["maybe", 1]]


def test_ignore_case_merges_or_parts_labels():
    path = save("dump.csv", "y,a,b\nCat,cat,CAT\ndog,dog,Cat\n")
    merged, parted = (bvd.read_dump(path, ignore_case=each) for each in (True, False))
    assert bvd.decompose(merged.y_true, merged.predictions).loss == 0.25
    assert bvd.decompose(parted.y_true, parted.predictions).loss == 0.75


@pytest.mark.parametrize("word", ["NA", "nan", "None", "NULL", "N/A"])
def test_a_word_for_missing_is_a_label_only_if_a_text_truth_has_it(word):
    dump = bvd.read_dump(save("label.csv", f"y,a,b\nno,{word},no\n{word},no,{word}\n"))
    assert dump.predictions[0, 0] == word
    assert f"since the truth has them: {word!r}" in dump.description
    path = save("gap.csv", f"y,a,b\nno,{word},no\nyes,no,yes\n")
    assert cells(path, nan_policy="omit")[1] == [[None, "no"], ["no", "yes"]]


def test_a_late_truth_makes_an_early_word_a_label(monkeypatch, capsys):
    from bvd._cli import main

    monkeypatch.setattr(delimited, "CHUNK_BYTES", 64)
    save("dump.csv", "y,a,b\n1,None,1\n" + "1,1,1\n" * 100 + "other,1,1\nNone,None,None\n")
    assert main(["decompose", "dump.csv", "--nan-policy", "omit", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["loss"] == pytest.approx(1.5 / 103)


@pytest.mark.parametrize("mark", ["-1", "?"])
def test_missing_marks_gaps(mark):
    path = save("dump.csv", f"y,a,b\n0,{mark},0\n1,0,1\n1,{mark},{mark}\n")
    for loss in ("zero_one", "squared"):
        dump = bvd.read_dump(path, missing=mark, nan_policy="omit", loss=loss)
        result = bvd.decompose(dump.y_true, dump.predictions, nan_policy="omit", loss=loss)
        assert (result.loss, result.n_dropped) == (0.25, 1)


def test_an_empty_row_of_a_matrix_is_an_example_under_omit():
    save("y.txt", "1\n2\n1\n")
    dump = bvd.read_dump(save("dump.csv", "a,b\n1,2\n,\n,1\n"), truth="y.txt", nan_policy="omit")
    assert np.isnan(dump.predictions[:]).tolist() == [[False, False], [True, True], [True, False]]


def test_a_quoted_cell_may_span_lines_and_chunks(monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 40)
    path = save("dump.csv", "y,a,b\n" + 'x,"one\ntwo",x\n"one\ntwo",x,"one\ntwo"\n' * 20)
    assert cells(path)[1] == [["one\ntwo", "x"], ["x", "one\ntwo"]] * 20


def test_a_row_per_model_may_be_very_long():
    rng = np.random.default_rng(0)
    truth, models = rng.integers(5, size=5000), rng.integers(5, size=(4, 5000))
    np.save("y.npy", truth)
    np.savetxt("bare.csv", models, "%d", ",")
    pd.DataFrame(models, index=list("abcd")).to_csv("named.csv")
    assert cells("bare.csv", truth="y.npy")[1] == models.T.tolist()
    assert cells("named.csv", truth="y.npy")[1] == models.T.tolist()
    rows = [
        f'"{name}",{",".join(map(str, row))},' for name, row in zip("abcd", models / 2, strict=True)
    ]
    save("quoted.csv", "\r\n".join(rows))
    assert (
        cells("quoted.csv", truth="y.npy", id_column=1, model_axis=0, loss="squared")[1]
        == (models.T / 2).tolist()
    )
    assert bvd.read_dump("named.csv", truth="y.npy").model_names == list("abcd")


@pytest.mark.parametrize("index_name", ["", "id"])
def test_the_header_over_a_row_per_model_holds_ids(index_name):
    save("y.csv", f"{index_name},y\n7,1\n5,2\n9,3\n")
    path = save("turned.csv", ",9,7,5\na,3,1,2\nb,3,1,1\n")
    assert cells(path, truth="y.csv") == ([3, 1, 2], [[3, 3], [1, 1], [2, 1]])


def test_the_truth_may_be_a_row():
    pd.read_csv(io.StringIO(CLEAN)).T.to_csv("turned.csv")
    assert cells("turned.csv", model_axis=0) == cells(save("clean.csv", CLEAN))
    save("y.txt", "1,2,2\n")
    assert cells(save("dump.csv", "1,1,2\n2,2,2\n"), truth="y.txt")[1] == [[1, 2], [1, 2], [2, 2]]


@pytest.mark.parametrize("truth", ["1\n1\n2\n1\n", "label\n0\n1\n2\n1\n"])
@pytest.mark.parametrize("header", ["", "0,1,2\n"])
def test_the_truths_length_tells_pandas_header_from_data(truth, header):
    path = save("dump.csv", header + "0,1,2\n1,1,0\n2,2,2\n0,1,1\n")
    assert cells(path, truth=save("y.txt", truth))[1] == [
        [0, 1, 2],
        [1, 1, 0],
        [2, 2, 2],
        [0, 1, 1],
    ]


def test_lengths_tell_a_header_in_files_of_one_column():
    files = [save("a.txt", "0\n1\n0\n"), save("b.txt", "1\n1\n")]
    assert cells(files, truth=save("y.txt", "0\n0\n1\n")) == ([0, 1], [[1, 1], [0, 1]])
    files = [save("a.txt", "bert\ncat\ndog\n"), save("b.txt", "dog\ndog\n")]
    assert cells(files, truth=save("y.txt", "cat\ndog\n"))[1] == [["cat", "dog"], ["dog", "dog"]]


@pytest.mark.parametrize(
    ("suffix", "values", "loss"),
    [(".csv", [0, 1, 1], None), (".txt", [2, 1, 1], None), (".txt", [0.5, 0.0, 2.5], "squared")],
)
def test_a_0_above_every_file_needs_a_word_from_the_user(suffix, values, loss):
    files = [name + suffix for name in ("a", "b", "y_true")]
    for name in files:
        pd.Series(values).to_csv(name, index=False)
    for paths in (files, files[1:]):
        with pytest.raises(ValueError, match=r"'0' on line 1, could be a header or data"):
            bvd.read_dump(paths, loss=loss)
        assert cells(paths, loss=loss, header=True)[0] == values
        assert cells(paths, loss=loss, header=False)[0] == [0, *values]


def test_a_first_0_is_data_in_plain_text_that_has_it_again():
    files = [save(name, "0\n1\n0\n") for name in ("a.txt", "b.txt", "gold.txt")]
    assert cells(files)[0] == [0, 1, 0]


@pytest.mark.parametrize("word", ["y", "key", "true", "model", "#1", "None"])
def test_a_first_label_that_could_name_a_column_is_kept(word):
    column = f"{word}\nn\n{word}\nn\n"
    files = [save("a.txt", column), save("b.txt", column)]
    assert cells(files, truth=save("y.txt", column))[0] == column.split()


def test_columns_without_a_header_go_by_number():
    path = save("dump.csv", "7,1,1,0\n8,0,1,1\n")
    dump = bvd.read_dump(path, id_column=1, truth_column=4)
    assert (dump.ids.tolist(), dump.y_true.tolist()) == ([7, 8], [0, 1])


def test_columns_are_chosen_by_glob_and_in_any_case():
    path = save("dump.csv", "Species,t1,t2,k1,secs,w,site\nx,x,z,x,1.5,2,a\nz,z,z,x,2,1,b\n")
    chosen = {"truth_column": "species", "weight_column": "w", "by": "SITE"}
    dump = bvd.read_dump(path, prediction_column="t?", **chosen)
    assert dump.model_names == ["t1", "t2"]
    assert (dump.sample_weight.tolist(), dump.groups.tolist()) == ([2, 1], ["a", "b"])
    assert bvd.read_dump(path, drop_column="secs", **chosen).model_names == ["t1", "t2", "k1"]


def test_ids_join_across_formats_and_spellings():
    save("y.csv", "PassengerId,Survived\n10,0\n2,1\n7,1\n")
    save("a.csv", "PassengerId,Survived\n7.0,0\n 10,0\n2,1\n")
    save("b.json", '{"2": 0, "7": 1, "10": 1}')
    dump = bvd.read_dump(["a.csv", "b.json"], truth="y.csv")
    assert dump.predictions[:].tolist() == [[0, 1], [1, 0], [0, 1]]
    assert list(map(int, dump.ids)) == [10, 2, 7]


def test_a_frames_index_joins_only_where_it_names_the_same_examples():
    pd.Series([1, 2, 3], [73, 18, 5], name="y").to_csv("y.csv")
    frame = pd.DataFrame({"a": [3, 2, 1], "b": [3, 3, 1]})
    frame.to_csv("fresh.csv")
    frame.set_axis([5, 18, 73]).to_csv("kept.csv")
    assert cells("fresh.csv", truth="y.csv")[0] == [1, 2, 3]
    assert cells("kept.csv", truth="y.csv")[0] == [3, 2, 1]


@pytest.mark.parametrize("shape", ["long", "files", "wide"])
def test_under_omit_a_missing_id_is_a_gap(shape):
    save("y.csv", "id,label\np,1\nq,2\nr,2\n")
    paths = {
        "long": save("long.csv", "id,model,pred\nq,a,1\np,a,1\nq,b,2\n"),
        "files": [save("a.csv", "id,pred\nq,1\np,1\n"), save("b.csv", "id,pred\nq,2\n")],
        "wide": save("wide.csv", "id,a,b\nq,1,2\np,1,\n"),
    }[shape]
    dump = bvd.read_dump(paths, truth="y.csv", nan_policy="omit")
    result = bvd.decompose(dump.y_true, dump.predictions, nan_policy="omit")
    assert (result.loss, result.n_examples, result.n_dropped) == (0.25, 2, 1)


def test_several_columns_may_name_a_model_or_an_example():
    rows = [f"{d},{i},net,{s},{(i + s) % 2},1" for d in "xy" for i in (0, 1) for s in (0, 1)]
    path = save("long.csv", "\n".join(["set,id,model,seed,pred,gold", *rows]))
    dump = bvd.read_dump(path, id_column=["set", "id"], model_column=["model", "seed"])
    assert (dump.ids.tolist(), dump.model_names) == (
        ["x/0", "x/1", "y/0", "y/1"],
        ["net/0", "net/1"],
    )


def test_columns_of_classes_follow_their_names():
    save("y.txt", "label\ndog\ncat\ndog\n")
    save("a.csv", "prob_dog,prob_owl,prob_cat\n0.6,0.1,0.3\n0.2,0.1,0.7\n0.333,0.333,0.333\n")
    save("b.csv", "prob_cat,prob_dog,prob_owl\n0.5,0.4,0.1\n0.9,0.1,0\n0,1,0\n")
    dump = bvd.read_dump(["a.csv", "b.csv"], truth="y.txt", loss="log")
    expected = -np.log([0.6, 0.7, 1 / 3, 0.4, 0.9, 1]).mean()
    assert bvd.decompose(dump.y_true, dump.predictions, loss="log").loss == pytest.approx(expected)


def test_logits_that_sum_to_about_1_stay_as_they_are():
    logits = np.array([[[0.5, 0.51], [3, -1]], [[2, 1], [4, 4]], [[0, 3], [1, 2]]])
    np.savez("dump.npz", y_true=[0, 1, 1], logits=logits)
    assert cells("dump.npz")[1] == logits.tolist()


def test_several_outputs():
    rng = np.random.default_rng(0)
    truth, models = rng.normal(size=(5, 2)), rng.normal(size=(3, 5, 2))
    for name, array in [("y_true", truth), *enumerate(models)]:
        np.savetxt(f"{name}.csv", array, delimiter=",")
    assert cells(".", loss="squared") == (truth.tolist(), models.swapaxes(0, 1).tolist())


def test_sampled_answers_may_be_mixed_and_ragged():
    records = [
        {"question": "2+2?", "answer": 4, "samples": [4, "4.0", "no idea"], "usage": {"n": 9}},
        {"question": "1/2?", "answer": "0.5", "samples": [0.5, None]},
    ]
    path = save("samples.jsonl", "\n\n".join(map(json.dumps, records)))
    dump = bvd.read_dump(path, nan_policy="omit")
    assert dump.predictions[:].tolist() == [[4, 4, "no idea"], [0.5, None, None]]
    assert "predicted but never true: 'no idea'" in dump.description
    result = bvd.decompose(dump.y_true, dump.predictions, nan_policy="omit")
    assert result.loss == pytest.approx(1 / 6)


def test_json_keeps_dates_and_huge_integers_as_they_are():
    save("dates.jsonl", '{"gold": "2020-01-01", "samples": ["2020-01-01", "2020-01-01 00:00"]}')
    assert cells("dates.jsonl")[1] == [["2020-01-01", "2020-01-01 00:00"]]
    save("y.json", f"[{10**30}, 1, 1]")
    path = save("huge.json", f"[[{10**30}, {10**30 + 1}], [1, 1], [1, 1]]")
    assert cells(path, truth="y.json")[1][0] == [10**30, 10**30 + 1]


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split"])
def test_pandas_json(orient):
    pd.read_csv(io.StringIO(CLEAN)).to_json("dump.json", orient=orient)
    assert cells("dump.json") == cells(save("clean.csv", CLEAN))


def test_a_folder_gives_its_models_in_natural_order_and_never_its_truth():
    for name in ("seed_10", "seed_2"):
        save(f"{name}/out.txt", "1\n2\n")
    save("answers.txt", "1\n1\n")
    dump = bvd.read_dump(".", truth="answers.txt", predictions="**/*.txt")
    assert dump.model_names == ["seed_2", "seed_10"]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert terms(bvd.read_dump("-")) == (1 / 2, 4 / 9, 1 / 3)


def test_npy_stays_mapped_and_a_dump_pickles():
    np.save("y.npy", np.arange(100_000) % 3)
    np.save("dump.npy", np.ones((4, 100_000), ">i4"))
    dump = bvd.read_dump("dump.npy", truth="y.npy")
    with Path("dump.npy").open("r+b") as file:
        file.seek(-1, 2)
        file.write(b"\2")
    assert dump.predictions[-1].tolist() == [1, 1, 1, 2]
    assert terms(pickle.loads(pickle.dumps(dump))) == terms(dump).expected


def test_reading_does_not_import_pandas(run_python):
    save("dump.csv", "id,model,pred,y\na,m,x,x\nb,m,,z\na,n,z,x\n")
    pd.read_csv(io.StringIO(CLEAN)).to_parquet("dump.parquet")
    result = run_python("""
        import sys, bvd
        bvd.read_dump("dump.csv", nan_policy="omit"), bvd.read_dump("dump.parquet")
        print("pandas" in sys.modules)
    """)
    assert result.stdout == "False\n", result.stderr


@needs_shared
def test_bert_on_mnli():
    folder, truth = SHARED / "bert-mnli", "gold.txt"
    dump = bvd.read_dump(folder, truth=truth, predictions="*/pred_results.txt")
    assert terms(dump) == (0.1527967397, 0.1454406521, 0.0439327560)
    dump = bvd.read_dump(folder, truth=truth, predictions="*/logits_results.txt")
    assert terms(dump, loss="log", from_logits=True) == (0.4259460060, 0.3978913365, 0.0280546695)


@needs_shared
@pytest.mark.parametrize("first", ["boot0", "boot0-distribution"])
def test_wekas_own_files(first):
    paths = [SHARED / "weka" / f"glass-j48-{name}.csv" for name in (first, "boot1", "boot2")]
    assert terms(bvd.read_dump(paths)) == (0.3286384977, 0.2863849765, 0.1830985915)


@pytest.mark.parametrize("form", ["{},{},1\n", '{},{},"1"\n', "{}, {}, 1\n"])
def test_leading_zeros_count_however_late_they_come(form):
    ids = [f"{i:03}" for i in range(300)]
    for name, order in [("a.csv", ids), ("b.csv", ids[::-1])]:
        save(name, "id,y_true,y_pred\n" + "".join(form.format(i, int(i) % 2) for i in order))
    dump = bvd.read_dump(["b.csv", "a.csv"], nan_policy="omit")
    assert sorted(dump.ids.tolist()) == ids


@pytest.mark.parametrize("last", ["1", '"1"'])
def test_a_late_hexadecimal_label_is_not_its_number(last):
    save("a.csv", "y_true,a,b\n" + "16,16,1\n1,1,16\n" * 300 + f"16,0x10,{last}\n")
    dump = bvd.read_dump("a.csv")
    assert dump.predictions[-1, 0] != dump.predictions[0, 0]
