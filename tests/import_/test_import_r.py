"""A model that R has saved scores as R's predict does, on rows beyond those that it was fitted on too."""

import shutil
import subprocess

import numpy as np
import pytest
from driver import require
from formula_rows import NEW, TRAINING, assert_agrees_with_case, assert_predicts
from importing import imported, refusal, schema_from, scored

from dotscore_cli.schema.formulas import contributions_of

FITS = {
    "polynomials": "lm(y ~ poly(age, 3) * sex + poly(years, debt, degree = 2) + poly(kids, 2, raw = T), d)",
    "splines": "lm(y ~ ns(age, 4) * sex + bs(log(income), df = 5) + bs(debt, df = 5) + scale(years):ns(kids, 2), d)",
    "cuts": """lm(y ~ cut(age, c(0, 10, 30, 50, 70)) * sex + cut(income, c(0, 2e4, 4e4), right = FALSE)
        + cut(log(years), c(-1, 0, 1), include.lowest = TRUE, labels = c("new", "old")), d)""",
    "contrasts": """lm(y ~ region * size + C(factor(kids), helmert, 2) + owner * age + relevel(factor(sex), "m"), d,
        contrasts = list(region = "contr.sum"))""",
    "no-intercept": "lm(y ~ 0 + age + region:sex + size + factor(kids) + kids:years + I(2 * age), d)",
    "functions": """lm(log(y) ~ sqrt(age) + log(income, 10) + pmax(age - 50, 0) + round(years * 2) + I(age %/% 10)
        + I(sex == "m" & kids):age + ifelse(is.na(gap), 0, gap) + is.na(gap) + factor(pmin(kids, 3)), d)""",
    "names": "lm(y ~ . - time - sex + `net worth`:`2nd.pläce`, d[c(9, 10, 13, 16, 4)])",
    "local": "(function(rows, power, ends) lm(y ~ I(age^power) + cut(years, ends), rows))(d, 3, c(0, 1, 9))",
    "offsets": "glm(claims ~ age + region + offset(log(years)), poisson, d, offset = debt)",
    "inverse": "glm(y ~ age + log(income), Gamma, d)",
    "cloglog": "glm(cbind(claims, kids + 1) ~ age * sex, binomial('cloglog'), d)",
    "sqrt": "glm.nb(claims ~ years + size, d, link = sqrt)",
    "multinom": "multinom(region ~ ns(age, 2) * sex + log(income) + size, d, trace = FALSE)",
    "two-classes": "multinom(sex ~ age + region, d, trace = FALSE)",
    "strata": "coxph(Surv(time, event) ~ age + size + strata(kids, sex) + offset(debt), d, weights = years)",
}
REFUSED = {
    "lm(y ~ I(age - mean(age)), d)": "mean(age), whose constants the model does not keep",
    "lm(y ~ I(scale(age)^2), d)": "scale(age), whose constants the model does not keep",
    "lm(y ~ as.numeric(size), d)": "does not know whether size was a factor",
    "lm(y ~ I(size > 'M'), d)": "does not know the order of texts",
    "lm(y ~ sin(age), d)": "does not know sin",
    "lm(d$y ~ d$age)": "d$age, which predict cannot find in new rows",
    "`[[<-`(lm(y ~ sex, d), 'contrasts', NULL)": "lost the contrasts of sex",
    "`[[<-`(lm(y ~ age, d), 'terms', terms(y ~ age))": "lost their predvars",
    "`[[<-`(lm(y ~ ns(age, 2), d), 'coefficients', c(1, Inf, 1))": "not all finite",
    "polr(size ~ age, d)": "an ordinal model (polr)",
}
CASES = ["carseats-plain", "default-logit", "housing-multinom", "hprice-loglog", "insurance-offset", "lung-cox"]
CASES += ["mtcars-ancova", "swisslabor-probit", "wage-ns", "wage1-mincer"]
PRELUDE = """
library(MASS); library(nnet); library(splines); library(survival)
read <- function(file) transform(
  read.csv(file, check.names = FALSE), size = ordered(size, c("S", "M", "L", "XL")), owner = owner == "True"
)
d <- read("training.csv"); new <- read("new.csv")
names(d) <- names(new) <- names(read.csv("new.csv", check.names = FALSE))
keep <- function(fit, name) {
  saveRDS(fit, paste0(name, ".rds"))
  type <- switch(class(fit)[1], multinom = "probs", coxph = "risk", "response")
  by_row <- function(error) sapply(seq_len(nrow(new)), function(n) tryCatch(predict(fit, new[n, ]), error = \\(e) NaN))
  writeBin(c(t(tryCatch(predict(fit, new, type = type), error = by_row))), name)
}
"""


