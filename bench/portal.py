"""How fast every page of the portal answers among 25,000 tables. Pages are found by following links."""

import html
import re
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from urllib.parse import parse_qsl, urlsplit

import httpx

from bench.lineage import derive_tables
from bench.product import batches_of, product
from bench.queries import TABLES, timed
from bench.report import Figure
from bench.usage import RUNS, multiply_records
from fondaco.demo import marketplace

GRANTS, EACH_SHAPE = 2000, 3
_LINK = re.compile(r'<(a|fd-[\w-]+) [^>]*?(?:href|src)="(/[^"#]*)')
# These draw on the most used table, at the root of the tree.
_STARTS = ["/", "/tables/main.bench.s0", "/streams/main.bench.s0", "/lineage/main.bench.s0", "/market?q=s12"]


def pages(events, _path):
    with product(FONDACO_USAGE__FLUSH_SECONDS="1") as fondaco:
        fill(fondaco, events)
        fondaco.settle()
        times = crawl(fondaco)
    for kind, name in (("page", "pages"), ("part", "parts that a page loads afterwards")):
        found = {url: took for (of_kind, url), took in times.items() if of_kind == kind}
        slowest, first = max(found, key=lambda url: found[url][1]), max(found, key=lambda url: found[url][0])
        detail = (
            f"{slowest}; median of all {len(found)} {median(took for _, took in found.values()):.0f} ms; "
            f"slowest first visit {found[first][0]:.0f} ms, {first}"
        )
        yield Figure(f"portal: slowest of the {name}", found[slowest][1], " ms", detail, 200, None, True)


def fill(fondaco, events):
    """Half of the tables are streams, and half a tree of tables under the first. The demo's market stands beside."""
    streams = [fondaco.new_stream(), fondaco.call("PUT", "/streams/bench.t", {})["name"]]
    fondaco.post_batches(fondaco.batch_requests(streams, batches_of(events[:40], 20)))
    fondaco.sql("SELECT s0.status, t.total FROM bench.s0 JOIN bench.t USING (order_id) WHERE s0.total > 5")
    time.sleep(5)
    multiply_records(fondaco.data)
    marketplace.build_once(marketplace.connect(f"http://127.0.0.1:{fondaco.port}", fondaco.data), fondaco.data)
    derive_tables(fondaco.data, TABLES // 2)
    with ThreadPoolExecutor(2) as pool:
        names = pool.map(lambda at: fondaco.call("PUT", f"/streams/feeds.f{at}", {})["name"], range(TABLES // 2))
        grants = [{"table": name, "to": "analysts", "privilege": "select"} for name in list(names)[:GRANTS]]
        list(pool.map(lambda grant: fondaco.call("POST", "/grants", grant), grants))


def crawl(fondaco):
    """For each address, the milliseconds of its first answer and the median of its later ones."""
    times, shapes, waiting = {}, Counter(), deque(("page", url) for url in _STARTS)
    with httpx.Client(base_url=f"http://127.0.0.1:{fondaco.port}", follow_redirects=True, timeout=60) as browser:
        browser.post(fondaco.call("POST", "/sessions/links")["url"])
        while waiting:
            kind, url = place = waiting.popleft()
            if place in times or shapes[_shape(url)] == EACH_SHAPE:
                continue
            shapes[_shape(url)] += 1
            headers = {"X-CSRF-Token": "as a script asks"} if kind == "part" else {}
            runs = [timed(lambda: browser.get(url, headers=headers).raise_for_status()) for _ in range(1 + RUNS)]  # noqa: B023
            times[kind, url] = runs[0][0] * 1000, median(seconds for seconds, _ in runs[1:]) * 1000
            for tag, link in _LINK.findall(runs[0][1].text):
                waiting.append(("page" if tag == "a" else "part", html.unescape(link)))
    return times


def _shape(url):
    """Addresses of one shape differ only in names, or in the values of their parameters."""
    parts = urlsplit(url)
    names = {f"{name}={value}" if name == "tab" else name for name, value in parse_qsl(parts.query)}
    path = re.sub(r"[^/]*(\.|\d)[^/]*", lambda step: "BENCH" if ".bench." in step[0] else "*", parts.path)
    return path, frozenset(names) if len(names) < 2 else "several"
