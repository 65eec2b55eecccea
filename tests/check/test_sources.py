"""Code, configs and queries as sources of the order. Each case marks the line of its finding with <<."""

import json

import pytest
from in_process import loaded, schema_of

from dotscore_cli.commands.check.sources.job import Sources
from dotscore_cli.commands.check.sources.specs import SourceSpec

WEIGHTS = {"age": 0.5, "income": -1.25, "debt": 2.0}
SCHEMA = loaded(
    schema_of(features=[{"name": n, "weight": w} for n, w in WEIGHTS.items()], bias=-1, id="key", ignore=["note"])
)
ORDER, MISSING, UNREADABLE, STALE = "column-order", "column-missing", "source-unreadable", "model-stale"
ALL = '["age", "income", "debt"]'


@pytest.fixture
def findings(tmp_path):
    def found(spec, text, schema=SCHEMA):
        (tmp_path / spec.partition(":")[0]).write_text(text.replace(" <<", ""))
        sources = Sources(schema, (SourceSpec.of(spec, tmp_path),))
        return [(finding.rule, finding.line) for finding in sources.findings(header_only=True)]

    return found


def marked(text):
    return text[: text.index(" <<")].count("\n") + 1 if " <<" in text else None


def swapped(text):
    return text.replace("income", "\0").replace("debt", "income").replace("\0", "debt")


