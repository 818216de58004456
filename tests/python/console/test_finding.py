"""What is wrong can be found, and its page says why."""

import re
from types import SimpleNamespace

import pytest
from browsing import ask, eventually, send_all, set_facts
from playwright.sync_api import expect

from testnet import FACTS, FALSE, TRUE

RACKS = [f"Rack {number} is cooled" for number in range(600)]
FADING, DOUBTED, WITHDRAWN, MISJUDGED = "Backups are encrypted", "The cache is warm", "Lunch is at noon", "DNS is ours"
PORTS = ["api port 80", "api port 443"]
LASTING = [*FACTS, *({"content": text, "true": True} for text in [*RACKS, *PORTS, DOUBTED, WITHDRAWN, MISJUDGED])]
ANY_STATUS = (0, 3, 4)


@pytest.fixture(scope="module")
def testnet(running_testnet):
    with running_testnet("--nodes", 1, facts=[*LASTING, {"content": FADING, "true": True}]) as testnet:
        yield testnet


@pytest.fixture(scope="module")
def ids(testnet):
    """One belief with each kind of trouble, and many with none."""

    def validate(*arguments):
        return testnet.json("validate", *arguments, exits=ANY_STATUS)["id"]

    # A check that is due stays so for as long as the tests run.
    testnet.run("policy", "set", "backoff_seconds=3600")
    testnet.run("predicate", "single", "port")
    ids = SimpleNamespace(racks=send_all(testnet, [{"content": text} for text in RACKS], "--domain", "racks"))
    ids.false, ids.stale, ids.due, ids.retracted = (validate(text) for text in (FALSE, FADING, DOUBTED, WITHDRAWN))
    ids.ports = [validate("--claim", *text.split()) for text in PORTS]
    validate(TRUE, "--scope", "billing", "--context", "env=prod", "--valid-from", "2020-06-15")
    testnet.run("use", ids.due, "--failed")
    testnet.run("retract", ids.retracted)
    set_facts(testnet, LASTING)
    eventually("a stale belief", lambda: testnet.json("show", ids.stale, exits=ANY_STATUS)["status"] == "stale")
    return ids


def test_the_console_opens_on_what_needs_attention(testnet, ids, open_tab):
    ask(testnet, "Restart the cache", tier="critical")
    tab = open_tab(testnet, "admin")
    expect(tab.panel("Waiting for a person")).to_contain_text("Restart the cache")
    for title, text in [
        ("Contradicted", FALSE),
        ("Stale", FADING),
        ("In conflict", PORTS[0]),
        ("Due for a check", DOUBTED),
    ]:
        expect(tab.panel(title)).to_contain_text(text)
        listed = tab.panel(title).get_by_role("listitem").count()
        tab.panel(title).locator("header").first.get_by_role("link").click()
        expect(tab.page.get_by_role("heading", name="Beliefs")).to_be_visible()
        expect(tab.row(text)).to_be_visible()
        expect(tab.rows()).to_have_count(listed)
        tab.page.go_back()


def test_beliefs_have_pages_totals_and_filters_that_outlast_going_back(testnet, ids, open_tab):
    tab = open_tab(testnet, "admin")
    tab.visit("beliefs")
    tab.page.get_by_label("Domain").fill("racks")
    expect(tab.main).to_contain_text("1–50 of 600 beliefs")
    first = tab.rows().all_text_contents()
    tab.link("Next page").click()
    expect(tab.main).to_contain_text("51–100 of 600 beliefs")
    second = tab.rows().all_text_contents()
    assert len({*first, *second} & {*RACKS}) == 100

    for go_back in (tab.page.go_back, tab.main.locator(".parent").click):
        tab.rows().first.click()
        expect(tab.page.get_by_role("heading", name=second[0])).to_be_visible()
        go_back()
        expect(tab.rows()).to_have_text(second)
        expect(tab.page.get_by_label("Domain")).to_have_value("racks")

    tab.page.get_by_label("Domain").fill("")
    tab.page.get_by_label("Scope").fill("billing")
    expect(tab.rows()).to_have_text([TRUE])
    expect(tab.row(TRUE)).to_contain_text(re.compile(r"env = prod · from Jun 1\d, 2020.*billing"))
    tab.page.get_by_label("Scope").fill("")
    tab.page.get_by_label("In conflict").check()
    expect(tab.rows()).to_have_text(PORTS[::-1])


def test_the_queue_has_the_most_urgent_first_and_finds_what_is_mine(start_testnet, open_tab):
    testnet = start_testnet("--nodes", 1)
    testnet.run("actor", "add", "lee", "--role", "reviewer")
    routine = [ask(testnet, f"Resize {number}") for number in range(51)]
    ask(testnet, "Drop the index", tier="high")
    ask(testnet, "Drop the table", tier="critical")
    testnet.run("case", "delegate", routine[7], "--to", "lee")
    tab = open_tab(testnet, "lee")
    tab.visit("review")
    expect(tab.main).to_contain_text("1–50 of 53 cases")
    assert tab.rows().all_text_contents()[:3] == ["Drop the table", "Drop the index", "Resize 0"]
    tab.link("Next page").click()
    expect(tab.rows()).to_have_count(3)

    tab.page.get_by_label("Tier").select_option("high")
    expect(tab.rows()).to_have_text(["Drop the index"])
    tab.page.get_by_label("Tier").select_option("")
    tab.page.get_by_label("Delegated to me").check()
    expect(tab.rows()).to_have_text(["Resize 7"])
    tab.rows().click()
    expect(tab.panel("Terms")).to_contain_text(routine[7])
    tab.page.go_back()
    expect(tab.page.get_by_label("Delegated to me")).to_be_checked()
    expect(tab.rows()).to_have_text(["Resize 7"])

    tab.link("All cases").click()
    expect(tab.main).to_contain_text("1–50 of 53 cases")
    tab.link("Next page").click()
    expect(tab.rows()).to_have_text(["Resize 2", "Resize 1", "Resize 0"])
    tab.page.get_by_label("Open a case by its id").fill(routine[9][:8])
    tab.page.keyboard.press("Enter")
    expect(tab.page.get_by_role("heading", name="Resize 9")).to_be_visible()
    assert tab.page.url.endswith(routine[9])


