"""People decide cases in the browser."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from browsing import ask, eventually
from playwright.sync_api import expect

from testnet import TRUE

CHANGE = "".join(f"DROP TABLE billing.invoices_{number:04};\n" for number in range(400))
INTENT = ("--operation", "drop", "--target", "billing.invoices")
RATIONALE = "Archived last week, and the checksums match."
PENDING = 6


@pytest.fixture(scope="module")
def testnet(running_testnet):
    with running_testnet() as testnet:
        testnet.run("panel", "set", "drop-table", "--reversibility", "irreversible")
        yield testnet


def open_card(tab, case):
    tab.visit(f"review/{case}")
    expect(tab.panel("Terms")).to_contain_text(case)
    return tab


def review_seconds(testnet):
    return testnet.json("audit")["conditions"][0]["figures"]["review_seconds"]


def decide(tab, choice, rationale=RATIONALE):
    tab.page.get_by_role("radio", name=choice).check()
    tab.page.get_by_label("Rationale").fill(rationale)
    tab.page.get_by_role("button", name="Sign and").click()


def test_an_irreversible_action_is_read_approved_with_a_rationale_and_applied(testnet, open_tab):
    belief = testnet.json("validate", TRUE)["id"]
    request = ("drop-table", *INTENT, "--change", CHANGE, "--belief", belief, "--confidence", 0.97)
    case = testnet.json("act", *request, "--wait", 0, exits=[PENDING])["id"]
    tab = open_card(open_tab(testnet, "reviewer"), case)

    change = tab.panel("Proposed change").locator("pre")
    assert change.text_content() == CHANGE
    assert change.evaluate("pre => pre.scrollHeight <= pre.clientHeight && pre.scrollWidth <= pre.clientWidth")
    beliefs = tab.panel("Beliefs that it relies on")
    expect(beliefs.get_by_role("link", name=TRUE)).to_be_visible()
    expect(beliefs.get_by_text("Confirms", exact=True).nth(2)).to_be_visible()

    sign = tab.page.get_by_role("button", name="Sign and")
    assert tab.main.get_by_text("97%", exact=True).bounding_box()["y"] > sign.bounding_box()["y"]
    expect(tab.page.get_by_role("radio", checked=True)).to_have_count(0)
    tab.page.get_by_role("radio", name="Approve").check()
    for too_little in ["", "Looks fine.", "ok" + " " * 30, "ok" + "\u200b\u2800\u3164\u00ad\ufe0f" * 6]:
        tab.page.get_by_label("Rationale").fill(too_little)
        expect(sign).to_be_disabled()
    # Past the page's own guard, the ledger refuses too.
    sign.evaluate("button => button.form.requestSubmit()")
    expect(tab.panel("Refused by the hive")).to_contain_text("The rationale was too short")
    assert testnet.json("case", "show", case, exits=[0, PENDING])["state"] == "pending"

    decide(tab, "Approve")
    expect(tab.panel("Decisions")).to_contain_text(RATIONALE)
    testnet.run("case", "wait", case)
    expect(tab.panel("Receipts")).to_contain_text("has not yet said what it did")
    testnet.run("case", "report", case, "applied", *INTENT)
    expect(tab.panel("Receipts")).to_contain_text("The agent carried it out")
    expect(tab.panel("Receipts")).to_contain_text("matches the intent")


def test_what_nobody_gave_stays_absent(testnet, open_tab):
    case = ask(testnet, "bare")
    tab = open_card(open_tab(testnet, "reviewer"), case)
    expect(tab.panel("The agent’s own view").get_by_text("Not given")).to_have_count(2)
    decide(tab, "Reject", rationale="")
    expect(tab.panel("Decisions")).to_contain_text("No rationale given")
    [decision] = testnet.json("case", "show", case, exits=[0, 5])["decisions"]
    assert (decision["choice"], decision["rationale"], decision["review_seconds"]) == ("reject", None, None)


def test_an_amendment_is_what_gets_approved(testnet, open_tab):
    case = ask(testnet, "replicas: 0", intent={"operation": "scale", "target": "api"})
    tab = open_card(open_tab(testnet, "reviewer"), case)
    tab.page.get_by_role("radio", name="Amend").check()
    tab.page.get_by_label("The change to approve instead").fill("replicas: 2 # 本社")
    tab.page.get_by_label("Minutes spent on review").fill("1.5")
    decide(tab, "Amend")
    expect(tab.panel("Decisions")).to_contain_text("replicas: 2 # 本社")
    card = testnet.json("case", "show", case, exits=[0, 3])
    assert (card["approved"]["change"], card["decisions"][0]["review_seconds"]) == ("replicas: 2 # 本社", 90)


def test_a_decision_that_arrives_meanwhile_is_not_overruled_unseen(testnet, open_tab):
    testnet.run("actor", "add", "lee", "--role", "reviewer")
    case = ask(testnet, "contested")
    tab = open_card(open_tab(testnet, "reviewer"), case)
    tab.page.get_by_role("radio", name="Approve").check()
    tab.page.get_by_label("Rationale").fill(RATIONALE)
    testnet.run("case", "reject", case, "--as", "lee", "--rationale", "Not before the freeze ends.")
    expect(tab.panel("Decisions")).to_contain_text("Not before the freeze ends.")
    expect(tab.page.get_by_role("button", name="Sign and")).to_be_hidden()

    tab.page.get_by_role("button", name="Replace that decision").click()
    expect(tab.page.get_by_label("Rationale")).to_have_value(RATIONALE)
    tab.page.get_by_role("button", name="Sign and approve").click()
    expect(tab.panel("Decisions").get_by_role("listitem")).to_contain_text(["Superseded", RATIONALE])


def test_a_junior_decides_only_once_an_admin_delegates(testnet, open_tab):
    testnet.run("actor", "add", "sam", "--role", "junior")
    case = ask(testnet, "for a junior")
    junior, admin = (open_card(open_tab(testnet, actor), case) for actor in ("sam", "admin"))
    expect(junior.panel("Your decision")).to_contain_text("once an admin delegates")
    admin.page.get_by_role("radio", name="Delegate").check()
    names = admin.page.get_by_label("Delegate to")
    expect(names.get_by_role("option")).to_contain_text(["reviewer", "sam (junior)"])
    expect(names.get_by_role("option", name="agent")).to_have_count(0)
    names.select_option("sam")
    admin.page.get_by_label("Minutes spent on review").fill("90")
    admin.page.reload()
    expect(names).to_have_value("sam")
    before = review_seconds(testnet)
    decide(admin, "Delegate")
    expect(admin.panel("Decisions")).to_contain_text("Reviewed for 1 h 30 min")
    eventually("the minutes to count", lambda: review_seconds(testnet) == before + 90 * 60)
    decide(junior, "Reject")
    expect(junior.panel("Decisions")).to_contain_text("Delegated by admin")

    admin.visit("telemetry")
    expect(admin.row("sam").get_by_role("cell").first).to_have_text("1")
    admin.visit("audit")
    for condition in testnet.json("audit")["conditions"]:
        title = condition["name"].replace("-", " ").capitalize()
        expect(admin.panel(title).locator(".badge")).to_have_text(condition["grade"].capitalize())


def test_typing_goes_on_when_another_reviewer_decides(testnet, open_tab):
    case = ask(testnet, "typed over")
    tab = open_card(open_tab(testnet, "reviewer"), case)
    tab.page.get_by_label("Rationale").click()
    testnet.run("actor", "add", "ann", "--role", "reviewer")
    typed = []

    def type_on():
        """Each word would be a shortcut outside the field."""
        typed.append("gb / ? ")
        tab.page.keyboard.type(typed[-1], delay=30)
        return tab.main.get_by_text("Your words are kept").is_visible()

    with ThreadPoolExecutor() as meanwhile:
        type_on()
        deciding = meanwhile.submit(testnet.run, "case", "approve", case, "--as", "ann")
        eventually("the notice", type_on)
        type_on()
        deciding.result()
    expect(tab.page.get_by_label("Rationale")).to_have_value("".join(typed))
    assert tab.page.url.endswith(case)
    expect(tab.page.get_by_role("button", name="Sign and")).to_be_hidden()


def test_a_draft_outlasts_a_link_a_reload_and_the_case(testnet, open_tab):
    case = ask(testnet, "drafted", beliefs=[testnet.json("validate", TRUE)["id"]])
    tab = open_card(open_tab(testnet, "reviewer"), case)
    tab.page.get_by_role("radio", name="Amend").check()
    tab.page.get_by_label("The change to approve instead").fill("redrafted")
    tab.page.get_by_label("Rationale").fill(RATIONALE)
    tab.link(TRUE).click()
    expect(tab.page.get_by_role("heading", name=TRUE)).to_be_visible()
    tab.page.go_back()
    expect(tab.page.get_by_label("Rationale")).to_have_value(RATIONALE)
    tab.page.reload()
    expect(tab.page.get_by_label("The change to approve instead")).to_have_value("redrafted")
    testnet.run("case", "report", case, "not-applied")
    expect(tab.panel("Your decision")).to_contain_text("Your words are kept")
    expect(tab.page.get_by_label("Rationale")).to_be_visible()
    expect(tab.page.get_by_label("Rationale")).to_have_value(RATIONALE)


def test_a_draft_outlasts_the_expiry_of_its_case(testnet, open_tab):
    tab = open_tab(testnet, "reviewer")
    rationale = tab.page.get_by_label("Rationale")
    # On a slow machine a case may expire before it is opened, and then the next gets longer.
    for seconds in (3, 12, 48):
        testnet.run("panel", "set", "fleeting", "--escalate-seconds", 1, "--expire-seconds", seconds)
        open_card(tab, ask(testnet, f"gone in {seconds}", kind="fleeting"))
        rationale.focus()
        if rationale.is_visible():
            break
    tab.page.keyboard.type(RATIONALE)
    expect(tab.main.locator(".heading")).to_contain_text("Expired")
    expect(tab.panel("Your decision")).to_contain_text("Your words are kept")
    tab.page.reload()
    expect(rationale).to_be_visible()
    expect(rationale).to_have_value(RATIONALE)


def test_a_draft_outlasts_signing_in_again_in_another_tab(testnet, open_tab):
    tab = open_card(open_tab(testnet, "reviewer"), ask(testnet, "two tabs"))
    tab.page.get_by_label("Rationale").fill(RATIONALE)
    other = tab.page.context.new_page()
    other.goto(f"{tab.origin}/#/sign-in")
    with tab.page.expect_event("load"):
        other.get_by_label("Or choose your key file").set_input_files(testnet.dir / "actors" / "reviewer.key")
    expect(tab.page.get_by_label("Rationale")).to_have_value(RATIONALE)


def test_replacing_an_amendment_starts_from_it_and_keeps_what_is_not_edited(testnet, open_tab):
    case = ask(testnet, "original", intent={"operation": "scale", "target": "api"})
    tab = open_card(open_tab(testnet, "reviewer"), case)
    testnet.run("case", "amend", case, "--change", "name: a\u200bb\r\nreplicas: 1\r\n", "--keep-intent")
    tab.page.get_by_role("button", name="Replace that decision").click()
    tab.page.get_by_role("radio", name="Amend").check()
    change = tab.page.get_by_label("The change to approve instead")
    expect(change).to_have_value("name: a\\u{200b}b\nreplicas: 1\n")
    expect(tab.page.get_by_label("Operation")).to_have_value("")
    change.fill(change.input_value().replace("1\n", "2\n"))
    tab.page.get_by_role("button", name="Keep the intent").click()
    decide(tab, "Amend")
    expect(tab.panel("Your decision")).to_contain_text("Signed, and certified")
    approved = testnet.json("case", "show", case)["approved"]
    assert approved["change"] == "name: a\u200bb\r\nreplicas: 2\r\n"
    assert approved["intent"] == {"operation": "scale", "target": "api"}


def test_a_late_rejection_warns_first_and_what_went_amiss_stands_out(testnet, open_tab):
    case = ask(testnet, "late", intent={"operation": "scale", "target": "late-service"})
    tab = open_card(open_tab(testnet, "reviewer"), case)
    testnet.run("case", "approve", case)
    testnet.run("case", "wait", case)
    tab.page.get_by_role("button", name="Replace that decision").click()
    tab.page.get_by_role("radio", name="Reject").check()
    expect(tab.panel("Your decision")).to_contain_text("may be acting on it")
    sign = tab.page.get_by_role("button", name="Sign and reject")
    expect(sign).to_be_disabled()
    tab.page.get_by_label("I understand").check()
    sign.click()
    expect(tab.panel("Your decision").locator(".notice.warn", has_text="Signed")).to_be_visible()

    testnet.run("case", "report", case, "applied", "--operation", "delete", "--target", "late-service")
    tab.page.get_by_label("Minutes spent on repair").fill("90")
    tab.page.reload()
    tab.page.get_by_role("button", name="Log the repair").click()
    expect(tab.panel("Repairs")).to_contain_text("1 h 30 min")
    assert len(testnet.json("case", "show", case)["decisions"]) == 2
    tab.visit("review?list=all")
    expect(tab.row("late-service").locator(".badge.bad")).to_have_text(
        ["Rejected", "Applied", "Not as intended", "Overruled"]
    )
