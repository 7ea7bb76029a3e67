CREATE OR REPLACE TABLE marts.deliveries AS
SELECT order_id, carrier, destination_port AS port, weight_kg, transit_hours, transit_hours <= promised_hours AS on_time
FROM fleet.shipments;
COMMENT ON TABLE marts.deliveries IS 'One row for each delivered parcel.';
COMMENT ON COLUMN marts.deliveries.order_id IS 'The order that the parcel belongs to.';
COMMENT ON COLUMN marts.deliveries.carrier IS 'Rail, road, sea or air.';
COMMENT ON COLUMN marts.deliveries.port IS 'The UN/LOCODE of the last hub.';
COMMENT ON COLUMN marts.deliveries.weight_kg IS 'With packaging.';
COMMENT ON COLUMN marts.deliveries.transit_hours IS 'From pick-up to the door.';
COMMENT ON COLUMN marts.deliveries.on_time IS 'Whether it came within the promised time.';