def test_actors_have_pages_and_a_filter_that_outlasts_going_back(testnet, open_tab):
    for number in range(51):
        testnet.run("actor", "add", f"worker-{number:02}")
    tab = open_tab(testnet, "admin")
    tab.visit("actors")
    tab.page.get_by_label("Find").fill("worker")
    expect(tab.main).to_contain_text("1–50 of 51 actors")
    tab.link("Next page").click()
    expect(tab.rows()).to_have_text(["worker-50"])
    tab.rows().click()
    expect(tab.page.get_by_role("heading", name="worker-50")).to_be_visible()
    tab.page.go_back()
    expect(tab.rows()).to_have_text(["worker-50"])


def test_the_start_of_an_id_finds_a_belief_or_says_that_it_is_not_enough(testnet, ids, open_tab):
    tab = open_tab(testnet, "reviewer")
    tab.visit(f"beliefs/{ids.false[:8].upper()}")
    expect(tab.page.get_by_role("heading", name=FALSE)).to_be_visible()
    assert tab.page.url.endswith(ids.false)
    tab.visit("beliefs")
    tab.page.get_by_label("Search").fill(ids.stale[:12])
    expect(tab.rows()).to_have_text([FADING])

    # Ids are hashes of the texts, so the same ones collide in every run.
    starts = [id[:4] for id in ids.racks]
    shared = next(start for start in starts if starts.count(start) > 1)
    tab.page.get_by_label("Search").fill(shared)
    expect(tab.main).to_contain_text("Give more digits")
    tab.visit(f"beliefs/{shared}")
    expect(tab.main).to_contain_text(f"The ids of several beliefs start with {shared}")


def test_a_belief_says_why_it_does_not_stand_and_names_others_by_their_text(testnet, ids, open_tab):
    tab = open_tab(testnet, "reviewer")
    for id, reason in [
        (ids.stale, "It was once confirmed. It was judged again because a source has changed"),
        (ids.retracted, "agent withdrew it"),
        (ids.due, "due to be judged again, as an agent found otherwise"),
        (ids.ports[0], f"It conflicts with a newer belief: “{PORTS[1]}”"),
    ]:
        tab.visit(f"beliefs/{id}")
        expect(tab.main.locator(".notice", has_text=reason)).to_be_visible()
        expect(tab.main).not_to_contain_text("Nobody could")
    tab.panel("History").get_by_role("link", name=PORTS[1]).click()
    expect(tab.page.get_by_role("heading", name=PORTS[1])).to_be_visible()


def test_an_earlier_round_keeps_its_ballots_and_evidence(testnet, ids, open_tab):
    tab = open_tab(testnet, "reviewer")
    tab.visit(f"beliefs/{ids.stale}")
    expect(tab.panel("Ballots")).to_contain_text("Could not tell")
    earlier = tab.panel("Other rounds")
    earlier.get_by_text(re.compile("Round 1, .*: confirmed")).click()
    expect(earlier.get_by_text("Confirms", exact=True)).to_be_visible()
    expect(earlier.get_by_role("blockquote")).to_contain_text([f"facts.jsonl:{len(LASTING) + 1}"])


def test_a_corrected_outcome_is_the_admins_word_and_not_the_oracles(testnet, ids, open_tab):
    belief = testnet.json("validate", MISJUDGED)["id"]
    testnet.run("resolve", belief, "false")
    testnet.run("resolve", belief, "true", "--correct")
    tab = open_tab(testnet, "reviewer")
    tab.visit(f"beliefs/{belief}")
    expect(tab.main.locator(".notice", has_text="corrected")).to_contain_text("admin")
    expect(tab.panel("History")).to_contain_text("The admins corrected its outcome to true: admin approved that")
    expect(tab.panel("History")).to_contain_text("It proved false, said oracle")
    expect(tab.main).not_to_contain_text("true, said oracle")


def test_a_broken_judge_is_named_until_it_is_mended(start_testnet, open_tab):
    testnet = start_testnet("--nodes", 1)
    testnet.run("validate", TRUE)
    tab = open_tab(testnet, "admin")
    expect(tab.main).to_contain_text("Nothing needs attention")
    testnet.facts.unlink()
    alarm = tab.main.locator(".notice.bad", has_text="The facts judge of node0 is broken")
    testnet.run("validate", FALSE, exits=ANY_STATUS)
    expect(alarm).to_contain_text("the facts file is missing")
    set_facts(testnet, FACTS)
    expect(tab.main.locator(".notice.bad")).to_have_count(0)
