apiVersion: v3.1.0
kind: DataContract
id: 7c1d6c1e-shop-orders
name: Ordini del negozio – café
version: 0.4.2
status: active
domain: sales
contractCreatedTs: "2026-03-01T09:00:00+00:00"
description: {purpose: Stock planning., limitations: "No returns.\nNo gifts."}
servers:
  - {server: old, type: postgres, host: localhost, port: 5432, database: shop, schema: marts}
schema:
  - name: shop_orders
    physicalType: table
    quality:
      - {id: enough, metric: rowCount, mustBeGreaterThan: 0, scheduler: cron, schedule: 0 20 * * *}
      - {id: vendor, type: custom, engine: soda, implementation: "checks: []"}
    properties:
      - {name: id, logicalType: integer, physicalType: int8, primaryKey: true, tags: [key]}
      - name: country
        logicalType: string
        examples: ["NO", "007", "1e5", "2026-01-01"]
        logicalTypeOptions: {maxLength: 2, format: iso-3166}
        relationships: [{to: countries.code}]
slaProperties:
  - {property: latency, value: 4, unit: d}
  - {property: retention, value: 3, unit: y}
team: {name: Shop, members: [{username: ada, role: owner}]}
support: [{channel: "#orders"}]
customProperties:
  - {property: anything, value: {nested: [1, 2.5, null, true], large: 123456789012345678901234567890}}
