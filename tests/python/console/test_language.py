"""What the judges that read free text found, with the real models. They are slow, so the sentences are few."""

from playwright.sync_api import expect

from testnet import FALSE, TRUE

ANY_STATUS = (0, 3, 4)


def test_the_docs_judges_quotation_and_a_conflict_in_free_text_are_shown(start_testnet, open_tab, tmp_path):
    (tmp_path / "notes.md").write_text("# Operations\n\nThe lock timeout is 120 seconds.\n")
    # The facts confirm both, so that the conflict stands.
    facts = [{"content": text, "true": True} for text in (FALSE, TRUE)]
    testnet = start_testnet("--nodes", 1, "--docs", tmp_path, facts=facts)

    def validate(text):
        return testnet.json("validate", text, "--deadline", 120, exits=ANY_STATUS)["id"]

    tab = open_tab(testnet, "reviewer")
    tab.visit(f"beliefs/{validate('The lock timeout is 30 seconds')}")
    expect(tab.main.locator(".heading")).to_contain_text("Contradicted")
    expect(tab.panel("Ballots")).to_contain_text('notes.md:3 says: "The lock timeout is 120 seconds."')

    older = validate(FALSE)
    tab.visit(f"beliefs/{validate(TRUE)}")
    expect(tab.panel("Ballots")).to_contain_text(f"Conflicts with “{FALSE}”")
    tab.main.locator(".notice", has_text="It conflicts with an older belief").get_by_role("link", name=FALSE).click()
    expect(tab.panel("About")).to_contain_text(older)
    tab.visit("")
    expect(tab.panel("In conflict").get_by_role("listitem")).to_contain_text([TRUE, FALSE])
