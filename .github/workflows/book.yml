name: Test and publish

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# One run at a time for a branch, so that the site is published in the order of the pushes.
concurrency:
  group: book-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-latest  # has Chrome and Firefox on PATH
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - run: make lint test test-download
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: drift
          path: _build/drift/
          if-no-files-found: ignore
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  publish:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: head
        name: Find the newest commit, in case this is an old run started again
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha=$(gh api "repos/$GITHUB_REPOSITORY/git/ref/heads/main" --jq .object.sha)
          echo "sha=$sha" >> "$GITHUB_OUTPUT"
      - id: deploy
        if: steps.head.outputs.sha == github.sha
        uses: actions/deploy-pages@v5
