"""While nodes freeze, crash and come back, a page says nothing that is not so."""

import re
from contextlib import contextmanager

import pytest
from browsing import Tab, ask, eventually, send_all
from playwright.sync_api import expect

import web
from testnet import FACTS, TRUE

NOT_ANSWERING = "This node is not answering"
RACKS = [{"content": f"Rack {number} is cooled"} for number in range(1000)]


@pytest.fixture(scope="module")
def testnet(running_testnet):
    with running_testnet(facts=[*FACTS, *({**rack, "true": True} for rack in RACKS)]) as testnet:
        yield testnet


@contextmanager
def paused(testnet, *nodes):
    for node in nodes:
        testnet.run("testnet", "pause", node)
    try:
        yield
    finally:
        for node in nodes:
            testnet.run("testnet", "resume", node)
        wait_until_ready(testnet)


@contextmanager
def killed(testnet, node):
    testnet.run("testnet", "kill", node)
    try:
        yield
    finally:
        testnet.run("testnet", "start", node)
        wait_until_ready(testnet)


def silence_alarm(tab):
    return tab.main.locator(".notice", has_text="let a deadline pass").get_by_role("link", name="validator0")


def wait_until_ready(testnet):
    eventually("every node", lambda: all(web.request("GET", f"{api}/readyz").is_success for api in testnet.apis))


def test_every_page_warns_of_a_frozen_node_and_keeps_no_old_rows_under_a_new_filter(testnet, open_tab):
    belief, case = testnet.json("validate", TRUE)["id"], ask(testnet, "frozen")
    hive = open_tab(testnet, "admin")
    addresses = ["", "beliefs", f"beliefs/{belief}", "review", f"review/{case}", "actors", "actors/agent"]
    tabs = {"hive": hive}
    for address in [*addresses, "federation", "telemetry", "audit"]:
        tabs[address] = Tab(hive.page.context, testnet)
        tabs[address].page.goto(f"{hive.origin}/#/{address}")
        tabs[address].expect_signed_in("admin")
    hive.visit("hive")
    beliefs, queue, given_up = tabs["beliefs"], tabs["review"], []
    expect(beliefs.rows()).to_contain_text([TRUE])
    hive.page.on("requestfailed", lambda request: given_up.append(request.url))

    with paused(testnet, 0):
        expect(hive.warning).to_contain_text(NOT_ANSWERING)
        assert given_up == [], "the warning must not wait for a request to time out"
        expect(hive.main.locator(".heading")).to_contain_text("Not answering")
        expect(hive.main.get_by_text(re.compile("Ready|in touch", re.I))).to_have_count(0)
        for tab in tabs.values():
            expect(tab.warning).to_contain_text(NOT_ANSWERING)
        beliefs.page.get_by_label("Status").select_option("contradicted")
        queue.link("All cases").click()
        for tab in (beliefs, queue):
            expect(tab.main).to_contain_text("Waiting for the node")
            expect(tab.rows()).to_have_count(0)

    for tab in tabs.values():
        expect(tab.warning).to_be_empty()
    expect(beliefs.main).to_contain_text("No belief matches")
    expect(queue.rows()).to_contain_text(["frozen"])
    assert [fault for tab in tabs.values() for fault in tab.faults] == []


def test_an_error_clears_once_the_hive_orders_the_decision_after_all(testnet, open_tab):
    tab = open_tab(testnet, "reviewer")
    tab.visit(f"review/{ask(testnet, 'unconfirmed')}")
    tab.page.get_by_role("radio", name="Approve").check()
    with paused(testnet, 2, 3):
        with tab.page.expect_request(re.compile("/v1/envelopes")) as sent:
            tab.page.get_by_role("button", name="Sign and approve").click()
        expect(tab.panel("Your decision").locator(".notice.bad")).to_be_visible()
        expect(tab.warning).to_contain_text("too little of the hive")
        tab.page.get_by_label("Rationale").fill("An afterthought")
    # The node may have dropped it by now. If not, this copy changes nothing.
    web.request("POST", sent.value.url, content=sent.value.post_data)
    expect(tab.panel("Your decision")).to_contain_text("Signed, and certified")
    expect(tab.panel("Your decision").locator(".notice.bad")).to_have_count(0)
    expect(tab.panel("Decisions").get_by_role("listitem")).to_have_count(1)
    expect(tab.page.get_by_label("Rationale")).to_have_value("An afterthought")


def test_a_page_opened_in_an_outage_loads_once_it_is_over(testnet, open_tab):
    known, new = open_tab(testnet, "reviewer"), open_tab(testnet, "reviewer")
    known.visit("actors")
    known.visit("hive")
    with killed(testnet, 0):
        expect(known.warning).to_contain_text(NOT_ANSWERING)
        # One has the page's code already, and the other cannot fetch it.
        for tab in (known, new):
            tab.visit("actors")
            expect(tab.main).to_contain_text("It will load by itself")
    for tab in (known, new):
        expect(tab.row("validator0")).to_be_visible()
        expect(tab.warning).to_be_empty()


def test_an_outage_while_the_console_starts_does_not_sign_out(testnet, open_tab):
    tab = open_tab(testnet, "reviewer")
    tab.page.route("**/v1/me", lambda route: route.abort())
    tab.page.reload()
    expect(tab.page.get_by_role("heading", name="Waiting for the node")).to_be_visible()
    tab.page.unroute("**/v1/me")
    tab.expect_signed_in("reviewer")


def test_a_restarted_node_shows_no_burst_and_no_silent_validator(testnet, open_tab):
    tab, other = open_tab(testnet, "reviewer"), open_tab(testnet)
    other.origin = testnet.apis[1]
    other.sign_in("reviewer")
    tab.visit("hive")
    with killed(testnet, 0):
        expect(tab.warning).to_contain_text(NOT_ANSWERING)
        send_all(testnet, RACKS)
        # So that what its validator has missed is a whole deadline old without a long wait.
        testnet.run("policy", "set", "deadline_seconds=2")
        expect(silence_alarm(other)).to_be_visible()
    expect(silence_alarm(other)).to_have_count(0)
    expect(tab.figure("Verdicts")).to_have_text(re.compile(r"1,\d\d\d"))
    expect(tab.warning).to_be_empty()
    # The chart keeps a burst for five minutes, so waiting cannot hide one.
    expect(tab.panel("Throughput").locator("rect").first).to_be_attached()
    expect(tab.panel("Throughput").locator("rect:not([height='0'])")).to_have_count(0)
    expect(tab.figure("Throughput")).to_have_text("0/s")
    expect(silence_alarm(tab)).to_have_count(0)
