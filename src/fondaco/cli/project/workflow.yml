name: "@@name"
on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 4 * * *"
permissions:
  contents: read
concurrency: ${{ github.workflow }}-${{ github.ref }}

jobs:
  build:
    runs-on: ubuntu-latest
    env:
      FONDACO_URL: ${{ vars.FONDACO_URL }}
      FONDACO_PACKAGE: ${{ vars.FONDACO_PACKAGE }}
      FONDACO_DBT_HOST: ${{ vars.FONDACO_DBT_HOST }}
      PGSSLROOTCERT: /etc/ssl/certs/ca-certificates.crt
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          pip install -r requirements.txt
          pipx install "$FONDACO_PACKAGE"
      - name: Try the change
        if: github.event_name == 'pull_request'
        env:
          FONDACO_TOKEN: ${{ secrets.FONDACO_TOKEN }}
          DBT_ENV_SECRET_TOKEN: ${{ secrets.FONDACO_TOKEN }}
          FONDACO_DBT_SCHEMA: "@@{name}_pr${{ github.event.number }}"
        run: |
          trap 'fondaco sql "DROP SCHEMA IF EXISTS $FONDACO_DBT_SCHEMA, ${FONDACO_DBT_SCHEMA}_staging CASCADE"' EXIT
          dbt build
          fondaco check fondaco.yaml --built "$FONDACO_DBT_SCHEMA=@@name" --built "${FONDACO_DBT_SCHEMA}_staging=@@{name}_staging"
          fondaco plan fondaco.yaml
      - name: Publish
        if: github.event_name != 'pull_request'
        env:
          FONDACO_TOKEN: ${{ secrets.FONDACO_TOKEN }}
          DBT_ENV_SECRET_TOKEN: ${{ secrets.FONDACO_TOKEN }}
        run: |
          dbt build
          fondaco apply fondaco.yaml
