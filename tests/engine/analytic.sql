-- Each must give the same names, types and rows as plain DuckDB does over shop.sql.

-- case: windows
SELECT o_orderkey, rank() OVER w, lag(o_totalprice, 2, 0) OVER w, ntile(3) OVER w, count(*) OVER (),
    sum(o_totalprice) OVER (w ROWS BETWEEN 2 PRECEDING AND CURRENT ROW EXCLUDE TIES),
    first_value(o_comment IGNORE NULLS) OVER w
FROM shop.orders WINDOW w AS (PARTITION BY o_custkey ORDER BY o_orderdate) ORDER BY 1

-- case: qualify
SELECT o_custkey, o_orderkey FROM shop.orders
QUALIFY row_number() OVER (PARTITION BY o_custkey ORDER BY o_totalprice DESC) = 1 ORDER BY ALL

-- case: recursive CTE
WITH RECURSIVE up(n) AS (SELECT min(r_regionkey) FROM shop.region UNION ALL SELECT n + 1 FROM up WHERE n < 5)
FROM up ORDER BY n

-- case: recursive CTE with a key
WITH RECURSIVE c(k, n) USING KEY (k) AS (
    SELECT 1, 0 UNION ALL SELECT c.k, r.n + 1 FROM c, recurring.c r WHERE c.n < 3) FROM c

-- case: CTE named like the table it reads
WITH region AS (FROM region WHERE r_regionkey > 0) FROM region ORDER BY ALL

-- case: CTE out of scope
SELECT (WITH region AS (SELECT 1) SELECT count(*) FROM region), count(*) FROM region

-- case: CTE defined later
WITH a AS (FROM region), region AS (SELECT 1) SELECT count(*) FROM a, Region

-- case: recursive CTE starting from the table of its name
WITH RECURSIVE region AS (
    SELECT r_regionkey AS n FROM region UNION SELECT n + 1 FROM region WHERE n < 6) FROM region ORDER BY n

-- case: CTE does not capture a qualified name
WITH region AS MATERIALIZED (SELECT 1) FROM shop.region ORDER BY 1

-- case: CTE named as inside a view
WITH stored AS (SELECT 7 AS x) SELECT x, r_name FROM stored, shop.region ORDER BY 2

-- case: pivot on data
PIVOT shop.lineitem ON l_shipmode USING sum(l_quantity) GROUP BY l_returnflag ORDER BY l_returnflag

-- case: pivot with implicit groups
PIVOT shop.nation ON n_regionkey USING sum(n_nationkey) ORDER BY n_name

-- case: pivot on several expressions
PIVOT shop.orders ON year(o_orderdate) + 1, o_orderstatus IN ('F'), o_orderpriority || 'é'
USING count(*) AS n, max(o_orderkey) AS m GROUP BY o_custkey ORDER BY 1

-- case: pivot on a subquery's values
PIVOT shop.nation ON n_regionkey IN (SELECT r_regionkey FROM shop.region ORDER BY 1 DESC)
USING count(*) GROUP BY n_name ORDER BY n_name

-- case: pivot of a join
PIVOT shop.nation JOIN shop.region ON n_regionkey = r_regionkey ON r_name USING count(*)
GROUP BY n_name ORDER BY 1

-- case: pivot in a CTE
WITH n AS (FROM shop.nation), p AS (PIVOT n ON n_regionkey)
SELECT * FROM p JOIN shop.region ON n_nationkey = r_regionkey ORDER BY ALL

-- case: pivot with a list
PIVOT shop.orders ON o_orderstatus IN ('F', 'O') USING count(*) GROUP BY o_orderpriority ORDER BY 1

-- case: standard pivot
FROM shop.nation PIVOT (count(*) FOR n_regionkey IN (0 AS africa, 1)) ORDER BY 1

-- case: unpivot
UNPIVOT shop.nation ON n_nationkey, n_regionkey INTO NAME kind VALUE number ORDER BY ALL

