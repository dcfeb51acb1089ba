"""Files that could be misread without a word: each gives the clean result, or an error that names the cause."""

from datetime import date, datetime

import polars as pl
import pytest

import evenhand as eh


def saved(tmp_path, text, name="d.csv", encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding=encoding)
    return tmp_path / name


def coded(pairs, column, code):
    return pairs.with_columns(pl.when(pl.col("id") == 1).then(code).otherwise(column).alias(column))


def test_a_pick_coded_0_and_1_is_not_a_yes_for_both_profiles(pairs, roles):
    data = pairs.with_columns(chosen=(pl.col("chosen") * pl.col("side")).max().over("id", "task") - 1)
    with pytest.raises(eh.DataError, match="one answer for each task"):
        eh.Study(data, **roles, profile="side")
    assert eh.Study(data, **roles, outcome_type="yes_no").sample.kind == "yes_no"


def test_ones_and_blanks_are_refused_without_tasks(pairs, roles):
    with pytest.raises(eh.DataError, match="only 1 and blanks"):
        eh.Study(pairs.with_columns(pl.col("chosen").replace(0, None)), **roles | {"task": None})


@pytest.mark.parametrize("code", [-9, -99, 999])
@pytest.mark.parametrize("role", ["attributes", "traits"])
def test_a_code_for_no_answer_sets_no_slope(pairs, roles, role, code):
    data, keys = coded(pairs, "own_age", code), roles | {role: ["own_age"], "numeric": ["own_age"]}
    with pytest.raises(eh.DataError, match=f"'own_age' holds '{code}', far from its other values, in 8 rows"):
        eh.Study(data, **keys)
    assert len(eh.Study(data, **keys, missing=[code]).sample) == 480


@pytest.mark.parametrize("prices", [[9, 19, 29, 99], [-9, 0, 9, 18], [77, 88, 99, 999]])
def test_designed_numbers_are_no_codes(pairs, roles, prices):
    study = eh.Study(
        pairs.with_columns(price=pl.Series(prices * 120)), **roles | {"attributes": "price"}, numeric="price"
    )
    assert sorted(set(study.tidy()["price"])) == prices


def test_a_spreadsheets_error_as_a_level_is_pointed_out(pairs, roles):
    assert "'#REF!' counts as a level" in eh.Study(coded(pairs, "gender", pl.lit("#REF!")), **roles).notes[0]


@pytest.mark.parametrize("foot", [",,,,,240,,\n", "Gesamt,,,,,240,,\n", "Total,,,,,240,,\nMean,,,,,0.5,,\n"])
def test_totals_need_no_english_label(tmp_path, pairs, roles, foot):
    study = eh.Study(saved(tmp_path, pairs.write_csv() + foot), **roles)
    assert len(study.sample) == 480 and study.ledger[0].count == foot.count("\n")


def test_a_last_case_with_a_blank_stays(tmp_path, pairs, roles):
    text = pairs.write_csv().rpartition(",")[0] + ",\n"
    assert len(eh.Study(saved(tmp_path, text), **roles).sample) == 480


def test_faults_of_saving_are_named(tmp_path, pairs, roles):
    text = pairs.write_csv()
    with pytest.raises(eh.DataError, match="repeats its header in row 482"):
        eh.Study(saved(tmp_path, text + text), **roles)
    with pytest.raises(eh.DataError, match="rounded the ids of 'id'"):
        eh.Study(pairs.with_columns(id=pl.format("1.{}E+15", "id")), **roles)
    with pytest.raises(eh.DataError, match="is a workbook"):
        eh.Study(saved(tmp_path, "PK\x03\x04"), **roles)
    accented = text.replace("Turkish", "Türkisch")
    (tmp_path / "d.csv").write_bytes(accented[:5000].encode() + accented[5000:].encode("cp1252"))
    with pytest.raises(eh.DataError, match=r"mixes .* with UTF-8"):
        eh.Study(tmp_path / "d.csv", **roles)


def test_names_of_respondents_stay_hidden(tmp_path, pairs, roles):
    named = pairs.with_columns(who=pl.Series([f"Ann Zed{chr(97 + i // 26)}{chr(97 + i % 26)}" for i in pairs["id"]]))
    assert "Zed" not in eh.Study(named, **roles, cluster="who").tidy().write_csv()
    with pytest.raises(eh.SettingsError, match="not a header") as error:
        eh.Study(saved(tmp_path, named.write_csv(include_header=False)), **roles)
    assert "Zed" not in str(error.value)


def test_stacked_files_keep_their_own_decimal_marks(tmp_path, pairs, roles):
    data = pairs.with_columns(w=pl.col("own_age") / 8)
    commas = data[240:].with_columns(pl.col("w").cast(pl.String).str.replace(".", ",", literal=True))
    files = {
        "a": saved(tmp_path, data[:240].write_csv()),
        "b": saved(tmp_path, commas.write_csv(separator=";"), "b.csv"),
    }
    assert eh.Study(files, **roles, weights="w").tidy()["w"].to_list() == data["w"].to_list()
    with pytest.raises(eh.DataError, match="'a' and 'b' are the same"):
        eh.Study({"a": files["a"], "b": files["a"]}, **roles)


