"""PMML: each treatment of a value is either honoured or refused by name."""

import math

import pytest
from driver import ROOT
from importing import imported, refusal, schema_from, score_or_none, scored
from in_process import records, saved

NUMBER, TEXT = 'optype="continuous" dataType="double"', 'optype="categorical" dataType="string"'
SLOPE = '<NumericPredictor name="x" coefficient="2"/>'
LEVEL = '<CategoricalPredictor name="x" value="a" coefficient="2"/>'
A_AND_B = '<Value value="a"/><Value value="b"/>'
TO_TEN = '<Interval closure="closedOpen" leftMargin="0" rightMargin="10"/>'


def document(tag, attributes, body, kind=NUMBER, values="", mining="", classes=""):
    return f"""<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><DataDictionary>
      <DataField name="x" {kind}>{values}</DataField><DataField name="z" {NUMBER}/>
      <DataField name="y" {TEXT}>{"".join(f'<Value value="{name}"/>' for name in classes)}</DataField>
      </DataDictionary><{tag} {attributes}><MiningSchema><MiningField name="x" {mining}/><MiningField name="z"/>
      <MiningField name="y" usageType="target"/></MiningSchema>{body}</{tag}></PMML>"""


def regression(terms=SLOPE, attributes="", before="", **field):
    body = f'{before}<RegressionTable intercept="1">{terms}</RegressionTable>'
    return document("RegressionModel", f'functionName="regression" {attributes}', body, **field)


def classification(method, second=""):
    body = f"""<RegressionTable intercept="1" targetCategory="q">{SLOPE}</RegressionTable>
      <RegressionTable intercept="0" targetCategory="p">{second}</RegressionTable>"""
    return document("RegressionModel", f'functionName="classification" normalizationMethod="{method}"', body)


def general(attributes, category="", cells="", power=1, listing="Covariate", **field):
    body = f"""<ParameterList><Parameter name="p0"/><Parameter name="p1"/></ParameterList>
      <{listing}List><Predictor name="x"/></{listing}List>
      <PPMatrix><PPCell value="{power}" predictorName="x" parameterName="p1"/>{cells}</PPMatrix>
      <ParamMatrix><PCell parameterName="p0" beta="1" {category}/><PCell parameterName="p1" beta="2" {category}/>
      </ParamMatrix>"""
    return document("GeneralRegressionModel", attributes, body, **field)


def scorecard(*predicates, attributes='useReasonCodes="false"', **field):
    """The predicates get 1, 2, 3… points."""
    rows = "".join(f'<Attribute partialScore="{n + 1}">{test}</Attribute>' for n, test in enumerate(predicates))
    body = f'<Characteristics><Characteristic name="c">{rows}</Characteristic></Characteristics>'
    return document("Scorecard", f'functionName="regression" {attributes}', body, **field)


def x(operator, value=""):
    return f'<SimplePredicate field="x" operator="{operator}" value="{value}"/>'


def joined(operator, *predicates):
    return f'<CompoundPredicate booleanOperator="{operator}">{"".join(predicates)}</CompoundPredicate>'


def derived(expression, terms=SLOPE, result=NUMBER, **field):
    before = f'<LocalTransformations><DerivedField name="d" {result}>{expression}</DerivedField></LocalTransformations>'
    return regression(terms.replace('"x"', '"d"', 1), before=before, **field)


def apply(function, *arguments):
    parts = (each if str(each).startswith("<") else f"<Constant>{each}</Constant>" for each in arguments)
    return f'<Apply function="{function}">{"".join(parts)}</Apply>'


def cut(attributes="", of="x", low="a", high="b"):
    return f"""<Discretize field="{of}" {attributes}>
      <DiscretizeBin binValue="{low}"><Interval closure="openClosed" rightMargin="5"/></DiscretizeBin>
      <DiscretizeBin binValue="{high}"><Interval closure="openOpen" leftMargin="5" rightMargin="9"/></DiscretizeBin>
      </Discretize>"""


