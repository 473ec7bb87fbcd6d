name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - uses: actions/cache@v4
        with:
          path: ~/.cache/billhook
          key: tools-${{ runner.os }}-${{ hashFiles('test/cloud/harness/tools.ts') }}
      # The runner's image has conda, PostgreSQL and Chromium.
      - run: npm ci --ignore-scripts
      - run: npm run check
