CREATE OR REPLACE TABLE marts.sales AS
SELECT order_id, placed_at, status, channel, customer_address_country AS country, total
FROM shop.orders;
COMMENT ON TABLE marts.sales IS 'One row for each order, without personal data.';
COMMENT ON COLUMN marts.sales.order_id IS 'The number that the customer sees.';
COMMENT ON COLUMN marts.sales.placed_at IS 'When the order was placed.';
COMMENT ON COLUMN marts.sales.status IS 'Placed, paid, shipped, delivered or cancelled.';
COMMENT ON COLUMN marts.sales.channel IS 'Web, app or store.';
COMMENT ON COLUMN marts.sales.country IS 'Where it goes, as an ISO 3166 code.';
COMMENT ON COLUMN marts.sales.total IS 'In euros, with tax.';

CREATE OR REPLACE TABLE marts.bestsellers AS
SELECT sku, sum(quantity)::BIGINT AS sold, sum(quantity * price) AS revenue
FROM shop.orders__items
GROUP BY sku;
COMMENT ON TABLE marts.bestsellers IS 'Units and revenue of each article.';

CREATE OR REPLACE VIEW marts.daily_sales AS
SELECT placed_at::DATE AS day, channel, count(*) AS orders, sum(total) AS revenue
FROM marts.sales
WHERE status <> 'cancelled'
GROUP BY ALL;
COMMENT ON VIEW marts.daily_sales IS 'Orders and revenue by day and channel.';

CREATE OR REPLACE TABLE marts.tmp_customers AS
SELECT customer_address_city AS city, customer_member AS member, count(DISTINCT customer_id) AS customers
FROM shop.orders
GROUP BY ALL;
