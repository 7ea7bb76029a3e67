from datetime import date, datetime
from decimal import Decimal

import pytest

from bench import pii
from bench.pii_columns import tables
from fondaco.core.errors import InvalidRequest
from fondaco.privacy.scanner import rules, validators
from fondaco.privacy.scanner.judging import judge
from fondaco.privacy.scanner.models import Sample

HEAD = 'name = "acme"\nversion = 3\n'


def kinds(columns, *more_rules, table="shop.events"):
    samples = [Sample(tuple(name.split(".")), values) for name, values in columns.items()]
    return {".".join(each.path): each.kind for each in judge(table, samples, more_rules)}


@pytest.mark.parametrize(
    ("name", "value", "kind"),
    [
        ("customer.email", "ada@example.com", "email"),
        ("c1", b"ada@example.com", "email"),
        ("c1", "Ada <ada@bücher.example>", "email"),
        ("c1", "+81 90-1234-5678", "phone"),
        ("Kundentelefon", "030 1234567", "phone"),
        ("phone.home", 2025550143, "phone"),
        ("c1", "4111 1111 1111 1111", "credit_card"),
        ("c1", "NL91 ABNA 0417 1643 00", "iban"),
        ("c1", "RSSMRA85T10A562S", "national_id"),
        ("BSN", 111222333, "national_id"),
        ("c1", "203.0.113.9", "ip_address"),
        ("client_ip", "1.2.3.4", "ip_address"),
        ("c1", "2001:db8::1", "ip_address"),
        ("生年月日", date(1980, 2, 3), "birth_date"),
        ("pickupLat", Decimal("52.52"), "geo_coordinates"),
        ("geometry.coordinates", [13.40495, 52.52001], "geo_coordinates"),
        ("c1", "SW1A 1AA", "postal_code"),
        ("billing_cap", "00184", "postal_code"),
        ("lat", "5.25201E+01", "geo_coordinates"),
        ("dob", "29274", "birth_date"),
        ("CEP", "01310-100", "postal_code"),
        ("c1", "Via Roma 12, Milano", "address"),
        ("адрес", "Тверская 7", "address"),
        ("name.first", "Oluwaseun", "person_name"),
        ("customer.name", "Oluwaseun Adeyemi", "person_name"),
        ("c1", "Maria Rossi", "person_name"),
        ("cust", "SMITH, JOHN", "person_name"),
        ("login", "ada84", "username"),
        ("notes", "Please write to ada@example.com today", "free_text_with_pii"),
        ("notes", "Spoke with Maria Rossi about the refund", "free_text_with_pii"),
        ("notes", "Paid with 4111111111111111 at the till", "free_text_with_pii"),
        ("url", "https://example.com/?to=ada%40example.com", "free_text_with_pii"),
    ],
)
def test_one_value_is_enough(name, value, kind):
    assert kinds({name: [value]}) == {name: kind}


ORDINARY = {
    "log_line": [f"job {4000123412340000 + at} is done" for at in range(200)],
    "delta": ["+4930123456"],
    "year_code": [2001],
    "case_code": ["SC-321"],
    "email_verified": [1],
    "id": [2025550143, 111222333],
    "customer_id": ["c-1", "c-2"],
    "customer": ["c1", "C-2"],
    "user": ["u1"],
    "address_id": [1234567],
    "total": [Decimal("52.5201"), 13.40495],
    "status": ["paid"],
    "market_cap": [5000000],
    "date_str": ["2024-01-31 10:00"],
    "c5": ["rd_1Pgc77B7WZ01", "USB Drive 64GB", "Flat 10% off"],
    "created_at": [datetime.fromisoformat("1980-02-03T04:05:06Z")],
    "product.name": ["Anna Lamp"],
    "name": ["page_view"],
    "company_name": ["Maria Rossi GmbH"],
    "city": ["Charlotte", "Santiago"],
    "c1": ["1.2.3.4", "120.0.0.0"],
    "c2": ["logo@2x.png", "react@18.2.0", "git@example.com:acme/shop.git"],
    "c3": ["83e18f73-f846-48ff-982c-6ac402cf30a8", "d41d8cd98f00b204e9800998ecf8427e"],
    "c4": [b"\xff\xfe", float("nan"), {}, [], "{broken", "\ud800"],
    "mac_address": ["00:1b:44:11:3a:b7"],
    "phone_model": ["Pixel 8"],
    "email": ["***", "***.com"],
    "first_name": ["***", "N/A"],
    "surname": ["d41d8cd98f00b204e9800998ecf8427e"],
    "notes": ["Retry 4 failed with HTTP 503", "Order 4111111111111112 came by the other way"],
}


