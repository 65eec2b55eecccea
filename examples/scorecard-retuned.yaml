# schemas/scorecard.yaml with two weights and a threshold changed, for `dotscore diff`.
dotscore: 1
name: scorecard
id: application
ignore: [branch]
data: [../examples/applications.csv]
features:
  - name: months_at_job
    bins: [{below: 12, weight: 8}, {below: 60, weight: 24}, {weight: 41}]
    missing: 15
    min: 0
    reason: short time in job
  - name: housing
    categories: {own: 38, rent: 20, family: 27}
    unknown: 14
    reason: housing
  - name: card_use
    bins: [{upto: 0.3, weight: 52}, {upto: 0.7, weight: 18}, {weight: 6}]
    special: {-9: 22}  # the bureau's code for "has no card"
    min: 0
    max: 2
    reason: credit history
  - name: late_payments
    weight: -20
    fill: 0
    min: 0
    reason: credit history
bias: 500
link: {points: 600, odds: 50, pdo: 20}
decision:
  - {when: score >= 605, then: approve}
  - {when: score >= 560, then: refer}
  - {else: decline}
examples:
  - {values: {months_at_job: 84, housing: own, card_use: 0.12, late_payments: 0}, score: 631}