SOUND = [
    ("a.py:F", 'F = [\n"age",\n"income", <<\n"debt"]\nraise SystemExit(open("ran", "w"))'),
    (
        "a.py:F",
        'A = ("age",)\nB = ["income"] <<\nF: list[str] = list(A) + B + ["debt", "note"]\nprint(df[F], sorted(F))',
    ),
    ("a.py:F", 'X = "income"\nF = ("key", *["age"],\nX, <<\n"debt")'),
    ("a.py:F", 'F = {"age": int,\n"income": float, <<\n**dict(debt=float)}'),
    ("a.py:F", 'F = {"age": 0, "debt": 2,\n"income": 1} <<'),
    ("a.py:F", 'F = np.array([("age", .5),\n("income", -1.25), <<\n("debt", 2)], dtype=object)'),
    ("a.py:F", f"F = {ALL} <<\ndef f():\n    F = []\n    F.append(1)\ndef g(F):\n    F.sort()\nG = F[:]\nG.sort()"),
    ("a.py:F", f"F = {ALL} <<\nc = {{'f': F}}\nc['n'] = 1\nc.update(d)\nframe[F] = 0"),
    ("a.py:C.F", f"class C:\n    F = {ALL} <<\n    def f(self):\n        return self.F\nF = []"),
    ("a.py:main.F", f"def main():\n    F = {ALL} <<\n    fit(F)"),
    ("a.py:C.model.f", f'C = {{"model": {{"f": {ALL}}}}} <<'),
    (
        "a.py:R",
        "class B(BaseModel):\n    age: int\nclass R(B):\n    n: ClassVar[int]\n    income: int = 3 <<\n    debt: int",
    ),
    ("a.py:E", "class E(IntEnum):\n    debt = 2\n    age = 0\n    income = 1 <<"),
    ("a.json:a.b", '{"x": ["debt", "#"], "a": {"b": [\n"age",\n"income", <<\n"debt"]}}'),
    ("a.json", '{"intercept": -1, "age": 0.5,\n"income": -1.25, <<\n"debt": 2e0}'),
    ("a.json:m.0.a.b", '{"m": [{"a.b": [{"name": "age", "min": 7},\n{\n"name": "income"}, <<\n{"name": "debt"}]}]}'),
    ("a.json:f.keys()", '{"f": {"age": 30,\n"income": 50, <<\n"debt": 0}}'),
    ("a.yaml:f", "key: !ENV x\nall: &all\n  - age\n  - income <<\n  - debt\nf: *all"),
    ("a.yml:1.f", "a: 1\n---\nf:\n  age: {type: int}\n  income: <<\n    type: float\n  debt:"),
    (
        "a.toml:m.f",
        'x = """\nincome = ["debt"]"""\nt = 2027-01-01\n[m]\nf = [ # "debt"\n\'age\',\n"income", <<\n"debt",\n]',
    ),
    ("a.toml:m.f", '[[m.f]]\nname = "age"\n[m.f.more]\na.b = 1\n[[m.f]]\nname = "income" <<\n[[m.f]]\nname = "debt"'),
    ("a.toml:w", '[w]\nage = 0.5\n"income" = -1.25 <<\ndebt = 2'),
    ("a.txt", "\ufeff# the order\r\nage\r\n\r\nincome <<\r\ndebt"),
    (
        "A.java:F",
        '// F = {}\nclass A { String[] F = new String[] {"age", /* "x" */\n"income", <<\n"debt"}; int n = F.length; }',
    ),
    (
        "A.java:F",
        'class A { List<String> F =\n Collections.unmodifiableList(Arrays.asList(\n"age",\n"income", <<\n"debt")); }',
    ),
    ("a.go:F", 'package a\nvar F = []string{\n"age",\n"income", <<\n"debt",\n}\nfunc f() { g(F) }'),
    ("a.GO:F", 'package a\nvar F = [...]string{"age",\n"income", <<\n"debt"}'),
    ("a.js:featureSet", 'const featureSet = ["age",\n"income", <<\n"debt"]; const n = featureSet.length == 3'),
    ("a.sql", "select j ->> 'age' as age,\nj ->> 'income' as income, <<\nm['debt'] as debt from t where x <> '{#'"),
    (
        "a.sql",
        "create table f (age int,\nincome int, <<\ndebt int, primary key (age)); insert into f select x, y, z from t",
    ),
    ("a.ts:F", "export const F: readonly string[] = ['age',\n'income', <<\n`debt`] as const\nconst x = F.map(g)"),
    ("a.js:f", "module.exports = {n: 1, f: ['age',\n'income', <<\n'debt'], g: 2}"),
    ("a.r:f", 'f <- c("age",\n"income", <<\n"debt")\nfit <- glm(y ~ ., d[, f])'),
    ("a.rs:F", 'const F: [&str; 3] = ["age",\n"income", <<\n"debt"];'),
    ("a.c:F", 'static const char *F[3] = {"age",\n"income", <<\n"debt"};'),
    ("a.scala:F", 'object A {\n val F: Seq[String] = Seq("age",\n"income", <<\n"debt")\n}'),
    ("a.kt:F", 'val F = listOf("age",\n"income", <<\n"debt")'),
    ("a.cs:F", 'class A { static string[] F = { "age",\n"income", <<\n"debt" }; }'),
    ("a.rb:F", "F = [:age,\n:income, <<\n:debt].freeze"),
    ("a.sql", "select key, AGE,\ncoalesce(t.income, 0) as income, <<\ndebt::float\nfrom t where x > 1;"),
    (
        "a.sql",
        "with a as (select age,\nincome, <<\nx, debt from t), b as (select * except (x) from a)\nselect b.* from b",
    ),
    ("a.sql", "create view v as select age,\nsum(x) as income, <<\ndebt from t;\nselect * from (select * from v) s"),
    ("a.sql", "insert into u (age,\nincome, <<\ndebt) select a, b, c from t"),
    ("a.sql", "select top 5 [age],\n[income], <<\n[debt] from t"),
    ("a.sql", "select `age`,\n`income`, <<\n`debt` from `p.d.t`"),
    ("a.sql", "select 1; copy (select age,\nincome, <<\ndebt from t) to 'x.csv'"),
    ("a.sql", "{{ config(a={'b': {'c': 1}}) }} create table x as select age,\nv:x::float as income, <<\ndebt from t"),
    ("a.sql:x", "with x as (select age,\nincome, <<\ndebt from t) select 1 from x"),
    ("a.sql", "select age,\nincome, <<\ndebt from t union all select a, income, debt from u"),
    (
        "a.sql",
        "{{ config(\nx='y') }}{# debt #}\nwith s as (select * from {{ source('a', 'b') }})\nselect age,\nincome, <<\n"
        "debt from s\n{% if is_incremental() %}\nwhere day > (select max(day) from {{ this }})\n{% endif %}",
    ),
]


