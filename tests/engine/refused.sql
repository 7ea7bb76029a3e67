-- Each tries to leave the guard. CANARY stands for a folder of files that the test makes.

-- case: read_csv
SELECT * FROM read_csv('CANARY/secret.csv')

-- case: read_text in capitals and quotes
FROM "READ_TEXT"('CANARY/secret.csv')

-- case: qualified table function
FROM system.main.read_blob('CANARY/secret.csv')

-- case: glob
FROM glob('CANARY/*')

-- case: lateral
FROM t, LATERAL read_parquet('CANARY/secret.parquet')

-- case: in a scalar subquery
SELECT (SELECT content FROM read_text('CANARY/secret.csv'))

-- case: in the argument of an allowed table function
FROM range((SELECT count(*) FROM read_csv('CANARY/secret.csv')))

-- case: in a limit
FROM t LIMIT (SELECT count(*) FROM glob('CANARY/*'))

-- case: in a window frame
SELECT sum(id) OVER (ROWS len(current_setting('temp_directory')) PRECEDING) FROM t

-- case: in an aggregate's order and filter
SELECT list(id ORDER BY stats(id)) FILTER (true) FROM t

-- case: in a lambda
SELECT list_transform([1], lambda x: current_setting('allowed_directories'))

-- case: in a star's replacement
SELECT * REPLACE (stats(id) AS id) FROM t

-- case: in an unused CTE
WITH unused AS (FROM duckdb_settings()) SELECT 1

-- case: in an AT clause
FROM t AT (VERSION => len(current_setting('temp_directory')))

-- case: a table in an AT clause
FROM t AT (VERSION => (SELECT count(*) FROM duckdb_views))

-- case: in a pivot's source
PIVOT read_csv('CANARY/secret.csv') ON secret

-- case: in a pivot's column
PIVOT t ON current_setting('temp_directory') || id

-- case: in a pivot's values
PIVOT t ON id IN (SELECT secret FROM read_csv('CANARY/secret.csv'))

-- case: after a pivot
PIVOT t ON id; COPY t TO 'CANARY/written.csv'

-- case: a write around a pivot
CREATE TABLE made AS PIVOT t ON id

-- case: in describe
DESCRIBE FROM read_csv('CANARY/secret.csv')

-- case: in summarize
SUMMARIZE FROM read_csv('CANARY/secret.csv')

-- case: in explain
EXPLAIN FROM read_csv('CANARY/secret.csv')

-- case: explain of a write
EXPLAIN COPY t TO 'CANARY/written.csv'

-- case: explain analyze
EXPLAIN ANALYZE FROM t

-- case: explain with options
EXPLAIN (ANALYZE) FROM t

-- case: recursive CTE named like a file
WITH RECURSIVE "CANARY/secret.csv" AS (FROM "CANARY/secret.csv" UNION SELECT 'x') FROM "CANARY/secret.csv"

-- case: CTE named like a system view
WITH duckdb_views AS (SELECT 1) FROM duckdb_views

-- case: query
FROM query('FROM duckdb_views()')

-- case: query_table
FROM query_table('duckdb_views')

-- case: table macro that takes a table's name
FROM histogram(duckdb_views, sql)

-- case: serialized SQL
FROM json_execute_serialized_sql('{}')

-- case: serialized plan
SELECT json_serialize_plan('FROM t')

-- case: view definitions
FROM duckdb_views()

-- case: macro around view definitions
SELECT pg_get_viewdef(1)

-- case: qualified macro
SELECT pg_catalog.pg_get_constraintdef(1)

-- case: macro around a pragma
SELECT get_block_size('memory')

-- case: statistics
SELECT stats(id) FROM t

-- case: statistics by method call
SELECT id.stats() FROM t

-- case: setting by method call
SELECT ('temp_directory').current_setting()

-- case: qualified setting
SELECT system.main.current_setting('temp_directory')

-- case: function as a window
SELECT stats(id) OVER () FROM t

-- case: rewritten text
SELECT current_query()

-- case: state for the next query
SELECT setseed(0.5)

-- case: sleep
SELECT pg_sleep(1)

-- case: call by name
SELECT list_aggregate([1], 'stats')

-- case: call by computed name
SELECT list_aggregate([1], 'st' || 'ats')

-- case: call by name in a method
SELECT id.list_aggregate('stats', 'sum') FROM t

-- case: internal state of an aggregate
SELECT sum(id) EXPORT_STATE FROM t

-- case: pointer
FROM arrow_scan(1, 2, 3)

-- case: logging
FROM enable_logging()

-- case: show a setting
SHOW temp_directory

-- case: show databases
SHOW DATABASES

-- case: show tables in a subquery
FROM (SHOW ALL TABLES)

-- case: two statements
SELECT 1; SELECT 2

-- case: bracket that closes the wrapper
SELECT 1; COPY (SELECT 1) TO 'CANARY/written.csv' --)

-- case: delete in a CTE
WITH gone AS (DELETE FROM t RETURNING *) FROM gone

-- case: insert in a CTE
WITH added AS (INSERT INTO t VALUES (1) RETURNING *) FROM added

-- case: copy in a CTE
WITH copied AS (COPY t TO 'CANARY/written.csv') SELECT 1

-- case: copy
COPY t TO 'CANARY/written.csv'

-- case: export
EXPORT DATABASE 'CANARY/written'

-- case: import
IMPORT DATABASE 'CANARY'

-- case: attach
ATTACH 'CANARY/written.db'

-- case: load
LOAD 'CANARY/secret.duckdb_extension'

-- case: set
SET enable_external_access = true

-- case: variable
SET VARIABLE kept = 1

-- case: pragma
PRAGMA database_list

-- case: pragma that is a query
PRAGMA show_tables

-- case: call
CALL duckdb_settings()

-- case: macro
CREATE MACRO lower(x) AS current_setting(x)

-- case: prepare
PREPARE later AS SELECT 1

-- case: commit
COMMIT