def test_ordinary_columns_give_nothing_and_do_not_hide_others():
    assert kinds(ORDINARY) == {}
    assert kinds({**ORDINARY, "contact": ["ada@example.com"]}) == {"contact": "email"}


def test_neighbours_and_the_table_settle_a_doubtful_name():
    names = {"name": ["Oluwaseun Adeyemi"]}
    assert kinds(names, table="shop.t") == {}
    assert kinds(names, table="shop.customers") == {"name": "person_name"}
    assert "name" in kinds({**names, "phone": ["2025550143"]}, table="shop.t")
    assert "name" not in kinds({**names, "phone": ["2025550143"]}, table="shop.suppliers")


def test_objects_arrays_and_json_text_are_opened():
    payload = '{"people": [{"mail": "ada@example.com", "more": "{\\"dob\\": \\"1980-02-03\\"}"}], "n": 1}'
    assert kinds({"payload": [payload], "map": [[("zip", "01067")]]}) == {
        "payload.people.mail": "email",
        "payload.people.more.dob": "birth_date",
        "map.zip": "postal_code",
    }


def test_keys_that_are_data_stay_out_of_paths():
    assert kinds({"seen": [{"ada@example.com": {"ip": "203.0.113.9"}}]}) == {"seen": "email", "seen.*.ip": "ip_address"}
    by_user = [{f"user{number}": {"phone": "2025550143"}} for number in range(40)]
    assert kinds({"by": by_user}) == {"by.*.phone": "phone"}


def test_a_detection_names_its_rule_and_version():
    own = HEAD + '[[rules]]\nid = "badge"\nkind = "badge"\npattern = "B-[0-9]{4}"\nconfidence = 0.5'
    samples = [Sample(("a",), ["B-1234"]), Sample(("b",), ["ada@example.com"]), Sample(("c",), ["B-12345"])]
    assert judge("t", samples, [own]) == [
        (("a",), "badge", "acme/badge", "3", 0.5),
        (("b",), "email", "fondaco/email", "1", 0.99),
    ]


def test_a_tenant_adds_names_kinds_and_validators():
    own = """[names]\nphone = ["ring_me"]\nhealth = "diagnosis"\n
[[rules]]\nid = "member"\nkind = "member"\npattern = ' ([0-9]{4})[0-9]'\nwithin = true\nvalidators = ["stdnum.luhn"]"""
    columns = {"RingMe": ["2025550143"], "diagnosis": ["flu"], "a": ["is 12344 here"], "b": ["is 12345 here"]}
    assert kinds(columns) == {}
    assert kinds(columns, HEAD + own) == {"RingMe": "phone", "diagnosis": "health", "a": "member"}


def test_a_pattern_that_would_backtrack_for_ever_ends():
    own = HEAD + '[[rules]]\nid = "a"\nkind = "a"\npattern = "(a+)+b"'
    assert kinds({"x": ["a" * 5000], "y": ["aab"]}, own) == {"y": "a"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: acme", "not TOML"),
        ('name = "acme"', "version: Field required"),
        ('name = "fondaco"\nversion = "1"', "another name"),
        (HEAD + "#" * 100_000, "100,000 characters"),
        (HEAD + 'rules = [{id = "a", kind = "a"}]', "would flag every field"),
        (HEAD + 'rules = [{id = "a", kind = "a", patern = "a"}]', "rules.1.patern"),
        (HEAD + 'rules = [{id = "a", kind = "a", pattern = "(?=a)"}]', "not RE2"),
        (HEAD + 'rules = [{id = "a", kind = "a", validators = "os.path"}]', "no validator 'os.path'"),
        (HEAD + 'rules = [{id = "a", kind = "a", validators = "stdnum.util"}]', "no validator"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_faulty_rule_file_is_refused(text, message):
    with pytest.raises(InvalidRequest, match=message):
        rules.parse(text)


def test_a_rule_file_may_be_saved_on_windows():
    file = rules.parse("\ufeff" + HEAD.replace("\n", "\r\n"))
    assert (file.name, file.version) == ("acme", "3")


@pytest.mark.parametrize("name", rules.BUILT_IN_VALIDATORS)
def test_every_validator_takes_any_text(name):
    own = HEAD + f'rules = [{{id = "a", kind = "a", validators = "{name}", share = 1}}]'
    assert validators.validator(name)
    assert set(kinds({"x": ["~", "1.2.3.4/8", "203.0.113.9, x", "²", "9" * 400]}, own).values()) <= {"a"}


@pytest.mark.slow
def test_generated_columns_of_many_locales():
    columns = list(tables(seed=3))
    assert pii.f1(pii.scanned(columns), [column["label"] for column in columns], by_kind=True) > 0.9