def rescaled(model, attributes):
    return model.replace("</MiningSchema>", f'</MiningSchema><Targets><Target field="y" {attributes}/></Targets>')


def defining(model, *bodies):
    """With the functions f, ff, fff… of u."""
    functions = "".join(
        f'<DefineFunction name="{"f" * n}" {NUMBER}><ParameterField name="u"/>{body}</DefineFunction>'
        for n, body in enumerate(bodies, 1)
    )
    added = f"</DataDictionary><TransformationDictionary>{functions}</TransformationDictionary>"
    return model.replace("</DataDictionary>", added)


def before_d(model, *expressions, result=NUMBER):
    """With the fields e0, e1… too."""
    fields = "".join(f'<DerivedField name="e{n}" {result}>{each}</DerivedField>' for n, each in enumerate(expressions))
    return model.replace("<LocalTransformations>", f"<LocalTransformations>{fields}")


def doubling(count):
    sums = (apply("+", *[f'<FieldRef field="e{n}"/>'] * 2) for n in range(count))
    return before_d(derived(f'<FieldRef field="e{count}"/>'), X, *sums)


def doubling_functions(count):
    """Their result is small, but working it out is not."""
    bodies = (apply("if", apply("equal", 1, 1), *[apply("f" * n, U)] * 2) for n in range(1, count))
    return defining(derived(apply("f" * count, X)), U, *bodies)


def attributed(element, attributes):
    return element.replace('">', f'" {attributes}>', 1)


X, Z, U = (f'<FieldRef field="{name}"/>' for name in "xzu")
FLOAT, AS_MISSING = 'optype="continuous" dataType="float"', 'invalidValueTreatment="asMissing"'
POINTS = '<LinearNorm orig="10" norm="1"/><LinearNorm orig="14" norm="2"/>'
LOOK_UP = """<MapValues outputColumn="to" defaultValue="7" mapMissingTo="-1"><FieldColumnPair field="x" column="of"/>
  <InlineTable><row><of>a</of><to>0.5</to></row><row><of>b</of><to>3</to></row></InlineTable></MapValues>"""
