fondaco: 1
name: demo
products:
  exchange_rates:
    state: published
    title: Exchange rates
    description: A year of daily rates against the euro, as the books are closed with. The figures are generated.
    objective: Makes every team convert at the same rate.
    support: finance-data@example.org
    licence: CC0-1.0
    tags: [finance, reference]
    approval: {tenants: ["*"]}
    assets:
      rates: {table: reference.exchange_rates}
  invoice_limit:
    state: published
    title: Pay by invoice
    description: Decides whether a customer may pay by invoice, and up to what amount.
    support: finance-data@example.org
    tags: [finance, risk]
    price: {model: one_off, amount: 400, currency: EUR}
    assets:
      limit:
        kind: decision
        inputs: {earlier_orders: {type: integer}, overdue: {type: decimal, default: 0}}
        outputs: [allowed, up_to]
        rules:
          - {name: in arrears, when: overdue > 0, then: {allowed: false, up_to: 0}}
          - {name: regular, when: earlier_orders >= 5, then: {allowed: true, up_to: 2000}}
          - {name: new, then: {allowed: true, up_to: 150}}
  fiscal_calendar:
    state: published
    title: Fiscal calendar for dbt
    description: A macro that turns any date into the fiscal year, which starts in April.
    support: finance-data@example.org
    tags: [finance, dbt]
    approval: {tenants: ["*"]}
    assets:
      fiscal:
        kind: dbt_package
        files:
          dbt_project.yml: |
            name: fiscal
            config-version: 2
          macros/fiscal_year.sql: |
            {% macro fiscal_year(day) %} year({{ day }} - INTERVAL 3 MONTH) {% endmacro %}
