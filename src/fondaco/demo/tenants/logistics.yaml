fondaco: 1
name: demo
products:
  deliveries:
    state: published
    title: Delivery times
    description: |
      How long each parcel took from pick-up to the door, by carrier and port.

      Join it to your orders on `order_id` to see which promises you can make.
    objective: Lets shops promise delivery dates that hold.
    support: fleet-data@example.org
    licence: CC-BY-4.0
    tags: [shipping, orders]
    approval: {tenants: ["*"], max_hours: 8760}
    service_levels: {availability_percent: 99.9, response_hours: 4}
    assets:
      deliveries: {table: marts.deliveries}
  tariff:
    state: published
    title: Shipping tariff
    description: The price of sending a parcel, by its weight and speed. It is the formula that invoices use.
    support: fleet-data@example.org
    tags: [shipping, pricing]
    price: {model: per_use, amount: 0.01, currency: EUR}
    assets:
      quote:
        kind: algorithm
        expression: round((4.5 + 0.8 * $weight_kg) * CASE WHEN $express THEN 1.6 ELSE 1 END, 2)
        parameters:
          weight_kg: {type: number}
          express: {type: boolean, default: false}
