"""Writes examples/wine.csv and schemas/wine.yaml, from scikit-learn's copy of the UCI Wine data."""

import csv
from pathlib import Path

from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

ROOT = Path(__file__).parent.parent
FEATURES = ["alcohol", "malic_acid", "flavanoids", "color_intensity", "hue", "proline"]
CLASSES = ["cultivar_1", "cultivar_2", "cultivar_3"]
HEAD = """\
# yaml-language-server: $schema=dotscore.schema.json
# Multinomial logistic regression on the UCI Wine data, written by examples/fit_wine.py.
dotscore: 1
name: wine
id: sample
ignore: [cultivar]
data: [../examples/wine.csv]
link: softmax
"""


def main():
    wine = load_wine()
    x = wine.data[:, [wine.feature_names.index(name) for name in FEATURES]]
    scaler = StandardScaler().fit(x)
    model = LogisticRegression(tol=1e-10, max_iter=1000).fit(scaler.transform(x), wine.target)

    with (ROOT / "examples/wine.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["sample", "cultivar", *FEATURES])
        for number, (row, target) in enumerate(zip(x.tolist(), wine.target, strict=True), 1):
            writer.writerow([f"w{number:03}", CLASSES[target], *(f"{value:.10g}" for value in row)])

    lines = [f"classes: [{', '.join(CLASSES)}]", f"bias: {model.intercept_.tolist()}", "features:"]
    for name, weights, center, scale in zip(FEATURES, model.coef_.T, scaler.mean_, scaler.scale_, strict=True):
        lines += [f"  - name: {name}", f"    weight: {weights.tolist()}"]
        lines += [f"    center: {center}", f"    scale: {scale}", "    min: 0"]
    lines.append("examples:  # the scores are scikit-learn's")
    for row in x[[0, 100]]:
        scores = model.decision_function(scaler.transform([row]))[0].round(8).tolist()
        values = ", ".join(f"{name}: {value:g}" for name, value in zip(FEATURES, row, strict=True))
        lines += [f"  - values: {{{values}}}", f"    score: {scores}"]
    (ROOT / "schemas/wine.yaml").write_text(HEAD + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
