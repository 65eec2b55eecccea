"""Points tables, as optbinning, scorecardpy and people save them."""

import pytest
from importing import imported, refusal, schema_from, score_or_none


def card(*bins, name="x"):
    """The bins get 1, 2, 3… points."""
    quoted = (label.replace('"', '""') for label in bins)
    return "variable,bin,points\n" + "".join(f'{name},"{label}",{n + 1}\n' for n, label in enumerate(quoted))


@pytest.mark.parametrize(
    ("bins", "points"),
    [
        (["(-inf, 2.50)", "[2.50, inf)", "Special", "Missing"], {"2.49": 1, "2.5": 2, "NA": 4}),
        (["[-Inf,2)", "[2, Inf)%,%missing", "-9.0"], {"-10": 1, "-9": 3, "2": 2, "NA": 2}),
        (["(2,5]", "(0,2]"], {"0": None, "2": 2, "2.01": 1, "5": 1, "5.01": None, "NA": None}),
        (["[0,5; 1,5)", "[1,5; ∞)"], {"0.4": None, "1.4": 1, "1.5": 2}),
        (["< -1", "-1 - <2.5", "2.5 <= x < 4", "≥ 4", "Missing"], {"-2": 1, "-1": 2, "2.5": 3, "4": 4, "NA": 5}),
        (["<=1", "1 < x <= 2", ">2"], {"1": 1, "2": 2, "2.1": 3}),
        (["0", "1", "2+"], {"0": 1, "1": 2, "2": 3, "7": 3, "-1": None}),
        (["<25", "25-34", "35+"], {"<25": 1, "25-34": 2, "30": None}),
        (["[-inf,0)", "0", "(0,inf)"], {"-1": 1, "0": 2, "0.1": 3}),
        (["['a' 'b c']", "[\"d's\"\n 'Missing']", "Missing"], {"b c": 1, "d's": 2, "Missing": 2, "NA": 3, "e": None}),
        (["<StringArray>\n['d's', 'a, [b]']\nLength: 2, dtype: str", "['c']"], {"d's": 1, '"a, [b]"': 1, "c": 2}),
        (["['a', 'b']\nCategories (3, object): ['a', 'b', 'c']", "[np.str_('c')]"], {"b": 1, "c": 2}),
        (["[0 1]", "[2, 4]", "[5. 6.]"], {"1": 1, "3": None, "4": 2, "6": 3}),
        (["['' 'a']", "['b']"], {"a": 1, "NA": 1, "b": 2}),
        (["a%,%missing", "b, c", "Special"], {"a": 1, "NA": 1, '"b, c"': 2, "Special": 3}),
    ],
)
def test_each_value_gets_its_bin(bins, points):
    schema = schema_from(card(*bins))
    assert {cell: score_or_none(schema, "x", cell) for cell in points} == points


@pytest.mark.parametrize(
    ("bins", "words"),
    [
        (["[-inf,1)", "[2,inf)"], "no bin between 1 and 2"),
        (["[-inf,2]", "[2,inf)"], "overlap at 2"),
        (["(-inf, 0.00)", "[0.00, 0.00)", "[0.00, inf)"], "more digits"),
        (["[-inf,inf)", "no card"], "Write the codes"),
        (["[-inf,inf)", "missing", "Missing"], "two bins"),
        (["a%,%b", "b"], "two bins"),
        (["<StringArray>\n['a', 'b',\n ...\n 'y', 'z']\nLength: 260, dtype: str"], "cut short"),
        (["[1 2 ... 8 9]"], "cut short"),
    ],
)
def test_doubt_is_refused(bins, words):
    assert words in refusal(card(*bins))


def test_the_data_tells_intervals_from_text():
    assert "no interval" in refusal(card("18-24", "25+"), "x\n20\n30\n")
    schema = schema_from(card("(0,25]", "(25,99]"), 'x,n\n"(0,25]",1\n"(25,99]",2\n')
    assert schema.features[0].categories == {"(0,25]": 1, "(25,99]": 2}


def test_a_special_bin_that_is_in_use_needs_its_codes():
    def table(*points):
        rows = (f'{name},"(-inf, inf)",1\n{name},Special,{own}\n' for name, own in zip("abc", points, strict=True))
        return "Variable,Bin,Points\n" + "".join(rows)

    assert "list no codes" in " ".join(imported(table(40, 40, 40)).assumptions)
    assert "the Special bin of b is in use" in refusal(table(40, 12, 40))
    assert "is in use" in refusal(table(40.25, 40.5, 40.25))
    assert "is in use" in refusal(table(10, 20, 30))
    counted = 'Variable,Bin,Count,Points\na,"(-inf, inf)",90,1\na,Special,{},5\n'
    assert "in use" in refusal(counted.format(10))
    assert not any("Special" in each for each in imported(counted.format(0)).assumptions)


@pytest.mark.parametrize("points", ["2", "2,5"])
def test_an_edge_that_may_be_in_thousands_is_refused_where_the_table_allows_that(points):
    table = f'variable;bin;points\nx;"[0; {{0}})";1\nx;"[{{0}}; inf)";{points}\n'
    assert "Write 1500 if it is in thousands, and otherwise 1.5000" in refusal(table.format("1.500"))
    assert [score_or_none(schema_from(table.format(edge)), "x", "1") for edge in ("1500", "1.5000")] == [1, 1]
    assert score_or_none(schema_from(card("[0 ~ 1.500)", "[1.500 ~ inf)")), "x", "2") == 2


def test_base_points_and_merged_cells():
    schema = schema_from("Variable;Bin;Points\nbasepoints;NA;450,5\nx;[-inf,1);-2\n;[1,inf);7\n")
    assert [score_or_none(schema, "x", cell) for cell in "01"] == [448.5, 457.5]


def test_a_card_that_starts_at_zero_may_have_lost_its_base():
    assert "intercept_based" in " ".join(imported("variable,bin,points\nx,a,0\nx,b,9\n").assumptions)
    optbinning = "Variable,Bin,Points\nx,['a'],0\nx,['b'],9\nx,Special,4\nx,Missing,4\n"
    assert "leaves the base points out" in refusal(optbinning)
    assert score_or_none(schema_from(f"{optbinning}basepoints,,500\n"), "x", "b") == 509


def test_the_scale_needs_all_three_flags(shell):
    path = shell.write("card.csv", card("a", "b"))
    assert "go together" in shell.run("import", path, "--points", 600).err
    made = shell.run("import", path, "--as-written", "--points", 600, "--odds", 50, "--pdo", 20)
    assert "link: {points: 600, odds: 50, pdo: 20}" in made.out


def test_the_data_tells_a_list_of_categories_from_a_name_with_a_comma():
    schema = schema_from(card("own, family", "rent, shared"), 'x\nown\nfamily\n"rent, shared"\n')
    assert [score_or_none(schema, "x", cell) for cell in ("own", "family", '"rent, shared"', "rent")] == [1, 1, 2, None]
