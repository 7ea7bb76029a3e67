-- The shapes of the 22 TPC-H queries, over the tables of shop.sql.

-- case: 1 pricing summary
SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
    avg(l_quantity), count(*)
FROM shop.lineitem WHERE l_shipdate <= DATE '1995-12-01' - INTERVAL '90' DAY
GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus

-- case: 2 cheapest supplier
SELECT s_acctbal, s_name, n_name, p_partkey
FROM shop.part, shop.supplier, shop.partsupp, shop.nation, shop.region
WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey AND p_type LIKE '%BRASS'
    AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'ASIA'
    AND ps_supplycost = (
        SELECT min(ps_supplycost) FROM shop.partsupp, shop.supplier, shop.nation, shop.region
        WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey AND s_nationkey = n_nationkey
            AND n_regionkey = r_regionkey AND r_name = 'ASIA')
ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100

-- case: 3 shipping priority
SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate
FROM shop.customer, shop.orders, shop.lineitem
WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
    AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-02-01'
GROUP BY l_orderkey, o_orderdate ORDER BY revenue DESC, o_orderdate LIMIT 10

-- case: 4 order priority
SELECT o_orderpriority, count(*) AS order_count FROM shop.orders
WHERE o_orderdate >= DATE '1994-07-01' AND o_orderdate < DATE '1994-07-01' + INTERVAL '3' MONTH
    AND EXISTS (SELECT * FROM shop.lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
GROUP BY o_orderpriority ORDER BY o_orderpriority

-- case: 5 local supplier volume
SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM shop.customer, shop.orders, shop.lineitem, shop.supplier, shop.nation, shop.region
WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_suppkey = s_suppkey
    AND c_nationkey = s_nationkey AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey
    AND r_name = 'ASIA' AND o_orderdate < DATE '1994-01-01' + INTERVAL '1' YEAR
GROUP BY n_name ORDER BY revenue DESC

-- case: 6 revenue forecast
SELECT sum(l_extendedprice * l_discount) AS revenue FROM shop.lineitem
WHERE l_shipdate >= DATE '1994-01-01' AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24

-- case: 7 volume shipping
SELECT supp_nation, cust_nation, l_year, sum(volume) AS revenue FROM (
    SELECT n1.n_name AS supp_nation, n2.n_name AS cust_nation, extract(year FROM l_shipdate) AS l_year,
        l_extendedprice * (1 - l_discount) AS volume
    FROM shop.supplier, shop.lineitem, shop.orders, shop.customer, shop.nation n1, shop.nation n2
    WHERE s_suppkey = l_suppkey AND o_orderkey = l_orderkey AND c_custkey = o_custkey
        AND s_nationkey = n1.n_nationkey AND c_nationkey = n2.n_nationkey
        AND ((n1.n_name = 'PERU' AND n2.n_name = 'JAPAN') OR (n1.n_name = 'JAPAN' AND n2.n_name = 'PERU'))
) AS shipping GROUP BY supp_nation, cust_nation, l_year ORDER BY 1, 2, 3

-- case: 8 market share
SELECT o_year, sum(CASE WHEN nation = 'BRAZIL' THEN volume ELSE 0 END) / sum(volume) AS share FROM (
    SELECT extract(year FROM o_orderdate) AS o_year, l_extendedprice * (1 - l_discount) AS volume,
        n2.n_name AS nation
    FROM shop.part, shop.supplier, shop.lineitem, shop.orders, shop.customer, shop.nation n1,
        shop.nation n2, shop.region
    WHERE p_partkey = l_partkey AND s_suppkey = l_suppkey AND l_orderkey = o_orderkey
        AND o_custkey = c_custkey AND c_nationkey = n1.n_nationkey AND n1.n_regionkey = r_regionkey
        AND r_name = 'AMERICA' AND s_nationkey = n2.n_nationkey AND p_type = 'PLAIN STEEL'
) AS all_nations GROUP BY o_year ORDER BY o_year

-- case: 9 profit by product
SELECT nation, o_year, sum(amount) FROM (
    SELECT n_name AS nation, extract(year FROM o_orderdate) AS o_year,
        l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity AS amount
    FROM shop.part, shop.supplier, shop.lineitem, shop.partsupp, shop.orders, shop.nation
    WHERE s_suppkey = l_suppkey AND ps_suppkey = l_suppkey AND ps_partkey = l_partkey
        AND p_partkey = l_partkey AND o_orderkey = l_orderkey AND s_nationkey = n_nationkey
        AND p_name LIKE '%green%'
) AS profit GROUP BY nation, o_year ORDER BY nation, o_year DESC

-- case: 10 returned items
SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS revenue, c_acctbal, n_name
FROM shop.customer, shop.orders, shop.lineitem, shop.nation
WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_returnflag = 'R' AND c_nationkey = n_nationkey
GROUP BY c_custkey, c_name, c_acctbal, n_name ORDER BY revenue DESC LIMIT 20

-- case: 11 important stock
SELECT ps_partkey, sum(ps_supplycost * ps_availqty) AS value FROM shop.partsupp, shop.supplier, shop.nation
WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'PERU'
GROUP BY ps_partkey HAVING sum(ps_supplycost * ps_availqty) > (
    SELECT sum(ps_supplycost * ps_availqty) * 0.05 FROM shop.partsupp, shop.supplier, shop.nation
    WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'PERU')
ORDER BY value DESC

-- case: 12 shipping modes
SELECT l_shipmode, sum(CASE WHEN o_orderpriority = '1-URGENT' OR o_orderpriority = '2-HIGH' THEN 1 ELSE 0 END)
FROM shop.orders, shop.lineitem
WHERE o_orderkey = l_orderkey AND l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate
GROUP BY l_shipmode ORDER BY l_shipmode

-- case: 13 customer distribution
SELECT c_count, count(*) AS custdist FROM (
    SELECT c_custkey, count(o_orderkey) FROM shop.customer
    LEFT OUTER JOIN shop.orders ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
    GROUP BY c_custkey
) AS c_orders (c_custkey, c_count) GROUP BY c_count ORDER BY custdist DESC, c_count DESC

-- case: 14 promotion effect
SELECT 100.00 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_extendedprice ELSE 0 END) / sum(l_extendedprice)
FROM shop.lineitem, shop.part WHERE l_partkey = p_partkey AND l_shipdate >= DATE '1995-09-01'

