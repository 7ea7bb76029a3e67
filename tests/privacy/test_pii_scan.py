import gzip
import json
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fondaco.cli import main
from fondaco.privacy.scanner.files import scan_file
from tests.environments import programs_of, spacy_model

ROWS = [
    {"id": "1", "contact": "ada@example.com", "c3": "+4915112345678", "bsn": "012345672", "shipped": "01/02/2024"},
    {"id": "2", "contact": "bob@example.com", "c3": "+4915112345679", "bsn": "111222333", "shipped": "03/04/2024"},
]
CSV = "\n".join(",".join(row) for row in (ROWS[0], *(each.values() for each in ROWS)))
FOUND = {"contact": "email", "c3": "phone", "bsn": "national_id"}


@pytest.fixture
def scan(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as exited:
            main(["pii", "scan", *map(str, arguments)])
        return exited.value.code, *capsys.readouterr()

    return run


def kinds(out):
    return {each["field"]: each["kind"] for each in json.loads(out)["findings"]}


def write_workbook(file):
    workbook = openpyxl.Workbook()
    workbook.active.append(["sku"])
    workbook.active.append(["A-1"])
    hidden = workbook.create_sheet("more")
    hidden.sheet_state = "hidden"
    for line in CSV.splitlines():
        hidden.append(line.split(","))
    workbook.create_sheet("empty")
    workbook.save(file)


WRITERS = {
    "a.csv": lambda file: file.write_bytes(CSV.replace("\n", "\r\n").replace(",", ";").encode("utf-8-sig")),
    "a.csv.gz": lambda file: file.write_bytes(gzip.compress(CSV.encode())),
    "a.json": lambda file: file.write_text(json.dumps(ROWS)),
    "a.ndjson": lambda file: file.write_text("\n".join(map(json.dumps, ROWS))),
    "a.parquet": lambda file: pq.write_table(pa.Table.from_pylist(ROWS), file),
    "a.xlsx": write_workbook,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_findings_and_no_value(scan, tmp_path, name):
    WRITERS[name](tmp_path / name)
    code, out, err = scan(tmp_path / name, "--json")
    assert (code, kinds(out)) == (0, FOUND), err
    assert json.loads(out)["findings"][0] == {
        "file": str(tmp_path / name),
        "field": "contact",
        "kind": "email",
        "confidence": 0.99,
        "rule": "fondaco/email",
        "version": "1",
    }
    assert "example.com" not in out + err


def test_the_end_of_a_file_counts(tmp_path):
    rows = [{"n": number, "notes": "fine"} for number in range(20_000)]
    rows.append({"notes": "ask ada@example.com", "buyers": [{"phone": "2025550143"}]})
    (tmp_path / "a.ndjson").write_text("\n".join(map(json.dumps, rows)))
    assert [each.path for each in scan_file(tmp_path / "a.ndjson")] == [("notes",), ("buyers", "phone")]


def test_findings_fail_a_job_only_when_asked(scan, tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    (tmp_path / "b.csv").write_text("sku,total\nA-1,5\n")
    assert scan(tmp_path / "b.csv", "--exit-code") == (0, "", "No personal data was found.\n")
    code, out, _ = scan(tmp_path / "a.csv", tmp_path / "b.csv", "--exit-code")
    assert code == 7
    assert "national_id" in out


def test_own_rules_are_used_and_faults_name_their_file(scan, tmp_path):
    data, own = tmp_path / "a.csv", tmp_path / "own.toml"
    data.write_text("diagnosis,n\nflu,1\n")
    own.write_text('name = "acme"\nversion = "1"\n[names]\nhealth = "diagnosis"')
    assert kinds(scan(data, "--rules", own, "--json")[1]) == {"diagnosis": "health"}
    own.write_text("name =")
    code, _, err = scan(data, "--rules", own)
    assert code == 2
    assert "own.toml: The rule file is not TOML" in err
    code, _, err = scan(data, "--model", "no_such_model")
    assert code == 3
    assert "install" in err.lower()


@pytest.mark.slow
def test_a_model_finds_names_that_the_rules_do_not_know(scan, tmp_path):
    file = tmp_path / "a.csv"
    file.write_text(
        "notes,summary\n"
        "Yesterday Priscilla Featherstone asked for a refund,The parcel arrived late and was damaged\n"
        "We told Desmond Okafor that it was sent,The payment failed twice\n"
    )
    assert kinds(scan(file, "--json")[1]) == {}
    packages = next(programs_of("spacy", "spacy>=3.8,<3.9").parent.glob("lib/*/site-packages"))
    program = f"import sys; sys.path += {[str(packages), str(spacy_model())]}; import fondaco.cli; fondaco.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "pii", "scan", file, "--json", "--model", "en_core_web_sm"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert [(each["field"], each["kind"], each["rule"]) for each in json.loads(done.stdout)["findings"]] == [
        ("notes", "free_text_with_pii", "spacy/en_core_web_sm")
    ]