GLM = 'functionName="regression" modelType="generalizedLinear" linkFunction='
BINARY = 'functionName="classification" modelType="generalizedLinear" linkFunction="logit"'
SET = '<SimpleSetPredicate field="x" booleanOperator="{}"><Array type="string">a "b c"</Array></SimpleSetPredicate>'
NO_DATA = '<Value value="-9" property="missing"/>'
EXACT = [
    (regression(), {"3": 7, "NA": None}),
    (regression(SLOPE * 2), {"3": 13}),
    (derived(X), {"3": 7}),
    (derived('<FieldRef field="x" mapMissingTo="4"/>'), {"3": 7, "NA": 9}),
    (derived(apply("/", apply("-", X, 10), 4), mining='missingValueReplacement="2"'), {"18": 5, "NA": -3}),
    (derived(apply("-", 3, apply("+", apply("*", 0.5, X), 1))), {"8": -3, "NA": None}),
    (derived(apply("if", apply("isMissing", X), 5, apply("*", X, 2))), {"3": 13, "NA": 11}),
    (derived(apply("if", apply("equal", X, -9), 0, X)), {"-9": 1, "-8": -15}),
    (derived(apply("if", apply("greaterThan", X, 2), 10, 20)), {"2": 41, "2.1": 21, "NA": None}),
    (derived(apply("isMissing", X), SLOPE * 2, mining='missingValueReplacement="4"'), {"3": 7, "NA": 9}),
    (derived(apply("isMissing", X)), {"3": 1, "NA": 3}),
    (derived(f'<NormContinuous field="x">{POINTS}</NormContinuous>'), {"12": 4, "30": 13}),
    (derived('<NormDiscrete field="x" value="a"/>', kind=TEXT), {"a": 3, "b": 1, "NA": None}),
    (derived(cut(), LEVEL, TEXT), {"5": 3, "5.5": 1, "9": 1, "NA": 1}),
    (derived(cut('mapMissingTo="4"', low=1, high=2)), {"5": 3, "8.9": 5, "9": None, "NA": 9}),
    (derived(LOOK_UP, kind=TEXT), {"a": 2, "b": 7, "c": 15, "NA": -1}),
    (derived(apply("if", apply("isIn", X, "b", "c"), "a", X), LEVEL, TEXT, kind=TEXT), {"a": 3, "c": 3, "e": 1}),
    (rescaled(regression(), 'rescaleFactor="2" rescaleConstant="10"'), {"3": 24}),
    (rescaled(scorecard(x("lessThan", 1), "<True/>"), 'rescaleFactor="-3"'), {"0": -3, "1": -6, "NA": -6}),
    (regression(values=NO_DATA, mining='missingValueReplacement="4"'), {"NA": 9, "-9": 9, "-8": -15}),
    (regression(values=TO_TEN + NO_DATA), {"0": 1, "10": None, "-9": None}),
    (regression(values=TO_TEN, mining='invalidValueTreatment="asIs"'), {"10": 21}),
    (regression(values='<Value value="1"/><Value value="3"/>'), {"3": 7, "2": None}),
    (regression(LEVEL, kind=TEXT), {"a": 3, "b": 1, "NA": 1}),
    (regression(LEVEL, kind=TEXT, values=A_AND_B), {"b": 1, "c": None}),
    (regression(LEVEL, kind=TEXT, mining='missingValueTreatment="returnInvalid"'), {"NA": None}),
    (
        regression(
            LEVEL, kind=TEXT, values=A_AND_B, mining='invalidValueTreatment="asMissing" missingValueReplacement="a"'
        ),
        {"b": 1, "c": 3, "NA": 3},
    ),
    (
        regression(
            LEVEL, kind=TEXT, values=A_AND_B, mining='invalidValueTreatment="asValue" invalidValueReplacement="a"'
        ),
        {"c": 3, "NA": 1},
    ),
    (general(GLM + '"log" offsetValue="0.5"'), {"3": 7.5}),
    (general(GLM + '"identity"', power="a", listing="Factor", kind=TEXT, values=A_AND_B), {"a": 3, "b": 1, "NA": None}),
    (scorecard(x("lessThan", 5), x("lessOrEqual", 5), x("lessThan", 2), "<True/>"), {"1": 1, "5": 2, "6": 4, "NA": 4}),
    (scorecard(x("equal", -9), x("greaterOrEqual", 0)), {"-9": 1, "-1": None, "0": 2, "NA": None}),
    (scorecard(x("equal", 3), x("isNotMissing")), {"2.9": 2, "3": 1, "3.1": 2}),
    (scorecard(joined("xor", x("lessThan", 1), x("lessThan", 2)), "<True/>"), {"0": 2, "1": 1, "2": 2, "NA": 2}),
    (scorecard(joined("surrogate", x("lessThan", 1), "<True/>"), "<True/>"), {"0": 1, "1": 2, "NA": 1}),
    (scorecard(joined("or", x("isMissing"), x("lessThan", 1)), "<True/>"), {"NA": 1, "1": 2}),
    (
        scorecard(x("lessOrEqual", 18), x("greaterOrEqual", 19), kind='optype="continuous" dataType="integer"'),
        {"18": 1, "19": 2, "18.5": None, "19.0": 2},
    ),
    (regression(kind='optype="continuous" dataType="integer"'), {"2": 5, "2.5": None, "-0.5": None}),
    (
        scorecard(x("isMissing"), "<True/>", values=TO_TEN, mining='invalidValueTreatment="asMissing"'),
        {"-1": 1, "0": 2, "10": 1},
    ),
    (scorecard(x("greaterThan", 9), "<True/>", mining='outliers="asExtremeValues" highValue="9"'), {"50": 2}),
    (scorecard(SET.format("isIn"), x("notEqual", "d"), "<True/>", kind=TEXT), {"b c": 1, "b": 2, "d": 3, "NA": 3}),
    (scorecard(SET.format("isNotIn"), "<True/>", kind=TEXT), {"a": 2, "e": 1, "NA": 2}),
]
ADD_EPS = apply("+", U, apply("+", "1.0E-8", apply("*", "1.0E-5", apply("abs", U))))  # from sklearn2pmml
BY_TWO = """<MapValues outputColumn="to" dataType="double" defaultValue="7" mapMissingTo="-1">
  <FieldColumnPair field="x" column="of"/><FieldColumnPair field="z" column="and"/>
  <InlineTable><row><of>a</of><and>1</and><to>3</to></row></InlineTable></MapValues>"""