def test_codes_in_one_stacked_file_and_words_in_another(pairs, roles):
    files = {"a": pairs, "b": pairs.with_columns(pl.col("gender").replace_strict({"Man": 1, "Woman": 2}))}
    with pytest.raises(eh.DataError, match="'gender' holds numbers in 'b' but words in 'a'"):
        eh.Study(files, **roles)
    recode = {"gender": {"from": "gender", "levels": {"Man": ["Man", 1], "Woman": ["Woman", 2]}}}
    assert eh.Study(files, **roles, recode=recode).sample.factor("gender").levels == ("Man", "Woman")
    scale = pl.col("party").cast(pl.Enum(["Left", "Centre", "Right"]))
    files = {"a": pairs.with_columns(y=scale), "b": pairs.with_columns(y=pl.col("id") % 3 + 1)}
    with pytest.raises(eh.DataError, match="'y' holds numbers in 'b' but words in 'a'"):
        eh.Study(files, **roles | {"outcome": "y"})
    with pytest.raises(eh.DataError, match="'y' holds numbers in 'b' but words in 'a'"):
        eh.amce(eh.Study(files, **roles), outcome="y")  # the files are not read again


def test_missing_codes_leave_a_wide_files_task_numbers_alone():
    wide = pl.DataFrame({f"{x}{t}": [3, 5, 4 + t % 3] if x == "y" else list("aba") for x in "yx" for t in range(1, 10)})
    study = eh.Study(wide, wide={"outcome": "y{task}", "attributes": {"x": "x{task}"}}, missing=[8, 9])
    assert len(study.sample) == 27


def test_a_calls_filter_adds_to_the_studys(tmp_path, pairs, roles):
    pairs.write_csv(tmp_path / "d.csv")
    file = saved(tmp_path, 'data = "d.csv"\n[keep]\nown_age = { min = 45 }', "s.toml")
    both = pairs.filter(pl.col("own_age") >= 45, party="Left")["id"].n_unique()
    assert eh.amce(file, **roles, keep={"party": "Left"}).method["respondents"] == both
    assert eh.amce(eh.load(file, **roles), keep={"party": "Left"}).method["respondents"] == both
    assert len(eh.load(file, **roles, keep={}).sample) == 480


def test_fewer_attributes_in_a_call(pairs, roles):
    data = pairs.with_columns(gender=pl.when(origin="Polish").then(pl.lit("Man")).otherwise("gender"))
    rule = {"gender": ["Woman"], "origin": ["Polish"]}
    keys = roles | {"attributes": ["gender", "origin", "side"], "protected": ["gender"], "never_together": [rule]}
    study = eh.Study(data, **keys, reference={"origin": "Polish"})
    assert set(eh.amce(study, attributes=["side"]).table["attribute"]) == {"side"}
    with pytest.raises(eh.SettingsError, match="without 'origin' their effects would be mixed up"):
        eh.amce(study, attributes=["gender"])


def test_errors_name_their_likely_cause(pairs, roles):
    with pytest.raises(eh.DataError, match=r"\[keep\] or \[join\] may have left out"):
        eh.Study(pairs, **roles, keep={"origin": {"not": "Polish"}}, outcome_type="choice")
    with pytest.raises(eh.SettingsError, match=": list the values to keep"):
        eh.Study(pairs, **roles, keep={"party": []})


def test_a_file_without_ids_that_comes_twice(pairs):
    rows, keys = (
        pairs.select("gender", "chosen"),
        {"outcome": "chosen", "attributes": "gender", "independent_rows": True},
    )
    with pytest.raises(eh.DataError, match=r"second half .* copy of the first, in 480 rows \(first: rows 481"):
        eh.Study(pl.concat([rows, rows]), **keys)
    from_counts = pl.concat([rows.head(6)] * 40)
    for honest in (rows, rows.sort("gender", "chosen"), pl.concat([rows, rows.reverse()]), from_counts):
        assert len(eh.Study(honest, **keys).sample) == honest.height


def test_rows_pasted_twice_in_a_wide_file_without_ids(pairs):
    long = pairs.with_columns(slot=pl.format("{}_{}", "task", "side"))
    wide = long.pivot("slot", index="id", values=["gender", "origin", "chosen"]).drop("id")
    attributes = {name: name + "_{task}_{profile}" for name in ("gender", "origin")}
    keys = {"wide": {"attributes": attributes, "outcome": "chosen_{task}_{profile}"}}
    with pytest.raises(eh.DataError, match="copies of earlier rows in rows 61, 62"):
        eh.Study(pl.concat([wide, wide.slice(10, 5)]), **keys)
    # Each version of a design is shown to two respondents, of whom half answer alike.
    others = wide.with_columns(pl.col("^chosen_1_.$").pipe(lambda y: (y + pl.int_range(60)) % 2))
    assert len(eh.Study(pl.concat([wide, others]), **keys).sample) == 960


@pytest.mark.parametrize(
    "form", ["%Y/%m/%d %H:%M", "%d/%m/%Y %H:%M", "%-m/%-d/%Y %-I:%M %p", "%d.%m.%Y %H:%M:%S", "%d %b %Y %H:%M"]
)
def test_dates_as_spreadsheets_save_them(pairs, roles, form):
    started = pl.datetime(2024, 3, 1) + pl.duration(hours=12 * pl.col("id"))
    data = pairs.with_columns(started=started.dt.to_string(form))
    keep = {"started": {"min": datetime(2024, 3, 3, 6), "max": date(2024, 3, 20)}}
    assert set(eh.Study(data, **roles, keep=keep).tidy()["id"]) == set(range(5, 40))


def test_dates_that_do_not_show_their_order_are_refused(pairs, roles):
    data = pairs.with_columns(started=pl.format("3/{}/2024", pl.col("id") % 12 + 1))
    with pytest.raises(eh.DataError, match="day or the month first"):
        eh.Study(data, **roles, keep={"started": {"min": date(2024, 3, 5)}})
