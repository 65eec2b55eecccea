# Every key of schema format 1 that one score can have. Never edit the files in this folder: add new ones.
dotscore: 1
name: released
id: case
ignore: [note_*]
columns: [case, age, home, debt]
empty: ['.']
features:
  - name: age
    bins: [{below: 25, weight: 10}, {upto: 40, weight: 20}, {weight: 30}]
    special: {-9: 5}
    missing: 15
    min: 0
    max: 120
    reason: age
    baseline: 30
  - {name: home, categories: {own: 8, rent: -4}, unknown: 1, fill: rent}
  - {name: debt, weight: -3, center: 10, scale: 2}
bias: 560
link: {points: 600, odds: 50, pdo: 20}
decision: [{when: score >= 600, then: approve}, {when: probability < 0.05, then: refer}, {else: decline}]
reasons: below
examples:
  - {values: {age: 30, home: own, debt: 4}, score: 597}