# JPMML-Evaluator 0.16 gave these results. A row is x, or x and z.
COMPUTED = [
    (regression(attributes='normalizationMethod="probit"'), {"0": 0.8413447460685429}),
    (regression(attributes='normalizationMethod="loglog"'), {"0": 0.6922006275553464}),
    (general(GLM + '"cloglog"'), {"0": 0.9340119641546875}),
    (general(GLM + '"logc"'), {"0": -1.718281828459045}),
    (general(GLM + '"negbin" distParameter="2"'), {"0": -0.7909883534346632}),
    (general(GLM + '"oddspower" linkParameter="2"'), {"0": 0.6339745962155614, "-2.5": None}),
    (general(GLM + '"power" linkParameter="2"'), {"4": 3, "-2.5": None}),
    (general(GLM + '"power" linkParameter="-1"'), {"2": 0.2}),
    (general(GLM + '"logit" trialsValue="6"'), {"-0.5": 3}),
    (general(GLM + '"identity"', power=2), {"3": 19}),
    (rescaled(general(GLM + '"log"'), 'rescaleConstant="2"'), {"-0.5": 3}),
    (rescaled(regression(), 'min="-1.5" max="9" rescaleFactor="3" castInteger="round"'), {"-3": -4, "5": 27}),
    (rescaled(regression(), 'castInteger="ceiling"'), {"0.1": 2}),
    (regression(mining='outliers="asExtremeValues" lowValue="0"'), {"-4": 1, "4": 9}),
    (regression(mining='outliers="asMissingValues" highValue="5" missingValueReplacement="9"'), {"6": 19, "NA": 19}),
    (regression(values=TO_TEN, mining=f'{AS_MISSING} missingValueReplacement="-1"'), {"10": -1, "NA": -1, "9": 19}),
    (
        regression(values=TO_TEN, mining='invalidValueTreatment="asIs" outliers="asExtremeValues" highValue="2"'),
        {"5": 5, "11": 23},
    ),
    (regression(values=TO_TEN + NO_DATA, mining='missingValueReplacement="4"'), {"-9": 9, "-8": None, "NA": 9}),
    (
        derived(apply("*", X, X), values=TO_TEN + NO_DATA, mining='missingValueReplacement="4"'),
        {"-9": 33, "-8": None, "3": 19},
    ),
    (derived(apply("if", apply("equal", X, -9), 0, X), values=TO_TEN), {"-9": None, "1": 3}),
    (regression(values=NO_DATA), {"-9": None, "-8": -15}),
    (
        regression(
            values='<Value value="1"/><Value value="3"/>', mining=f'{AS_MISSING} missingValueReplacement="3"'
        ).replace('"x" optype="continuous"', '"x" optype="categorical"'),
        {"1": 3, "2": 7, "NA": 7},
    ),
    (regression(f'<PredictorTerm coefficient="2">{X}{Z}</PredictorTerm>'), {"2,3": 13, "2,": None}),
    (derived(apply("ln", X)), {"1": 1, "0": None, "-1": None}),
    (derived(attributed(apply("sqrt", X), f'{AS_MISSING} defaultValue="7"')), {"4": 5, "-1": 15}),
    (derived(apply("/", 1, X)), {"4": 1.5, "0": None}),
    (derived(apply("round", X)), {"2.5": 7, "-2.5": -3}),
    (derived(apply("rint", X)), {"2.5": 5, "3.5": 9, "2.6": 7}),
    (derived(apply("modulo", X, 2)), {"-2.5": 4}),
    (derived(apply("avg", X, Z)), {"1,2": 4, ",2": 5, ",": None}),
    (derived(apply("min", X, Z)), {"1,2": 3, ",2": 5, "1,": 3, ",": None}),
    (derived(attributed(apply("max", X, Z), 'mapMissingTo="7"')), {"1,2": 5, ",2": 15}),
    (derived(attributed(apply("if", apply("greaterThan", X, 0), Z), 'defaultValue="7"')), {"1,2": 5, "0,2": 15}),
    (derived(apply("if", apply("isNotIn", X, 1, 2), 5, 6)), {"1": 13, "3": 11, "NA": 11}),
    (derived(apply("if", apply("lessThan", X, 0), 0, X)), {"-1": 1, "2": 5}),
    (derived(apply("if", apply("isMissing", X), 0, Z)), {",": 1, "1,2": 5, "1,": None}),
    (derived(apply("lessThan", apply("*", X, 3), "0.3")), {"0.1": 1, "0.09": 3}),
    (derived(X, result='optype="continuous" dataType="integer"'), {"2": 5, "2.5": None}),
    (derived(f'<NormContinuous field="x" outliers="asExtremeValues">{POINTS}</NormContinuous>'), {"0": 3, "30": 5}),
    (
        derived(f'<NormContinuous field="x">{POINTS}<LinearNorm orig="15" norm="4"/></NormContinuous>'),
        {"6": 1, "14.5": 7, "16": 13},
    ),
    (derived(cut('dataType="double"', low=1, high=2), SLOPE * 2), {"5": 13, "6": 17, "9": None}),
    (
        derived(LOOK_UP.replace(' defaultValue="7"', ""), kind=TEXT, values='<Value value="a"/><Value value="c"/>'),
        {"a": 2, "b": None, "c": None},
    ),
    (derived(BY_TWO, kind=TEXT), {"a,1": 7, "a,2": 15, "b,": -1}),
    (
        defining(before_d(derived(cut(of="e0"), LEVEL, TEXT), apply("f", X)), ADD_EPS),
        {"4.9999": 3, "4.99999": 1, "5": 1},
    ),
    # Single precision decides on which side of an edge a row falls.
    (scorecard(x("greaterOrEqual", "0.7"), "<True/>", kind=FLOAT), {"0.69999999": 1, "0.6999999": 2}),
    (scorecard(x("equal", "0.10000000149011612"), "<True/>", kind=FLOAT), {"0.1": 1, "0.1000001": 2}),
    (
        before_d(derived(cut(of="e0"), LEVEL, TEXT), apply("*", X, "50.0000001"), result=FLOAT),
        {"0.1": 3, "0.100001": 1},
    ),
    (derived(apply("greaterThan", apply("*", X, "10.0"), "1.0"), kind=FLOAT), {"0.1": 3, "0.09": 1}),
    (derived(apply("equal", X, "0.1"), kind=FLOAT), {"0.1": 3, "0.2": 1}),
    (derived(apply("greaterThan", X, "0.1"), kind=FLOAT), {"0.1": 1, "0.11": 3}),
    (regression(kind=FLOAT, mining='outliers="asMissingValues" highValue="0.1"'), {"0.1": 1.2, "0.11": None}),
    (regression(kind=FLOAT, values='<Value value="0.10000000149011612"/>'), {"0.1": 1.2, "0.2": None}),
    (scorecard(x("lessThan", 1), x("greaterThan", 2)), {"0": 1, "1": None, "2": None, "3": 2}),
    (scorecard(x("greaterThan", 0), mining='missingValueReplacement="-1"'), {"1": 1, "0": None, "NA": None}),
    (scorecard(x("notEqual", "a"), kind=TEXT), {"a": None, "b": 1, "NA": None}),
    (scorecard(x("equal", "a"), kind=TEXT, values=A_AND_B), {"a": 1, "b": None}),
    (
        scorecard(joined("or", x("lessThan", 1), x("lessThan", 1).replace('"x"', '"z"')), "<True/>"),
        {"0,": 1, ",0": 1, "1,": 2, "1,1": 2},
    ),
]
REFUSED = [
    (regression(attributes='isScorable="false"'), "isScorable"),
    (regression(attributes='x-novel="1"'), "x-novel"),
    (regression(before="<Novel/>"), "Novel in RegressionModel"),
    (regression(before='<Output><OutputField name="o" feature="transformedValue"/></Output>'), "transformedValue"),
    (regression(SLOPE.replace('"2"', '"NaN"')), "no finite number"),
    (regression(kind='optype="continuous" dataType="date"'), "dataType='date'"),
    (regression(mining='usageType="supplementary"'), "no active field"),
    (derived('<FieldRef field="d"/>'), "refers to itself"),
    (derived(apply("sin", X)), "DerivedField 'd' (Apply sin)"),
    (derived(apply("uppercase", X), LEVEL, TEXT, kind=TEXT), "(Apply uppercase)"),
    (derived(X, LEVEL, TEXT), "into a string"),
    (defining(derived(apply("f", X)), apply("f", '<FieldRef field="u"/>')), "or function refers to itself"),
    (regression(LEVEL + LEVEL.replace('"a"', '"a "'), kind=TEXT), "cannot tell apart"),
    (regression(LEVEL * 2, kind=TEXT), "a second CategoricalPredictor"),
    (regression(values=TO_TEN + '<Value value="-1"/>', mining=AS_MISSING), "an Interval and a valid Value"),
    (regression(attributes='normalizationMethod="cauchit"'), "normalizationMethod='cauchit'"),
    (rescaled(general(GLM + '"probit"'), 'rescaleFactor="2"'), "the link probit"),
    (rescaled(classification("logit"), 'rescaleFactor="2"'), "rescaleFactor"),
    (general(GLM + '"log"', cells='<PPCell value="1" predictorName="z" parameterName="p1"/>'), "CovariateList"),
    (derived(apply("min", *[X, Z] * 2000)), "the limit"),
    (doubling(40), "steps"),
    (doubling_functions(40), "100,000 steps"),
    (derived(apply("/", X, 2), kind='optype="continuous" dataType="integer"'), "'d' (Apply /)"),
    (general(GLM + '"log"').replace("<PPCell", "<Extension"), "second intercept"),
    (classification("logit", second=SLOPE), "normalizationMethod='logit'"),
    (classification("simplemax"), "simplemax"),
    (general(GLM + '"logit" trialsVariable="z"'), "trialsVariable"),
    (general('functionName="regression" modelType="CoxRegression"'), "CoxRegression"),
    (general(BINARY, classes="pq"), "no targetCategory"),
    (scorecard(x("lessThan", "a"), kind=TEXT), "operator='lessThan'"),
    (
        scorecard(x("isMissing"), "<True/>", attributes='baselineScore="1"').replace(
            'Score="2"', 'Score="2" reasonCode="r"'
        ),
        "useReasonCodes",
    ),
    (scorecard('<CompoundPredicate booleanOperator="or">' * 2000 + "</CompoundPredicate>" * 2000), "nested"),
    ('<!DOCTYPE PMML [<!ENTITY a "b">]><PMML>&a;</PMML>', "entities"),
    ('<!DOCTYPE PMML [<!ATTLIST a b CDATA "c">]><PMML/>', "DOCTYPE"),
    (f'<PMML xmlns="{"n" * 999}"/>', "namespace"),
    ("<html/>", "not PMML"),
    (regression()[:200], "not valid XML"),
]