-- case: standard unpivot
FROM shop.nation UNPIVOT (number FOR kind IN (n_nationkey, n_regionkey)) ORDER BY ALL

-- case: asof join
SELECT d::DATE, o_orderkey FROM generate_series(DATE '1994-02-01', DATE '1994-06-01', INTERVAL 1 MONTH) t(d)
ASOF JOIN shop.orders ON d >= o_orderdate ORDER BY 1

-- case: lateral
SELECT r_name, n FROM shop.region r,
    LATERAL (SELECT max(n_name) AS n FROM shop.nation WHERE n_regionkey = r.r_regionkey) ORDER BY 1

-- case: semi, anti and positional joins
SELECT r_name, x FROM shop.region SEMI JOIN shop.nation ON n_nationkey = r_regionkey
ANTI JOIN (SELECT 9 AS k) ON k = r_regionkey POSITIONAL JOIN (SELECT 1 AS x) WHERE r_name = 'ASIA' OR true
ORDER BY 1 DESC LIMIT 1

-- case: join using
SELECT count(*) FROM shop.nation a JOIN shop.nation b USING (n_regionkey)

-- case: natural join
SELECT count(*) FROM shop.nation a NATURAL JOIN shop.nation b

-- case: unnest
SELECT unnest(string_split(p_name, ' ')) AS word, u.*
FROM shop.part, unnest([1, p_size]) WITH ORDINALITY u(n, position) ORDER BY ALL

-- case: json_each and json_tree
SELECT e.key, e.value::VARCHAR, t.fullkey, doc->>'b', (doc->'$.a[0]')::INT
FROM shop.città, json_each(doc) e, json_tree(doc) t ORDER BY ALL

-- case: values
VALUES (1, 'a'), (2, NULL)

-- case: from first
FROM shop.region SELECT r_name ORDER BY r_regionkey DESC

-- case: table statement
TABLE shop.region

-- case: aliases in front
SELECT name: region.r_name FROM region: shop.region ORDER BY 1

-- case: column aliases
SELECT b FROM shop.region AS r(a, b) ORDER BY a

-- case: columns
SELECT max(COLUMNS('key$')), min(COLUMNS(lambda c: c LIKE '%name')) FROM shop.nation

-- case: star with changes
SELECT * EXCLUDE (nation.n_regionkey) REPLACE (lower(n_name) AS n_name) RENAME (n_nationkey AS k)
FROM shop.nation ORDER BY k

-- case: whole row
SELECT region, to_json(region)::VARCHAR FROM shop.region ORDER BY 1

-- case: whole row in a method call
SELECT r.to_json()::VARCHAR FROM shop.region r ORDER BY 1

-- case: positional reference
SELECT #2 FROM shop.region ORDER BY 1

-- case: lambdas and comprehensions
SELECT list_transform([1, 2], lambda x: x + r_regionkey), [x * 2 FOR x IN range(4) IF x > 1],
    list_aggregate([1, r_regionkey], 'sum'), [3, 4].list_aggr('max'), list_sum([1, 2]) FROM shop.region ORDER BY 1

-- case: method calls
SELECT r_name.lower().replace('a', 'o'), region.r_name.len() FROM shop.region ORDER BY 1

-- case: grouping
SELECT l_returnflag, l_linestatus, grouping(l_returnflag), count(*) FILTER (l_tax > 0.02),
    percentile_disc(0.5) WITHIN GROUP (ORDER BY l_quantity), string_agg(DISTINCT l_shipmode ORDER BY l_shipmode)
FROM shop.lineitem GROUP BY CUBE (l_returnflag, l_linestatus) ORDER BY ALL

