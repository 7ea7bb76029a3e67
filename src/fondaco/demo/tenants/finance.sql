CREATE OR REPLACE TABLE reference.exchange_rates AS
SELECT current_date - age::INTEGER AS day, currency, round(level * (1 + sin(age / 9 + level) / 40), 4) AS per_euro
FROM range(365) AS days(age), (VALUES ('NOK', 11.4), ('EGP', 53.0), ('GBP', 0.85), ('USD', 1.1)) AS levels(currency, level);
COMMENT ON TABLE reference.exchange_rates IS 'Generated rates, not real ones.';
COMMENT ON COLUMN reference.exchange_rates.day IS 'The day on which the rate holds.';
COMMENT ON COLUMN reference.exchange_rates.currency IS 'An ISO 4217 code.';
COMMENT ON COLUMN reference.exchange_rates.per_euro IS 'Units of the currency for one euro.';
