"""The scanner beside Presidio. Without the public test set beside the checkout, generated columns are used."""

import json
import os
import subprocess
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

from bench.report import Figure, rate
from fondaco.privacy.scanner.judging import judge
from fondaco.privacy.scanner.models import Sample

SEED = 2
PRESIDIO_KINDS = {
    "person_name": ["PERSON"],
    "email": ["EMAIL_ADDRESS"],
    "phone": ["PHONE_NUMBER"],
    "address": ["LOCATION"],
    "birth_date": ["DATE_TIME"],
    "ip_address": ["IP_ADDRESS"],
    "credit_card": ["CREDIT_CARD"],
    "iban": ["IBAN_CODE"],
    "national_id": [
        *("US_SSN", "US_ITIN", "UK_NHS", "UK_NINO", "ES_NIF", "ES_NIE", "PL_PESEL", "IT_FISCAL_CODE", "IN_AADHAAR"),
        *("IN_PAN", "FI_PERSONAL_IDENTITY_CODE"),
    ],
    "free_text_with_pii": ["PERSON", "EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN"],
}


def scanning(_events, _path):
    if (labelled := Path(__file__).parents[2] / "shared" / "data" / "pii" / "columns.ndjson").exists():
        columns = [json.loads(line) for line in labelled.read_text("utf-8").splitlines()]
    else:
        columns = generated()[::4]
    labels = [column["label"] for column in columns]
    # Both sides are timed once loaded.
    scanned(columns[:20])
    started = time.process_time()
    ours = scanned(columns)
    seconds = time.process_time() - started
    results, their_seconds = presidio(columns)
    for measure, by_kind in (("personal or not", False), ("by kind", True)):
        theirs = tuned(results, labels, by_kind)
        detail = f"{len(columns)} columns; Presidio, tuned on them, {f1(theirs, labels, by_kind):.2f}"
        yield Figure(
            f"scanner's F1, {measure}",
            f1(ours, labels, by_kind),
            "",
            detail,
            *((0.9, 0.95) if labelled.exists() else ()),
        )
    values = sum(map(len, results))
    detail = f"{rate(values, seconds)} against {rate(values, their_seconds)}"
    yield Figure("values scanned, against Presidio", their_seconds / seconds, "×", detail, 20)


def other_locales(_events, _path):
    columns = generated()
    for style in ("local", "short", "meaningless", ""):
        chosen = [column for column in columns if column["table"].startswith(style)]
        kinds, labels = scanned(chosen), [column["label"] for column in chosen]
        detail = f"{len(chosen)} columns; by kind {f1(kinds, labels, True):.2f}"
        yield Figure(f"scanner's F1 in 16 locales, {style or 'all'} names", f1(kinds, labels, False), "", detail)


def generated():
    from bench.pii_columns import tables

    return list(tables(SEED))


def scanned(columns):
    tables = defaultdict(list)
    for column in columns:
        tables[column["table"]].append(Sample((column["column"],), column["values"]))
    kinds = {(table, each.path[0]): each.kind for table, samples in tables.items() for each in judge(table, samples)}
    return [kinds.get((column["table"], column["column"]), "none") for column in columns]


def f1(kinds, labels, by_kind):
    right = sum(
        "none" not in (kind, label) and (kind == label or not by_kind)
        for kind, label in zip(kinds, labels, strict=True)
    )
    return 2 * right / sum(each != "none" for each in (*kinds, *labels))


def presidio(columns):
    from tests.environments import programs_of, spacy_model

    python = programs_of("presidio", "presidio-analyzer", "spacy>=3.8,<3.9") / "python"
    done = subprocess.run(
        [python, "-P", Path(__file__).with_name("pii_presidio.py")],
        input=json.dumps([{key: column[key] for key in ("column", "values")} for column in columns]).encode(),
        env={**os.environ, "PYTHONPATH": str(spacy_model())},
        stdout=subprocess.PIPE,
        check=True,
    )
    answer = json.loads(done.stdout)
    return answer["results"], answer["seconds"]


def tuned(results, labels, by_kind):
    """Presidio judges values. For each kind it gets the least score, and share of a column, that suit these labels."""
    kinds = ["none"] * len(labels)
    for kind in sorted(PRESIDIO_KINDS, key=lambda kind: kind in ("person_name", "address", "free_text_with_pii")):
        shares = {score: [share_of(kind, score, column) for column in results] for score in (0.01, 0.3, 0.5, 0.7, 0.9)}
        trials = [
            [kind if had == "none" and share >= least else had for had, share in zip(kinds, shares[score], strict=True)]
            for score, least in product(shares, (0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9))
        ]
        kinds = max([kinds, *trials], key=lambda trial: f1(trial, labels, by_kind))
    return kinds


def share_of(kind, least_score, column):
    def counts(entity, score, cover):
        is_within = cover < 0.6
        fits = kind == "address" or is_within == (kind == "free_text_with_pii")
        return fits and entity in PRESIDIO_KINDS[kind] and score >= least_score

    return sum(any(counts(*each) for each in value) for value in column) / max(len(column), 1)
