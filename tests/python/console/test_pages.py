"""The pages show what the hive holds, to people who use a mouse or a keyboard."""

import re

import pytest
from browsing import eventually, get, send_all
from playwright.sync_api import expect

from testnet import FALSE, TRUE

CONTRADICTED = 3
UNDECIDED = 4


@pytest.fixture(scope="module")
def testnet(running_testnet):
    with running_testnet("--liars", 1) as testnet:
        yield testnet


def test_the_hive_page_says_what_to_do_and_follows_verdicts_and_failures(start_testnet, open_tab):
    testnet = start_testnet()
    tab = open_tab(testnet, "reviewer")
    for address, advice in [
        ("review", "act"),
        ("beliefs", "validate"),
        ("federation", "federation"),
        ("", "validate"),
        ("hive", "validate"),
    ]:
        tab.visit(address)
        expect(tab.main.locator(".empty")).to_contain_text(f"credence {advice}")

    # A verdict from before the node's first sample is in no bar.
    eventually("a sample", lambda: get(testnet, "/v1/activity")["samples"])
    testnet.run("validate", TRUE)
    expect(tab.figure("Verdicts")).to_have_text("1")
    expect(tab.figure("Median latency")).to_have_text(re.compile(r"[\d.]+ m?s"))
    expect(tab.panel("Throughput").locator("rect:not([height='0'])")).to_have_count(1)
    expect(tab.row(f"{tab.main.get_by_text('led by').inner_text().split()[-1]} Primary")).to_be_visible()

    testnet.run("testnet", "kill", 3)
    expect(tab.row("node3")).to_contain_text("Unreachable")
    tab.visit("")
    expect(tab.main).to_contain_text("This node hears nothing from node3")


def test_a_belief_is_found_explained_and_its_certificate_verifies(testnet, open_tab, tmp_path):
    testnet.run("validate", TRUE)
    belief = testnet.json("validate", FALSE, "--confidence", 0.95, exits=[CONTRADICTED])
    tab = open_tab(testnet, "reviewer")
    tab.visit("beliefs")
    links = tab.rows()
    expect(links).to_have_text([FALSE, TRUE])
    tab.page.get_by_label("Search").fill("kafka")
    expect(links).to_have_text([TRUE])
    tab.page.get_by_label("Search").fill("billing & queue")
    tab.page.get_by_label("Status").select_option("contradicted")
    expect(links).to_have_text([FALSE])
    tab.page.reload()
    expect(links).to_have_text([FALSE])
    links.click()

    for ballot in belief["verdict"]["ballots"]:
        entry = tab.panel("Ballots").get_by_role("listitem").filter(has_text=ballot["validator"])
        for text in [f"Weight {ballot['weight']:.2f}", ballot["reasoning"], *ballot["evidence"]]:
            expect(entry).to_contain_text(text)
    expect(tab.panel("Screen")).to_contain_text("It claimed much before anyone had confirmed it")
    expect(tab.panel("History")).to_contain_text("Round 1 found it contradicted")
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="Download the certificate").click()
    download.value.save_as(tmp_path / "certificate.json")
    assert testnet.json("verify", tmp_path / "certificate.json")["status"] == "contradicted"


def test_outcomes_show_in_the_leaderboard_and_over_time(testnet, open_tab):
    testnet.run("trust", "bootstrap", "agent", 0.5)
    testnet.run("resolve", testnet.json("validate", TRUE, "--stakes", "critical")["id"], "true")
    testnet.run("policy", "set", "season_seconds=1")
    tab = open_tab(testnet, "reviewer")
    tab.visit("actors")
    liar = tab.panel("Merit leaderboard").get_by_role("row").last
    expect(liar).to_contain_text("validator3")
    expect(liar.locator(".breakdown dt")).to_have_text(["Performance", "Conduct", "Drawdown", "Net"])
    assert liar.locator(".loss").count() == 1

    tab.main.get_by_role("link", name="agent", exact=True).click()
    expect(tab.page.get_by_role("img", name=re.compile(r"Trust in general: from .* to 0\.52"))).to_be_visible()
    score = testnet.json("actor", "show", "agent")["reputation"]["score"]
    expect(tab.page.get_by_role("img", name=re.compile(f"Reputation: from .* to {score:.2f}"))).to_be_visible()