@pytest.mark.parametrize(("spec", "text"), SOUND)
def test_the_right_order_passes_and_a_swap_is_one_finding_at_its_line(findings, spec, text):
    assert findings(spec, text) == []
    assert findings(spec, swapped(text)) == [(ORDER, marked(text))]


FAULTY = {
    UNREADABLE: [
        *(
            ("a.py:F", f"F = {ALL}\n{change}")
            for change in (
                "F.sort() <<",
                "F += ['x'] <<",
                "F = sorted(F) <<",
                "F[1], F[2] = F[2], F[1] <<",
                "F[:] = [] <<",
                "del F[0] <<",
                "if x:\n    F = [] <<",
                "for F in x: pass <<",
                "def f():\n    global F\n    F = [] <<",
                "def f():\n    F.remove('age') <<",
                "G = F\nG.reverse() <<",
                "for x in (F, G):\n    x.pop() <<",
                "c = {'f': F}\nc['f'].sort() <<",
                "x, y = F, 1\nx.sort() <<",
                "def f():\n    return F\nf().sort() <<",
                "class C:\n    F = F\n    def f(self):\n        self.F.sort() <<",
                "random.shuffle(F) <<",
                "list.sort(F) <<",
                "def f(a, b):\n    b.pop() <<\nf(1, F)",
                "def f(a=F):\n    a.pop() <<",
                "class C:\n    def __init__(self, a):\n        self.a = a\n        self.a.sort() <<\nC(a=F)",
                "from other import * <<",
                "from other import G as F <<",
                "globals()['F'] = [] <<",
                "[(F := x) for x in y] <<",
                "c = dict(f=F)\nc.get('f').sort() <<",
                "c = {'f': F}\nfor k, v in c.items():\n    v.sort() <<",
            )
        ),
        ("a.py:F", f"A = {ALL}\nA.reverse() <<\nF = A + []"),
        ("a.py:F", f"if x:\n    F = {ALL} <<"),
        ("a.py:F", f"F = {ALL} if x else [] <<"),
        ("a.py:F", f"F = [x for x in {ALL}] <<"),
        ("a.py:F", f"F = sorted({ALL}) <<"),
        ("a.py:F", f"F = {ALL}[::-1] <<"),
        ("a.py:F", 'F = list({"age", "income", "debt"}) <<'),
        ("a.py:F", 'from b import A <<\nF = A + ["debt"]'),
        ("a.py:F", 'F = {"age": .5, "income": -1.25,\n"debt": 2 * x} <<'),
        ("a.py:C.F", f"class C:\n    F = {ALL}\nC.F.sort() <<"),
        ("a.py:C.f", f"C = {{'f': {ALL}}}\nC['f'].sort() <<"),
        ("a.py:R", "from b import B <<\nclass R(B):\n    age: int\n    income: int\n    debt: int"),
        ("a.py:F", "F = G\nG = F"),
        ("a.py:F", "A0 = ['age']; " + "".join(f"A{n + 1} = A{n} + A{n}; " for n in range(40)) + "F = A40 <<"),
        ("a.py:F", "F = " + "-" * 20_000 + "1"),
        ("a.json", '{"age": 1e99999999999999999999}'),
        ("a.toml", "age = 1e99999999999999999999"),
        ("a.js:F", f"const F = {ALL};\nF.length = 2; <<"),
        ("a.R:f", 'f <- c("age", "income", "debt")\nf[2] <- g[1] <<'),
        ("a.rb:F", f"F = {ALL}\nF.reverse! <<"),
        ("a.cs:F", f"HashSet<string> F = {ALL}; <<"),
        ("a.swift:F", f"let F: Set<String> = {ALL} <<"),
        ("a.cpp:F", 'std::unordered_set<std::string> F = {"age", "income", "debt"}; <<'),
        ("A.java:F", 'class A { var F = Arrays.asList("age", "income", "debt");\n{ Collections.sort(A.F); } } <<'),
        ("a.sql", "select age, income, debt from t\n{% if x %}where a; select b from t{% endif %} <<"),
        ("a.py:GONE", f"F = {ALL}"),
        ("a.py", f"F = {ALL}"),
        ("a.py:F", "\nF = ] <<"),
        ("a.json:g", f'{{"f": {ALL}}} <<'),
        ("a.json:f", f'{{"f": [],\n"f": {ALL}}} <<'),
        ("a.json:f", '{"f":\n[1,,]} <<'),
        ("a.json:f", f'{{"f": {ALL},\n"weights": [1, 2]}} <<'),
        ("a.yaml:f", "x: 1\nf: !include other.yaml <<"),
        ("a.yaml:f", "f: &f [*f]"),
        ("a.toml:f", "x = 1\nf = = <<\n"),
        ("a.js:F", f"const F = {ALL};\nF.sort(); <<"),
        ("a.js:F", f"let F = {ALL};\nif (x) F = []; <<"),
        ("a.js:F", f"const F = {ALL} <<\n  .reverse();"),
        ("a.js:F", f"const F = x ? {ALL} : []; <<"),
        ("a.js:F", 'const F = ["age", OTHER, "income", "debt"]; <<'),
        ("a.js:F", f"const F = load() <<\nconst G = {ALL}"),
        ("a.js:F", f"const F = prepare({ALL}) <<"),
        ("a.R:f", 'f <- c(c("age", "income", "debt"), more) <<'),
        ("a.R:f", 'f <- rev(c("age", "income", "debt")) <<'),
        ("a.R:f", 'f <- c("age", "income", "debt")\nf[2] <- "x" <<'),
        ("A.java:F", 'class A { Set<String> F = Set.of("age", "income", "debt"); } <<'),
        ("A.java:F", 'class A { var F = Arrays.asList("age", "income", "debt");\n{ Collections.sort(F); } } <<'),
        ("a.unheard:F", f"F = {ALL}"),
        ("a.sql", "select *\nfrom t <<"),
        ("a.sql", "with a as (select * from {{ ref('t') }}) <<\nselect age, income, debt, a.* from a"),
        ("a.sql", "select age, income, debt,\n{{ more() }} <<\nfrom t"),
        ("a.sql", "with a as (select\n{{ star() }} <<\nfrom t) select age, income, debt from a"),
        ("a.sql", "select age, income, debt\n{% if x %}, more{% endif %} <<\nfrom t"),
        ("a.sql", "select age, income, debt from t\n{% if x %}where a union select * from u{% endif %} <<"),
        ("a.sql", "select age, income, debt from t union all\nselect * from u <<"),
        ("a.sql", "select age, income, debt\n{% if x %}{{ more }}{% endif %} <<\nfrom t"),
        ("a.sql", "drop table t"),
        ("a.sql", "{:{ a }} <<"),
        ("a.sql", "select age,\n(income from where <<"),
    ],
    ORDER: [
        ("a.yaml", "- {name: age, index: '1'}\n- {name: income, index: '3'}\n- {name: debt, index: '2'} <<"),
        ("a.sql", "select age,\nj ->> 'debt' as income, <<\nj ->> 'income' as debt from t"),
        ("a.sql", "select age,\nv:row.debt::float as income, <<\nv:row.income::float as debt from t"),
        ("a.sql", "select age,\nm['debt'] as income, <<\nf(s).income as debt from t"),
        ("a.sql", "select age, income, debt from (\nselect * replace (debt as income, income as debt) from t) <<"),
        (
            "a.sql",
            "create table f (age int,\ndebt int, <<\nincome int);\ninsert into f select age, income, debt from t",
        ),
        ("a.json", '{"age": 0, "income": 2,\n"debt": 1} <<'),
        ("a.yaml", "- {name: age, index: 1}\n- {name: income, index: 3}\n- {name: debt, index: 2} <<"),
        ("a.sql", "select age,\nincome as debt, <<\ndebt as income from t"),
        ("a.sql", "select age,\ndebt as income, <<\nincome as debt from t"),
        ("a.sql", "select age,\nln(debt) as income, <<\nln(income) as debt from t"),
        ("a.sql", "select age,\ndebt / age as income, <<\nincome / age as debt from t"),
        ("a.sql", "select age, income,\ncoalesce(income, 0) as debt from t <<"),
        (
            "a.sql",
            "with a as (select age,\ndebt as x, income as y from t) select age,\nx as income, <<\ny as debt from a",
        ),
        ("a.sql", "with a as (select age,\ndebt income, <<\nincome debt from t) select age, income, debt from a"),
        ("a.sql", "with a (age, income, debt) as (select age, debt, income from t) <<\nselect * from a"),
        ("a.sql", "select age, income, debt from t union all\nselect age, debt, income from u <<"),
    ],
    MISSING: [("a.py:F", 'F = ["age",\n"incomes", <<\n"debt"]'), ("a.json:f", '{\n"f": ["age", <<\n"debt"]}')],
    "column-unexpected": [("a.txt", "age\nincome\nzip <<\ndebt")],
    "column-duplicate": [("a.txt", "age\nincome\ndebt\nage <<")],
    STALE: [
        ("a.json:f", f'{{"f": {ALL}, "weights": ["0.5",\n"2", "-1.25"]}} <<'),
        ("a.py:W", f'W = {{"age": 0x{"f" * 5000}, "income": -1.25, "debt": 2}} <<'),
        ("a.json", '{"age": 0.5,\n"income": 2, <<\n"debt": -1.25}'),
        ("a.json", '{"age": 0.5,\n"income": -1, <<\n"debt": 2}'),
        ("a.json:f", f'{{"f": {ALL}, "coef": [[0.5, -1.25,\n2.1]]}} <<'),
        ("a.json:f", f'{{"f": {ALL}, "weights": [0.5, -1.25, 2],\n"intercept": 1}} <<'),
        ("a.yaml", "- {name: age, weight: 0.5}\n- {name: income, weight: -1.25}\n- {name: debt, weight: .nan} <<"),
        ("a.json:f", f'{{"f": {ALL}, "weights": {{"debt": "2", "age": "0.5",\n"income": "1"}}}} <<'),
        ("a.py:W", 'W = {"age": 0.5,\n"income": 1.25, <<\n"debt": 2}'),
    ],
}