-- case: ordered-set aggregates
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY p_size), mode() WITHIN GROUP (ORDER BY p_size // 4)
FROM shop.part

-- case: group by all
SELECT o_orderstatus, count(*) FROM shop.orders GROUP BY ALL ORDER BY ALL DESC

-- case: distinct on
SELECT DISTINCT ON (n_regionkey) n_name FROM shop.nation ORDER BY n_regionkey, n_name NULLS FIRST

-- case: sampling
SELECT count(*) FROM (FROM shop.orders TABLESAMPLE 7 ROWS), (FROM shop.part USING SAMPLE reservoir(3 ROWS))

-- case: limits
(FROM shop.part ORDER BY 1 LIMIT 20%) UNION ALL (FROM shop.part ORDER BY 1 OFFSET 3 FETCH FIRST 2 ROWS ONLY)

-- case: set operations
(SELECT n_regionkey AS k FROM shop.nation EXCEPT ALL SELECT r_regionkey FROM shop.region INTERSECT SELECT 1)
UNION ALL BY NAME SELECT 5 AS other ORDER BY ALL

-- case: comments and semicolons
/* shop.nation; */ SELECT r_name -- FROM shop.part;
FROM shop /* é */ . "region" ORDER BY 1 ; ; -- done

-- case: comment at the end
FROM shop.region ORDER BY 1 -- no new line follows

-- case: non-ASCII text
SELECT 'naïve 🎉', nome, "n°" FROM shop.città WHERE nome <> 'Köln' ORDER BY 3

-- case: no spaces
SELECT"r_name"FROM"shop"."region"ORDER BY(1)

-- case: qualified columns
SELECT region.r_name, shop.region.r_name, acme.shop.region.r_regionkey + 1 FROM acme.shop.region ORDER BY 1

-- case: column with a tenant that the table lacks
SELECT max(acme.shop.region.r_name) FROM shop.region

-- case: one table in several spellings
SELECT count(*) FROM shop.region a, SHOP.Region b, acme.shop.region c, region d, 'region' e

-- case: names of unnamed columns
SELECT (SELECT max(r_name) FROM shop.region), 1 IN (SELECT n_nationkey FROM acme.shop.nation), 1 AS a, 2 AS a

-- case: literals
SELECT 1.50, 1e3, 0.1 + 0.2, 170141183460469231731687303715884105727, -9223372036854775808, 1_000, NULL,
    E'a\nb', $$it's$$, {'a': [1.0]}, 2.5::INT, 7 // 2, 'a' COLLATE nocase = 'A', TRY_CAST('x' AS INT)

-- case: special syntax
SELECT trim(BOTH 'x' FROM 'xax'), position('b' IN 'ab'), overlay('abc' PLACING 'x' FROM 2), 'a' SIMILAR TO 'a',
    'a%' LIKE 'a!%' ESCAPE '!', 'A' ILIKE 'a', 'a' GLOB '*', 1 IS DISTINCT FROM NULL, 2 > ALL (SELECT 1),
    coalesce(NULL, 1), nullif(1, 2), ifnull(1, 2), try('x'::INT), [1, 2, 3][2:], ARRAY(SELECT 1), MAP {1: 2}[1], 2 ^ 3,
    CASE 1 WHEN 1 THEN 'x' END, (TIMESTAMP '2020-01-01' AT TIME ZONE 'Asia/Tokyo')::VARCHAR, 1 IN [1], 3!,
    current_date > DATE '2020-01-01', current_timestamp IS NOT NULL, INTERVAL (2) WEEK::VARCHAR

-- case: describe a table
DESCRIBE shop.orders

-- case: describe a query
DESCRIBE SELECT o_totalprice * 2 AS twice, (SELECT max(r_name) FROM shop.region) AS r FROM shop.orders

-- case: describe in a query
SELECT column_name FROM (DESC acme.shop.region) UNION ALL SELECT column_name FROM (DESCRIBE nation)

-- case: summarize a table
SUMMARIZE shop.region

-- case: summarize a query
SUMMARIZE SELECT n_name FROM shop.nation
