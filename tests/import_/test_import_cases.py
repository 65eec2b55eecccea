"""Imported PMML scores as the software that made it does."""

import pytest
from driver import read_csv
from importing import refusal, schema_from, scored
from in_process import records, saved


def expected(path, column):
    return [row[column] for row in read_csv(path.read_text())]


def close_to(cells):
    return pytest.approx([float(cell) for cell in cells], rel=1e-9, abs=0)


@pytest.mark.parametrize("name", ["linear", "logistic", "multiclass", "general-regression", "scorecard"])
def test_pmml(cases, name):
    stem = cases / "pmml" / name
    data, answers = stem.with_suffix(".csv").read_text(), stem.with_suffix(".expected.csv")
    schema = schema_from(stem.with_suffix(".pmml").read_bytes(), name="model.pmml")
    for column in read_csv(answers.read_text())[0].keys() - {"probability"}:
        if column.startswith("reason"):
            assert [code or "" for code in scored(schema, data, column, reasons=3)] == expected(answers, column)
        elif column.startswith("predicted") and schema.classes:
            assert scored(schema, data, "decision") == expected(answers, column)
        else:
            ours = "score" if column.startswith("predicted") else column
            assert scored(schema, data, ours) == close_to(expected(answers, column))


# For each case, the engine's name for some of our columns.
MORE_PMML = {
    "complex-score": {"score": "Final Score"},
    "contrast-matrix": {"decision": "salCat", "probability_Low": "Probability_Low"},
    "extra-output": {"score": "y", "decision": "band"},
    "float-edge": {"score": "y"},
    "interaction": {"score": "y"},
    "invalid-boolean": {"score": "y"},
    "is-in-missing": {"score": "y"},
    "knime-polynomial": {"score": "mpg"},
    "missing-marker": {"score": "y"},
    "present-only": {"score": "y"},
    "rattle-probit": {"decision": "Species", "probability": "Probability_1"},
}


@pytest.mark.parametrize(
    ("file", "name"),
    [
        *((f"pmml-more/{name}", name) for name in MORE_PMML),
        *((f"pmml/refuse-{name}", name) for name in ("complex-score", "interaction")),
    ],
)
def test_pmml_with_terms_and_corners(cases, file, name):
    data, answers = (cases / f"pmml-more/{name}{ending}" for ending in (".csv", ".expected.csv"))
    schema, rejected = schema_from((cases / f"{file}.pmml").read_bytes(), data.read_bytes(), "model.pmml"), []
    with saved(data.read_bytes()) as source:
        rows = records(schema, source, rejected=rejected)
    for ours, theirs in MORE_PMML[name].items():
        cells = expected(answers, theirs)
        if name == "invalid-boolean":
            cells[4] = cells[1]  # we read no as false
        answered = [cell for cell in cells if cell]
        if ours == "decision":
            assert [row[ours].lower() for row in rows] == [cell.lower() for cell in answered]
        else:
            assert [row[ours] for row in rows] == close_to(answered)
        refused = [row["line"] - 2 for row in rejected]
        assert refused == [row for row, cell in enumerate(cells) if not cell]


def test_a_polynomial_in_pmml(shell, cases):
    assert shell.run("import", cases / "pmml/refuse-polynomial.pmml", "-o", "schema.yaml").code == 0
    by_pencil = 3216.38 - 800 + 95.4 - 2.67 + 288.75
    assert shell.score("salary,car_location\n10000,street\n").floats() == pytest.approx([by_pencil], rel=1e-12)


def test_a_tree_is_refused_by_name(cases):
    assert "TreeModel" in refusal((cases / "pmml/refuse-tree.pmml").read_bytes(), name="tree.pmml")