@pytest.mark.parametrize(("model", "scores"), EXACT, ids=range(len(EXACT)))
def test_each_value_scores_as_the_standard_says(model, scores):
    schema = schema_from(model, name="model.pmml")
    assert {cell: score_or_none(schema, "x", cell) for cell in scores} == scores


@pytest.mark.parametrize(("model", "results"), COMPUTED, ids=range(len(COMPUTED)))
def test_each_row_gets_the_result_that_an_engine_gives(model, results):
    schema, found = schema_from(model, name="model.pmml"), {}
    for row in results:
        with saved(f"y,x,z\n0,{row}{'' if ',' in row else ',0'}\n", by_name=True) as source:
            rows = records(schema, source, rejected=[])
        found[row] = rows[0][schema.link_column or "score"] if rows else None
    assert found == pytest.approx(results)


def test_what_is_simple_needs_no_terms():
    assert [index for index, (model, _) in enumerate(EXACT) if schema_from(model, name="model.pmml").terms] == []
    model = regression(values=TO_TEN + NO_DATA, mining='missingValueReplacement="4"')
    (feature,) = schema_from(model, name="model.pmml").features
    assert (feature.weight, feature.fill, feature.special, feature.min) == (2, "4", {"-9": 8}, 0)


def test_a_scorecard_with_many_attributes():
    schema = schema_from(scorecard(*(x("equal", f"k{n}") for n in range(300)), kind=TEXT), name="model.pmml")
    assert schema.features[0].categories == {f"k{n}": n + 1 for n in range(300)}