def test_the_keyboard_is_enough_and_keeps_its_place(testnet, open_tab):
    testnet.run("validate", TRUE)
    tab = open_tab(testnet, "reviewer")
    keys = tab.page.keyboard
    keys.type("gb")
    expect(tab.page.get_by_role("heading", name="Beliefs")).to_be_focused()
    keys.type("/kafka")
    expect(tab.rows()).to_have_text([TRUE])
    for _ in range(tab.main.get_by_role("search").locator("input, select").count()):
        keys.press("Tab")
    with tab.page.expect_response(re.compile("/v1/recall")):
        pass
    expect(tab.main.get_by_role("link", name=TRUE)).to_be_focused()
    keys.press("Enter")
    expect(tab.page.get_by_role("heading", name=TRUE)).to_be_focused()
    keys.type("/kafka is")
    expect(tab.page.get_by_label("Search")).to_be_focused()
    expect(tab.page.get_by_label("Search")).to_have_value("kafka is")
    tab.visit("hive")
    keys.type("?")
    expect(tab.page.get_by_role("dialog", name="Shortcuts")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_chosen(testnet, open_tab):
    def is_dark():
        return tab.page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)) < 128")

    tab = open_tab(testnet, "reviewer", color_scheme="dark", reduced_motion="reduce")
    assert is_dark()
    tab.page.get_by_role("button", name="Switch between light and dark").click()
    tab.page.reload()
    tab.expect_signed_in("reviewer")
    assert not is_dark()
    durations = "[...document.querySelectorAll('*')].map((it) => getComputedStyle(it).transitionDuration)"
    assert set(tab.page.evaluate(durations)) == {"0s"}


def test_a_liar_stands_out_before_any_outcome(start_testnet, open_tab):
    facts = [{"content": f"Rack {number} is cooled", "true": True} for number in range(24)]
    testnet = start_testnet("--liars", 1, facts=facts)
    # At high stakes every validator is seated.
    ids = send_all(testnet, [{"content": fact["content"]} for fact in facts], "--stakes", "high")
    tab = open_tab(testnet, "reviewer")
    expect(tab.main.locator(".notice.bad")).to_contain_text(["validator3 voted against the verdict in"])
    tab.link("validator3").first.click()
    expect(tab.page.get_by_role("heading", name="validator3")).to_be_visible()
    expect(tab.main).to_contain_text("It may be lying")
    tab.visit("actors")
    expect(tab.row("validator3").locator(".badge.bad")).to_have_text(re.compile(r"(\d+) of \1"))
    expect(tab.panel("Merit leaderboard").locator(".badge.bad")).to_have_count(1)
    tab.visit(f"beliefs/{next(id for id in ids if 'is set to lie' in testnet.run('--json', 'show', id))}")
    expect(tab.main.locator("li", has_text="Against the verdict")).to_contain_text(["validator3"])


def test_small_figures_are_not_zero_and_times_have_their_zone(testnet, open_tab):
    period = ("--valid-from", "2020-06-01T12:00:00Z", "--confidence", 0.001)
    belief = testnet.json("validate", "The old queue was small", *period, exits=[UNDECIDED])
    tab = open_tab(testnet, "reviewer", timezone_id="America/New_York", locale="en-US")
    tab.visit(f"beliefs/{belief['id']}")
    expect(tab.panel("Sponsors")).to_contain_text("Claims 0.001")
    expect(tab.panel("About")).to_contain_text(re.compile(r"8:00:00\sAM EDT"))


def test_a_page_for_another_role_says_so(testnet, open_tab):
    tab = open_tab(testnet)
    tab.sign_in("agent", "token")
    for address, readers in [("audit", "reviewers"), ("telemetry", "admins"), ("federation/any", "reviewers")]:
        tab.visit(address)
        expect(tab.main.get_by_role("heading")).to_have_text("Closed to you")
        expect(tab.main).to_contain_text(f"This page is for {readers}")
        expect(tab.main).to_contain_text("credence console --as")
        expect(tab.main.get_by_role("button")).to_have_count(0)
