import json


def test_erase_shows_first_and_reads_people_from_a_file(run, ask, owner, orders, tmp_path):
    owner.send(orders, [{"email": "ann@example.org"}, {"user": 7}, {"user": 8}])
    shown = run("erase", "ann@example.org")
    assert orders in shown.out
    assert "Nothing was erased" in shown.err
    assert json.loads(run("erasures", "export", "user=7").out)["row"]["payload"] == '{"user": 7}'

    (tmp_path / "bare.csv").write_text("ann@example.org\nbob@example.org\n")
    assert run("erase", "--file", "bare.csv", "--yes").code == 2
    (tmp_path / "people.csv").write_bytes(b"\xef\xbb\xbfemail;user\r\nann@example.org;\r\n\r\n;7\r\n")
    receipt = ask("erase", "--file", "people.csv", "--yes")

    assert (receipt["people"], receipt["tables"][0]["rows"]) == (2, 2)
    assert owner.column(f"SELECT count(*) FROM {orders}") == [1]
    assert receipt["id"] in run("erasures", "list").out
    assert "Not reached: backups" in run("erasures", "show", receipt["id"]).out
    assert ask("erasures", "lift", receipt["id"], "user=7")["suppressed_people"] == 1
