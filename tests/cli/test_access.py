def test_masks_grants_and_answers(ask, run, owner, stranger, orders):
    owner.send(orders, [{"region": "north", "card": "4111222233334444"}, {"region": "south"}])
    assert (
        "does not exist" in run("masks", "set", orders, "card", "--method", "partial", "--unmasked-for", "billing").err
    )
    limits = ("--column", "card", "--row-filter", "region = 'north'", "--expires", "7d")
    assert ask("grants", "create", orders, stranger.name, *limits)["expires_at"]
    preview = run("sql", f"SELECT card FROM {orders}", "--as", stranger.name)
    assert ("***4444" in preview.out, preview.err) == (True, "Masked: card\n")
    assert [each["principal"] for each in ask("access", "readers", orders, "--column", "region")] == [owner.name]
    ask("masks", "lift", orders, "card")
    assert ask("masks", "list", orders) == ask("access", "ownerless") == []
    assert [ask("access", "hand-over", orders, stranger.name)] == ask("access", "offers")