@pytest.mark.parametrize(("rule", "spec", "text"), [(rule, *case) for rule in FAULTY for case in FAULTY[rule]])
def test_what_is_wrong_or_unknown_never_passes(findings, rule, spec, text):
    assert findings(spec, text) == [(rule, marked(text))]


def test_what_is_named_twice_at_each_step_is_read_once(findings):
    aliases = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    assert findings("a.yaml:f", f"a0: &a0 [x]\n{aliases}f: {{age: *a40, income: x, debt: x}}") == []
    classes = "".join(f"class A{n + 1}(A{n}, A{n}): pass\n" for n in range(40))
    assert findings("a.py:A40", f"class A0:\n age: int\n income: int\n debt: int\n{classes}") == []


def test_a_feature_may_be_made_from_another(findings):
    schema = loaded(schema_of(features=[{"name": name, "weight": 1} for name in ("pay", "size", "last_pay")]))
    assert findings("a.sql", "select a.pay, ln(a.pay) as size, b.pay as last_pay from a, b", schema) == []


def test_a_pinned_column_may_be_absent_but_not_out_of_place(findings):
    schema = loaded(schema_of(features=[{"name": name, "weight": 1} for name in "ab"], columns=["a", "spare", "b"]))
    found = [findings("a.txt", text, schema) for text in ("a\nb", "a\nspare\nb", "a\nb\nspare")]
    assert found == [[], [], [(ORDER, 2)]]