def test_a_marker_for_one_missing_number_does_not_empty_the_cells_of_another_field():
    model = regression(SLOPE + SLOPE.replace('"x"', '"z"'), values='<Value value="?" property="missing"/>')
    assert schema_from(model, name="model.pmml").empty == ("?",)
    result = imported(model.replace('name="z"/>', 'name="z" missingValueReplacement="1"/>'), name="model.pmml")
    assert result.schema.empty == ()
    assert "'?' for a missing number is a finding" in result.warnings[0]


def with_output(expression, kind, model):
    fields = f"""<OutputField name="p" feature="predictedValue" dataType="double"/>
      <OutputField name="o" feature="transformedValue" dataType="{kind}">{expression}</OutputField>"""
    return model.replace("</MiningSchema>", f"</MiningSchema><Output>{fields}</Output>")


def test_a_further_output_is_the_link_or_the_decision_or_is_named():
    p = '<FieldRef field="p"/>'
    schema = schema_from(with_output(apply("exp", p), "double", regression()), name="model.pmml")
    assert scored(schema, "x\n1\n", "prediction") == pytest.approx([math.exp(3)])
    bands = apply("if", apply("lessThan", p, 2), "low", apply("if", apply("lessThan", p, 9), "middle", "high"))
    schema = schema_from(with_output(bands, "string", general(GLM + '"log"')), name="model.pmml")
    assert scored(schema, "x\n-1\n0\n1\n", "decision") == ["low", "middle", "high"]
    result = imported(with_output(apply("*", p, X), "double", regression()), name="model.pmml")
    assert result.schema.link is None
    assert "OutputField 'o' is left out" in result.warnings[0]