-- case: 15 top supplier
WITH revenue (supplier_no, total) AS (
    SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) FROM shop.lineitem GROUP BY l_suppkey)
SELECT s_suppkey, s_name, total FROM shop.supplier, revenue
WHERE s_suppkey = supplier_no AND total = (SELECT max(total) FROM revenue) ORDER BY s_suppkey

-- case: 16 parts and suppliers
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS suppliers FROM shop.partsupp, shop.part
WHERE p_partkey = ps_partkey AND p_brand <> 'Brand#1' AND p_size IN (1, 3, 5)
    AND ps_suppkey NOT IN (SELECT s_suppkey FROM shop.supplier WHERE s_comment LIKE '%Customer%Complaints%')
GROUP BY p_brand, p_type, p_size ORDER BY suppliers DESC, p_brand, p_type, p_size

-- case: 17 small orders
SELECT sum(l_extendedprice) / 7.0 FROM shop.lineitem, shop.part
WHERE p_partkey = l_partkey AND p_container = 'SM BOX'
    AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM shop.lineitem WHERE l_partkey = p_partkey)

-- case: 18 large customers
SELECT c_name, o_orderkey, o_totalprice, sum(l_quantity) FROM shop.customer, shop.orders, shop.lineitem
WHERE o_orderkey IN (SELECT l_orderkey FROM shop.lineitem GROUP BY l_orderkey HAVING sum(l_quantity) > 110)
    AND c_custkey = o_custkey AND o_orderkey = l_orderkey
GROUP BY c_name, o_orderkey, o_totalprice ORDER BY o_totalprice DESC LIMIT 100

-- case: 19 discounted revenue
SELECT sum(l_extendedprice * (1 - l_discount)) FROM shop.lineitem, shop.part
WHERE (p_partkey = l_partkey AND p_brand = 'Brand#1' AND l_quantity <= 11 AND p_size BETWEEN 1 AND 5)
    OR (p_partkey = l_partkey AND p_brand = 'Brand#2' AND l_quantity >= 10 AND l_shipmode IN ('AIR', 'MAIL'))

-- case: 20 excess stock
SELECT s_name FROM shop.supplier, shop.nation
WHERE s_suppkey IN (
    SELECT ps_suppkey FROM shop.partsupp
    WHERE ps_partkey IN (SELECT p_partkey FROM shop.part WHERE p_name LIKE 'forest%')
        AND ps_availqty > (
            SELECT 0.5 * sum(l_quantity) FROM shop.lineitem
            WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey))
    AND s_nationkey = n_nationkey AND n_name = 'KENYA'
ORDER BY s_name

-- case: 21 late suppliers
SELECT s_name, count(*) AS waits FROM shop.supplier, shop.lineitem l1, shop.orders
WHERE s_suppkey = l1.l_suppkey AND o_orderkey = l1.l_orderkey AND o_orderstatus = 'F'
    AND l1.l_receiptdate > l1.l_commitdate
    AND EXISTS (
        SELECT * FROM shop.lineitem l2 WHERE l2.l_orderkey = l1.l_orderkey AND l2.l_suppkey <> l1.l_suppkey)
    AND NOT EXISTS (
        SELECT * FROM shop.lineitem l3 WHERE l3.l_orderkey = l1.l_orderkey AND l3.l_suppkey <> l1.l_suppkey
            AND l3.l_receiptdate > l3.l_commitdate)
GROUP BY s_name ORDER BY waits DESC, s_name

-- case: 22 sales opportunity
SELECT code, count(*), sum(c_acctbal) FROM (
    SELECT substring(c_phone FROM 1 FOR 2) AS code, c_acctbal FROM shop.customer
    WHERE substring(c_phone FROM 1 FOR 2) IN ('10', '11', '13')
        AND c_acctbal > (SELECT avg(c_acctbal) FROM shop.customer WHERE c_acctbal > 0.00)
        AND NOT EXISTS (SELECT * FROM shop.orders WHERE o_custkey = c_custkey)
) AS sales GROUP BY code ORDER BY code