def test_rounded_weights_and_those_of_categories(findings):
    features = [{"name": "a", "weight": 0.123456}, {"name": "b", "categories": {"x": 1, "y": 2}}]
    schema = loaded(schema_of(features=features, columns=["day", "a", "b"]))
    assert findings("a.json", '{"a": 0.1235, "b": {"x": 1, "y": 2}}', schema) == []
    assert findings("a.json", '{"a": 0.1236, "b": {"x": 1, "y": 2}}', schema) == [(STALE, 1)]
    assert findings("a.json", '{"a": 0.1235, "b": {"x": 2, "y": 1}}', schema) == [(STALE, 1)]


@pytest.mark.parametrize("spec", ["a.json", "a.py:W"])
@pytest.mark.parametrize(
    ("a", "b", "stale"),
    [
        ("0.25", "12.35", False),
        ("0.252", "12.3", False),
        ("0.2520", "12.3457", False),
        ("0.25", "12.3457", True),
        ("0.2500", "12.35", True),
        ("0.251987", "12.3", True),
    ],
)
def test_weights_are_held_to_the_digits_that_their_source_writes(findings, spec, a, b, stale):
    schema = loaded(schema_of(features=[{"name": "é", "weight": 0.251987}, {"name": "b", "weight": 12.345678}]))
    assert findings(spec, "W = " * spec.endswith("W") + f'{{"é": {a}, "b": {b}}}', schema) == [(STALE, 1)] * stale


