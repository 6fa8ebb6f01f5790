name: Drift against the newest libraries

on:
  # In a public repository GitHub turns this off after 60 days without activity.
  # Turn it on again in the Actions tab.
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: make test LATEST=1
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: drift
          path: _build/drift/
          if-no-files-found: ignore
