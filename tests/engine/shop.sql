-- A tiny, repeatable shop in the shape of TPC-H. Each case is one table.

-- case: region
SELECT i AS r_regionkey, ['AFRICA', 'AMERICA', 'ASIA'][i + 1] AS r_name FROM range(3) t(i)

-- case: nation
SELECT i AS n_nationkey, ['KENYA', 'BRAZIL', 'JAPAN', 'EGYPT', 'PERU', 'INDIA'][i + 1] AS n_name,
    i % 3 AS n_regionkey
FROM range(6) t(i)

-- case: supplier
SELECT i AS s_suppkey, 'Supplier ' || i AS s_name, i % 6 AS s_nationkey,
    (i * 731 % 900 + 0.25)::DECIMAL(12, 2) AS s_acctbal,
    if(i % 5 = 0, 'Customer has Complaints', 'fine') AS s_comment
FROM range(12) t(i)

-- case: part
SELECT i AS p_partkey, ['green tin', 'forest oak', 'red clay'][i % 3 + 1] AS p_name,
    'Brand#' || i % 4 AS p_brand, ['PROMO BRASS', 'PLAIN STEEL'][i % 2 + 1] AS p_type, i % 7 + 1 AS p_size,
    ['SM BOX', 'LG CASE'][i // 3 % 2 + 1] AS p_container
FROM range(20) t(i)

-- case: partsupp
SELECT p AS ps_partkey, s AS ps_suppkey, (p * 37 + s * 101) % 500 AS ps_availqty,
    ((p * 13 + s * 7) % 50 + 1.5)::DECIMAL(12, 2) AS ps_supplycost
FROM range(20) a(p), range(12) b(s)

-- case: customer
SELECT i AS c_custkey, 'Customer ' || i AS c_name, i % 6 AS c_nationkey, (10 + i % 4) || '-555' AS c_phone,
    (i * 53.5)::DECIMAL(12, 2) AS c_acctbal, ['BUILDING', 'MACHINERY'][i % 2 + 1] AS c_mktsegment
FROM range(30) t(i)

-- case: orders
SELECT i AS o_orderkey, i * 7 % 23 AS o_custkey, ['F', 'O'][i % 2 + 1] AS o_orderstatus,
    (i * 97 % 1000 + 0.99)::DECIMAL(12, 2) AS o_totalprice, DATE '1994-01-01' + (i * 5)::INT AS o_orderdate,
    ['1-URGENT', '2-HIGH', '3-LOW'][i % 3 + 1] AS o_orderpriority,
    if(i % 9 = 0, 'special late requests', 'none') AS o_comment
FROM range(150) t(i)

-- case: lineitem
SELECT i // 4 AS l_orderkey, i * 11 % 20 AS l_partkey, (i * 5 + i // 7) % 12 AS l_suppkey,
    (i * 17 % 47 + 1)::DECIMAL(12, 2) AS l_quantity, (i * 131 % 997 + 0.5)::DECIMAL(12, 2) AS l_extendedprice,
    (i % 10 * 0.01)::DECIMAL(12, 2) AS l_discount, (i % 8 * 0.01)::DECIMAL(12, 2) AS l_tax,
    ['A', 'N', 'R'][i % 3 + 1] AS l_returnflag, ['F', 'O'][i % 2 + 1] AS l_linestatus,
    DATE '1994-01-01' + (i // 4 * 5 + i % 40)::INT AS l_shipdate, l_shipdate + 5 AS l_commitdate,
    l_shipdate + (i % 7 + 1)::INT AS l_receiptdate, ['MAIL', 'SHIP', 'AIR'][i // 2 % 3 + 1] AS l_shipmode
FROM range(600) t(i)

-- case: città
SELECT * FROM (VALUES ('Zürich', 1, '{"a": [1, 2], "b": "é"}'), ('東京', 2, '{"a": []}')) t(nome, "n°", doc)