def with_reasons(*characteristics):
    """Each is a baseline, and then the reason, the points and the predicate of each attribute."""
    body = "".join(
        f'<Characteristic name="c" baselineScore="{baseline}">'
        + "".join(f'<Attribute reasonCode="{code}" partialScore="{n}">{test}</Attribute>' for code, n, test in rows)
        + "</Characteristic>"
        for baseline, *rows in characteristics
    )
    return document("Scorecard", 'functionName="regression"', f"<Characteristics>{body}</Characteristics>")


def test_reasons_may_differ_by_attribute_and_share_a_field():
    z_is_low = x("lessThan", 1).replace('"x"', '"z"')
    model = with_reasons(
        (10, ("young", 2, x("lessThan", 20)), ("old", 6, x("greaterThan", 60)), ("old", 10, "<True/>")),
        (5, ("low", 1, z_is_low), ("low", 5, "<True/>")),
        (9, ("odd", 0, x("equal", 19)), ("odd", 9, "<True/>")),
    )
    schema, rows = schema_from(model, name="model.pmml"), "x,z\n19,0\n70,0\n30,1\n"
    assert scored(schema, rows) == [3, 16, 24]
    reasons = zip(*(scored(schema, rows, f"reason_{n}", reasons=3) for n in (1, 2, 3)), strict=True)
    assert [list(filter(None, row)) for row in reasons] == [["odd", "young", "low"], ["old", "low"], []]


