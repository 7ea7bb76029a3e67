fondaco: 1
name: demo
groups:
  analysts: {}
service_accounts:
  dashboards: {}
grants:
  - {table: marts.daily_sales, to: dashboards}
  - {table: shop.orders, to: analysts, row_filter: "channel = 'web'"}
tasks:
  refresh_bestsellers:
    description: Counts the units of each article again.
    schedule: "*/10 * * * *"
    sql: |
      DELETE FROM marts.bestsellers;
      INSERT INTO marts.bestsellers
      SELECT sku, sum(quantity), sum(quantity * price) FROM shop.orders__items GROUP BY sku
  add_new_sales:
    description: Appends the orders that have come since the last run.
    schedule: "*/15 * * * *"
    sql: |
      INSERT INTO marts.sales
      SELECT order_id, placed_at, status, channel, customer_address_country, total
      FROM shop.orders
      WHERE placed_at > (SELECT max(placed_at) FROM marts.sales)
products:
  sales:
    state: published
    title: Shop sales
    description: |
      One row for each order of the web shop, the app and the stores, with no personal data.

      ## Good to know

      - `total` is in euros and includes tax.
      - Cancelled orders stay in the table: filter on `status`.
      - New orders are added every 15 minutes.
    objective: Lets partners plan stock and deliveries by real demand.
    support: sales-data@example.org
    roadmap: Returns and refunds will follow.
    licence: CC-BY-4.0
    tags: [sales, orders, retail]
    price: {model: subscription, amount: 50, currency: EUR, period: month}
    service_levels: {availability_percent: 99.5, response_hours: 8, notice_days: 60}
    assets:
      sales: {table: marts.sales}
  live_orders:
    state: published
    title: Live orders
    description: Each order within a second of being placed, to follow as a stream or to query as a table.
    support: sales-data@example.org
    tags: [orders, real-time]
    price: {model: per_use, amount: 0.002, currency: EUR}
    assets:
      orders: {kind: stream, table: shop.orders}
  revenue:
    state: published
    title: Revenue metrics
    description: The agreed definitions of revenue and orders, and the chart that the weekly review opens with.
    objective: Gives every team the same revenue figure.
    support: sales-data@example.org
    tags: [sales, metrics]
    approval: {tenants: ["*"]}
    assets:
      by_channel:
        kind: chart
        description: Revenue of each day, by channel.
        reads: [daily]
        sql: SELECT day, channel, revenue FROM daily ORDER BY ALL
        title: Daily revenue
        mark: bar
        stacked: true
        x: day
        y: [revenue]
        series: channel
      metrics:
        kind: logical_model
        description: Revenue and orders by day and channel.
        entities:
          days:
            dataset: daily
            dimensions: {day: day, channel: channel}
            measures:
              revenue: {aggregate: sum, of: revenue}
              orders: {aggregate: sum, of: orders}
      daily: {table: marts.daily_sales, description: The figures behind the metrics.}
  bestsellers:
    state: published
    title: Bestsellers
    description: Units sold and revenue of each article, counted again every ten minutes.
    support: sales-data@example.org
    tags: [sales, stock]
    assets:
      bestsellers: {table: marts.bestsellers}
  customers:
    state: published
    title: Customers by city
    tags: [customers]
    assets:
      customers: {table: marts.tmp_customers}
contracts:
  sales/sales:
    document:
      apiVersion: v3.1.0
      kind: DataContract
      id: shop-sales
      version: 1.0.0
      status: active
      schema:
        - name: sales
          quality: [{metric: rowCount, mustBeGreaterThan: 0}]
          properties:
            - {name: order_id, logicalType: integer, required: true}
            - {name: placed_at, required: true}
            - {name: status, logicalType: string}
            - {name: channel, logicalType: string}
            - {name: country, logicalType: string}
            - {name: total, logicalType: number, logicalTypeOptions: {minimum: 0}}
  # The shop has 500 articles, so this one is breached.
  bestsellers/bestsellers:
    document:
      apiVersion: v3.1.0
      kind: DataContract
      id: shop-bestsellers
      version: 1.0.0
      status: active
      schema:
        - name: bestsellers
          quality: [{name: The winter range is listed, metric: rowCount, mustBeGreaterThan: 550}]
          properties:
            - {name: sku, logicalType: string, primaryKey: true}
            - {name: sold, logicalType: integer}
            - {name: revenue, logicalType: number}