def run_r(script, folder):
    require(shutil.which("Rscript"), "R is absent; install r-base-core and r-recommended")
    (folder / "fits.R").write_text(script, encoding="utf-8")
    subprocess.run(["env", "LC_ALL=C.UTF-8", "Rscript", "fits.R"], cwd=folder, check=True)


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    TRAINING.to_csv(folder / "training.csv", index=False)
    NEW.to_csv(folder / "new.csv", index=False)
    lines = [f'keep({code}, "{name}")' for name, code in FITS.items()]
    lines += [f'saveRDS({code}, "{number}.rds")' for number, code in enumerate(REFUSED)]
    run_r(PRELUDE + "\n".join(lines), folder)
    return folder


@pytest.fixture(scope="module")
def saved_cases(cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    lines = (
        f'source("{cases}/models/r-{name}/fit.R", chdir = TRUE); saveRDS(fit, "{name}.rds")'
        for name in (*CASES, "wage-cut")
    )
    run_r("\n".join(lines), folder)
    return folder


def of(path, data=None, job=schema_from):
    return job(path.with_suffix(".rds").read_bytes(), data, name="fit.rds", trust=True)


@pytest.mark.parametrize("name", FITS)
def test_a_schema_predicts_as_r_does_and_has_no_score_where_r_has_none(fits, name):
    assert_predicts(of(fits / name, TRAINING.to_csv(index=False)), np.fromfile(fits / name))


@pytest.mark.parametrize("name", CASES)
def test_textbook_models(cases, saved_cases, name):
    folder = cases / "models" / f"r-{name}"
    assert_agrees_with_case(of(saved_cases / name, (folder / "data.csv").read_text()), folder)


def test_a_cut_into_equal_parts_is_refused(saved_cases):
    assert "cut(age, 4), whose constants the model does not keep" in of(saved_cases / "wage-cut", job=refusal)


@pytest.mark.parametrize(("number", "code"), list(enumerate(REFUSED)))
def test_what_cannot_be_imported_is_named(fits, number, code):
    assert REFUSED[code] in of(fits / str(number), job=refusal)


def test_a_term_is_one_contribution_and_a_polynomial_is_plain_powers(fits):
    result = of(fits / "polynomials", job=imported)
    assert result.schema.names == ["age", "sex", "years", "debt", "kids"]
    assert "the formula's order" in result.warnings[0]
    groups = {"age", "sex", "kids", "poly(years, debt, degree = 2)", "poly(age, 3):sex"}
    assert contributions_of(result.schema).keys() == groups
    mean = TRAINING.age.mean()
    assert [t.value for t in result.schema.terms if t.group == "age"] == [f"(age - {mean}) ** {n}" for n in (2, 3)]


@pytest.mark.parametrize(("function", "data"), [("glm", None), ("lm", "sex\nM\nm\nf\n")])
def test_a_text_in_another_case_is_another_text_where_the_rows_hold_both(tmp_path, function, data):
    rows = 'data.frame(y = c(5, 1, 1), sex = c("M", "m", "f"))'
    run_r(f'd <- {rows}; saveRDS({function}(y ~ I(sex == "M"), data = d), "fit.rds")', tmp_path)
    assert scored(of(tmp_path / "fit", data), "sex\nM\nm\nf\n") == pytest.approx([5, 1, 1])


def test_a_constant_of_the_session_does_not_pass_for_a_column_in_another_case(tmp_path):
    run_r('N <- 20; saveRDS(lm(y ~ I(n / N), data.frame(n = 1:3, y = c(1, 3, 2))), "fit.rds")', tmp_path)
    assert "needs a column 'N'" in of(tmp_path / "fit", "n\n1\n2\n", job=refusal)


def test_strata_are_not_centred_on_other_rows(fits):
    assert "coxph(…, model = TRUE)" in of(fits / "strata", NEW.to_csv(index=False), job=refusal)


def test_the_command_needs_trust_and_keeps_the_training_order(shell, fits):
    untrusted = shell.run("import", fits / "offsets.rds")
    assert untrusted.code == 2
    assert "Pass --trust" in untrusted.err
    assert shell.run("import", fits / "offsets.rds", "--trust", "-o", "schema.yaml").code == 0
    scored = shell.run("score", "schema.yaml", fits / "new.csv")
    assert scored.floats("prediction") == pytest.approx(np.fromfile(fits / "offsets"), rel=1e-9)


def test_without_r_the_message_points_to_a_table(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "dotscore import table.csv" in refusal(b"", name="fit.rds", trust=True)


def test_a_file_that_r_cannot_read(fits):
    assert "R cannot read the model" in refusal(b"a,b\n1,2\n", name="fit.rds", trust=True)
