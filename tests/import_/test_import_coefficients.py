"""Coefficient tables, as R, broom, statsmodels and people save them."""

import pytest
from driver import ROOT
from importing import imported, refusal, schema_from, scored

DATA = "net worth,home,old,cyl,y\n10,own,TRUE,4,a\n20,rent,FALSE,6,b\n30,own,FALSE,4,c\n40,rent,TRUE,6,a\n"
# 1.5 + 0.25 × net worth − 2 if rent
SCORES = [4, 4.5, 9, 9.5]


def sheet(*terms):
    return "name,weight\n" + "".join(f'"{term}",{index + 1}\n' for index, term in enumerate(terms))


@pytest.mark.parametrize(
    "table",
    [
        '"","Estimate","Std. Error"\n"(Intercept)",1.5,9\n"`net worth`",0.25,9\n"homerent",-2,9\n',
        '\ufeff"";"Estimate";"Std. Error"\r\n"(Intercept)";1,5;9\r\n"net.worth";2,5e-01;9\r\n"homerent";-2;9\r\n',
        '"","x"\n"(Intercept)",1.5\n"`net worth`",0.25\n"factor(home)rent",-2\n"cyl",NA\n',
        '"","term","estimate","std.error","statistic"\n"1","(Intercept)",1.5,1,1.5\n"2","homerent",-2,1,-2\n'
        '"3","net worth",0.25,1,0.25\n',
        ",0\nIntercept,1.5\nC(home)[T.rent],-2\nQ('net worth'),0.25\n",
        "index,0\nconst,1.5\nhome_rent,-2\nnet worth,0.25\n",
        ",0\nIntercept,1.5\n\"C(home, levels=['own', 'rent'])[T.rent]\",-2\nnet worth,0.25\n",
        ",Coef.,Std.Err.\nIntercept,1.5,9\n\"C(home, Treatment(reference='own'))[T.rent]\",-2,9\nnet worth,0.25,9\n",
        ",0\nhome[own],1.5\nhome[rent],-0.5\nnet worth,0.25\n",
        "homeown,1.5\nhomerent,-0.5\nnet worth,0.25\n",
        "Weights,,\nAgreed in March,,\n\nFeature,Weight,Why\nBias,1.5,\nNet Worth,0.25,\nhome = rent,−2,risk\n",
        "Intercept,net worth,home[T.rent]\n1.5,0.25,-2\n",
        'name\tweight\n(Intercept)\t1.5\nI(`net worth`)\t0.25\nrelevel(factor(home), ref = "own")rent\t-2\n',
    ],
)
def test_each_way_of_saving_one_model(table):
    assert scored(schema_from(table, DATA, link="identity"), DATA) == SCORES


@pytest.mark.parametrize("terms", [("oldTRUE", "factor(cyl)6"), ("old[T.True]", "C(cyl)[T.6.0]"), ("old", "cyl6")])
def test_booleans_and_numbers_as_levels(terms):
    assert scored(schema_from(sheet("const", *terms), DATA, link="identity"), DATA) == [3, 4, 1, 6]


@pytest.mark.parametrize(
    ("term", "x"),
    [
        ("cyl:old", [4, 0, 0, 6]),
        ("homerent:cyl", [0, 6, 0, 6]),
        ("factor(cyl)6:old", [0, 0, 0, 1]),
        ("C(home)[T.rent]:C(cyl)[T.6]", [0, 1, 0, 1]),
        ("`net worth`:`cyl`", [40, 120, 120, 240]),
        ("Q('net worth'):Q('cyl')", [40, 120, 120, 240]),
        ("I(cyl^2)", [16, 36, 16, 36]),
        ("I(-cyl ** 2/net.worth)", [-1.6, -1.8, -16 / 30, -0.9]),
        ("c.cyl#c.cyl", [16, 36, 16, 36]),
        ("log(2 * cyl - 4, base = 2)", [2, 3, 2, 3]),
        ("np.log2(2 * cyl - 4)", [2, 3, 2, 3]),
        ("I(cyl > 4)TRUE", [0, 1, 0, 1]),
        ("cyl > 4 & `net worth` < 30FALSE", [1, 0, 1, 1]),
        ("C(home, Sum)[S.own]", [1, -1, 1, -1]),
    ],
)
def test_formulas_are_read(term, x):
    schema = schema_from(sheet("const", term), DATA, link="identity")
    assert scored(schema, DATA) == pytest.approx([1 + 2 * each for each in x])


@pytest.mark.parametrize("data", [DATA, None])
@pytest.mark.parametrize(
    ("term", "what"),
    [
        ("poly(cyl, 2)1", "an orthogonal polynomial"),
        ("bs(cyl, df=4)[0]", "a spline"),
        ("I(cyl - mean(cyl))", "centred"),
        ("cut(cyl, 2)(5,6]", "cut into bins"),
        ("offset(cyl)", "an offset"),
        ("low|high", "an ordinal model"),
        ("0/1", "an ordinal model"),
    ],
)
def test_formulas_are_refused_by_name(term, what, data):
    message = refusal(sheet("const", term), data, link="identity")
    assert f"model.csv:3: the term '{term}' is" in message
    assert what in message