def test_points_for_being_there_count_against_the_baseline():
    schema = schema_from(with_reasons((15, ("r", 10, x("isMissing")), ("r", 20, "<True/>"))), name="model.pmml")
    assert [code or "" for code in scored(schema, "x\nNA\n3\n", "reason_1", reasons=1)] == ["r", ""]


def test_a_field_that_the_model_leaves_out_may_be_the_id():
    model = regression().replace('"z"', '"row_id"')
    assert schema_from(model, "row_id,x\n7,1\n9,1\n", name="model.pmml").id == "row_id"


def test_a_rescaled_count():
    schema = schema_from(rescaled(general(GLM + '"log"'), 'rescaleFactor="3"'), name="model.pmml")
    assert scored(schema, "x\n2\n", "prediction") == pytest.approx([3 * math.exp(5)])


@pytest.mark.parametrize(("model", "words"), REFUSED, ids=[words for _, words in REFUSED])
def test_the_rest_is_refused_by_name(model, words):
    assert words in refusal(model, name="model.pmml")


@pytest.mark.parametrize(
    ("model", "column"),
    [
        (classification("logit"), "probability"),
        (classification("softmax"), "probability_q"),
        (general(BINARY, 'targetCategory="q"', classes="pq"), "probability"),
        (general(f'{BINARY} targetReferenceCategory="p"', classes="qp"), "probability"),
        (
            general(
                'functionName="classification" modelType="multinomialLogistic"', 'targetCategory="q"', classes="pq"
            ),
            "probability_q",
        ),
    ],
    ids=range(5),
)
def test_the_probability_belongs_to_the_right_class(model, column):
    schema = schema_from(model, name="model.pmml")
    assert scored(schema, "x\n1\n-1\n", column) == pytest.approx([1 / (1 + math.exp(-3)), 1 / (1 + math.exp(1))])
    assert scored(schema, "x\n1\n-1\n", "decision") == ["q", "p"]


def test_an_offset_column_has_weight_one():
    schema = schema_from(general(GLM + '"log" offsetVariable="z"'), name="model.pmml")
    assert scored(schema, "x,z\n1,-2\n", "prediction") == pytest.approx([math.e])


def test_points_above_the_baseline_can_be_the_reasons():
    model = (
        (ROOT / "examples/leads.pmml")
        .read_text()
        .replace("initialScore", 'reasonCodeAlgorithm="pointsAbove" initialScore')
    )
    codes = scored(schema_from(model, name="model.pmml"), "plan,visits\nfree,12\nteam,1\n", "reason_1", reasons=1)
    assert [code or "" for code in codes] == ["few visits", ""]


def test_data_in_another_order_does_not_reorder_a_model_whose_order_counts():
    result = imported((ROOT / "examples/leads.pmml").read_text(), "visits,plan\n1,free\n", name="model.pmml")
    assert result.schema.names == ["plan", "visits"]
    assert "keeps the model's order" in result.warnings[0]
