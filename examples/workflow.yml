# Copy this to .github/workflows/, and put the repository that you cloned dotscore from in place of OWNER/dotscore.
name: dotscore
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # diff needs the base branch
      - uses: OWNER/dotscore@main
      - uses: OWNER/dotscore@main
        with:
          args: >-
            diff origin/${{ github.base_ref }}:schemas/scorecard.yaml schemas/scorecard.yaml
            --data examples/applications.csv --max-flips 2
