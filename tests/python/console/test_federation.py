"""Peer hives: their links, their treaties, and where they disagree."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from browsing import json_lines, post
from playwright.sync_api import expect

from testnet import FACTS, TRUE

# More than a node gives in one answer.
DISPUTED = [f"Rack {number} is cooled" for number in range(260)]


@pytest.fixture(scope="module")
def testnet(running_testnet, tmp_path_factory):
    theirs = tmp_path_factory.mktemp("peer") / "facts.jsonl"
    theirs.write_text(json_lines([*FACTS, *({"content": text, "true": False} for text in DISPUTED)]))
    ours = [*FACTS, *({"content": text, "true": True} for text in DISPUTED)]
    with running_testnet("--nodes", 1, "--hives", 2, "--facts", theirs, facts=ours) as testnet:
        yield testnet


def test_a_peer_shows_its_treaty_and_proves_its_log(testnet, open_tab):
    testnet.run("validate", TRUE, "--shareable", "--hive", "hive2")
    tab = open_tab(testnet, "admin")
    tab.visit("federation")
    expect(tab.row("hive2")).to_contain_text("1 active")
    tab.link("hive2").first.click()
    expect(tab.panel("Treaties")).to_contain_text("Share beliefs")
    expect(tab.panel("Trust over time").get_by_role("img")).to_be_visible()
    tab.page.get_by_role("button", name="Ask for a proof now").click()
    expect(tab.panel("Proof")).to_contain_text("signed by 1 node")


def test_disagreements_are_all_listed_explained_and_closed_to_other_scopes(testnet, open_tab):
    def validate(text):
        post(testnet, "/v1/federation/peers/hive2/beliefs?wait=100", {"content": text, "shareable": True})

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(validate, DISPUTED))
    tab = open_tab(testnet, "reviewer")
    expect(tab.main).to_contain_text("Peer hives hold the opposite of 260 verdicts")
    tab.link("See the disagreements").click()
    listed = tab.panel("Disagreements")
    seen = []
    for start in range(1, 260, 50):
        if start > 1:
            listed.get_by_role("link", name="Next page").click()
        expect(listed).to_contain_text(f"{start}–{min(start + 49, 260)} of 260 disagreements")
        seen += listed.get_by_role("rowheader").all_text_contents()
    assert sorted(seen) == sorted(DISPUTED)

    listed.get_by_role("rowheader").get_by_role("link").first.click()
    expect(tab.main.locator(".heading")).to_contain_text("Undecided")
    expect(tab.main.locator(".notice.warn", has_text="hive2")).to_contain_text("contradict")
    expect(tab.main).not_to_contain_text("Nobody could")

    testnet.run("actor", "add", "outsider", "--role", "reviewer", "--scope", "elsewhere")
    outsider = open_tab(testnet, "outsider")
    outsider.visit("federation")
    expect(outsider.panel("Disagreements")).to_contain_text("closed to you")


def test_a_link_is_never_reached_or_down_until_the_peer_answers(start_testnet, open_tab, tmp_path):
    ours, theirs = start_testnet("--nodes", 1), start_testnet("--nodes", 1)
    invitations = {hive: tmp_path / f"{name}.json" for hive, name in [(ours, "ours"), (theirs, "theirs")]}
    for hive, file in invitations.items():
        file.write_text(hive.run("federation", "invite"))
    theirs.run("testnet", "kill", 0)
    ours.run("federation", "add", "late", invitations[theirs])
    tab = open_tab(ours, "admin")
    expect(tab.main).to_contain_text("These peer hives do not answer: late")
    tab.link("late").click()
    expect(tab.main.locator(".heading")).to_contain_text("Never reached")
    expect(tab.main).to_contain_text("None of its nodes has answered yet")

    tab.visit("federation")
    link = tab.row("late").get_by_role("cell").first
    theirs.run("testnet", "start", 0)
    theirs.run("federation", "add", "early", invitations[ours])
    expect(link).to_have_text("Linked")
    theirs.run("testnet", "kill", 0)
    expect(link).to_have_text("Down")
    theirs.run("testnet", "start", 0)
    expect(link).to_have_text("Linked")