@pytest.mark.parametrize(
    ("table", "data", "words"),
    [
        (sheet("const", "homeless_days"), DATA, "no column"),
        (sheet("const", "home"), DATA, "Give each category a row"),
        (sheet("const", "yb"), DATA, "no term for 'a' and 'c'"),
        (sheet("homerent"), DATA, "no intercept"),
        (sheet("const", "home[T.rent]"), None, "Pass --data"),
        (sheet("cyl", "cyl"), None, "repeated"),
        (sheet("cyl", "C(cyl)[T.6]"), DATA, "takes cyl for a number"),
        (sheet("const", "Intercept", "cyl"), DATA, "second intercept"),
        (sheet("const", "ab1"), "a,ab\nb1,1\nb2,2\nb1,1\n", "Write '`a`b1' or '`ab`1'"),
        ("name,weight\ncyl,\nold,1\n", DATA, "'cyl' is empty"),
        ("name,weight\ncyl,30%\nold,1\n", DATA, "percent"),
        ("name;weight\ncyl;1.250\n", DATA, "--decimal"),
        ("cyl,NA\nold,1\n", DATA, "may be a term"),
        ("name,scale,weight\ncyl,6,1.5\n", DATA, "'scale' may change"),
        ("name,coef,weight\ncyl,6,1.5\n", DATA, "two columns"),
        ("name,first,second\ncyl,6,1.5\n", DATA, "no column holds the weights"),
        ("name,odds ratio\ncyl,1.5\n", DATA, "holds odds ratios"),
        (",Coef.,Std. Err.,z\ncyl,7.389,7.389,2\n", DATA, "odds ratios"),
        ("term,estimate,conf.low,conf.high\ncyl,2,1,4\n", DATA, "intervals fit their logarithms"),
        (sheet("const", "cyl_woe"), DATA, "weight of evidence"),
        (sheet("const", "home.L"), DATA, "ordered factor"),
        (sheet("const", "C(home, Diff)[D.own]"), DATA, "a contrast"),
        ("term,estimate,std.error,statistic\ncyl,2.718,0.5,2\n", DATA, "exponentiate"),
        ("y.level,term,estimate\nb,cyl,1\n", DATA, "--link softmax"),
    ],
)
def test_doubt_is_refused(table, data, words):
    assert words in refusal(table, data, link="sigmoid")


def test_a_column_wins_over_a_level_of_a_number():
    schema = schema_from(sheet("x", "x1"), "x,x1\n1,5\n2,7\n", link="identity")
    assert [(feature.name, feature.weight) for feature in schema.features] == [("x", 1), ("x1", 2)]


def test_the_level_decides_between_two_prefixes():
    data = "home,hometype\nown,flat\nrent,house\nown,flat\n"
    assert scored(schema_from(sheet("const", "homerent", "hometypehouse"), data, link="identity"), data) == [1, 6, 1]


def test_levels_that_differ_in_case_and_a_level_for_empty_cells():
    data = "n,grade\n1,a\n2,A\n3,NA\n4,a\n"
    assert scored(schema_from(sheet("const", "gradeA", "gradeNA"), data, link="identity"), data) == [1, 3, 4, 1]


@pytest.mark.parametrize(
    "table",
    [
        "y.level,term,estimate\nb,(Intercept),1\nb,cyl,2\nc,(Intercept),3\nc,cyl,4\n",
        '"","(Intercept)","cyl"\n"b",1,2\n"c",3,4\n',
        "term,a,b,c\nconst,0,1,3\ncyl,0,2,4\n",
    ],
)
def test_a_multinomial_gets_its_reference_class(table):
    schema = schema_from(table, DATA, link="softmax")
    assert (schema.classes, schema.bias, schema.features[0].weight) == (("a", "b", "c"), (0, 1, 3), (0, 2, 4))


def test_numbered_classes_may_hide_a_reference():
    assert "reference class" in refusal(",0,1\nconst,1,3\nx,2,4\n", "x,y\n1,0\n2,1\n3,2\n", link="softmax")


def test_the_data_gives_the_order_the_id_and_what_to_ignore():
    result = imported(
        sheet("b", "a"), "a,note_1,row_id,b,label\n1,x,7,2,u\n3,x,8,4,v\n", link="exp", ignore=("note_*",)
    )
    assert (result.schema.names, result.schema.id, result.schema.ignore) == (["a", "b"], "row_id", ("note_*", "label"))
    assert any("offset" in assumption for assumption in result.assumptions)


def test_the_command(shell):
    table, data = ROOT / "examples/lead-coefficients.csv", ROOT / "examples/leads.csv"
    assert "Pass --link" in shell.run("import", table, "--data", data, "--as-written").err
    assert "--trust is for" in shell.run("import", table, "--trust").err
    made = shell.run("import", table, "--data", data, "--link", "sigmoid", "--as-written", "-o", "leads.yaml")
    assert (made.code, made.out) == (0, "")
    assert shell.run("score", "leads.yaml", data).floats()[1] == pytest.approx(
        -1.84210937 + 3 * 0.21437509 - 1.30552841
    )


def test_a_sum_of_tests_that_has_levels_is_a_test():
    schema = schema_from("name,weight\nIntercept,1\nI((a > 0) + (b > 0))[T.True],2\n", link="identity")
    assert scored(schema, "a,b\n1,1\n0,1\n0,0\n") == [3, 3, 1]