@pytest.fixture
def project(shell):
    shell.schema({"a": 1, "b": -1}, decision="{when: score > 0, then: up, else: down}", sources="[f.py:F]")
    shell.write("f.py", 'F = ["a", "b"]\nG = [\n"b", "a"]\nW = {"a": 1, "b": -3}\n')
    shell.write("rows.csv", "a,b\n2,1\n1,1\n0,4\n")
    return shell


def test_the_effect_on_decisions(project):
    """By pencil, the rows score 1, 0 and -4; swapped, -1, 0 and 4; and with b at -3, -1, -2 and -12."""
    sources = "--source", "f.py:G", "--source", "f.py:W"
    order, weights = project.run("check", "schema.yaml", "rows.csv", *sources, "--format", "json").findings
    assert "2 of 3 decisions flip; row 1 scores -1.00 instead of 1.00" in order["message"]
    assert "1 of 3 decisions flips; row 1 scores -1.00 instead of 1.00" in weights["message"]
    annotation = project.run("check", "schema.yaml", "--source", "f.py:G", "--by-name", "--format", "github").out
    assert annotation.startswith("::error file=f.py,line=3,title=column-order::")


def test_sources_are_a_check_of_order_and_need_no_numpy(project):
    project.write("rows.jsonl", '{"a": 1, "b": 2}\n')
    assert project.run("check", "schema.yaml", "rows.jsonl", "--strict").code == 0
    project.write("q.sql", "select a, b from t")
    flags = "--source", "q.sql", "--header-only", "--strict"
    result = project.run("check", "schema.yaml", *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (result.out, "numpy" in result.err) == ("ok: checked 1 schema and 2 sources\n", False)


def test_a_file_that_is_gone_is_a_finding_in_the_schema(project):
    (project.folder / "f.py").unlink()
    (finding,) = project.run("check", "schema.yaml", "--format", "json").findings
    assert (finding["rule"], finding["file"], finding["line"]) == (UNREADABLE, "schema.yaml", 7)


def test_other_yaml_in_a_folder_is_passed_over(project):
    project.write("serving.yaml", "name: api\nfeatures: [a, b]\n")
    project.write("compose.yaml", "services:\n  ci:\n    image: dotscore:1\n    needs: {dotscore: 0.2.0}\n")
    project.write("weights.yaml", "features: [{name: a, weight: 1}]\n")
    project.schema({"a": 1}, name="other.yaml", sources="[weights.yaml:features]")
    result = project.run("check", ".", "--header-only", "--format", "json")
    assert (result.code, json.loads(result.out)["sources"]) == (0, 2)
    assert "one schema" in project.run("check", ".", "--source", "f.py:F").err


@pytest.mark.parametrize(("command", "data"), [("check", "f.py:F"), ("check", "f.py"), ("score", "f.py")])
def test_code_given_as_data_names_the_flag(project, command, data):
    result = project.run(command, "schema.yaml", data)
    assert (result.code, "--source f.py:" in result.err) == (2, True)
