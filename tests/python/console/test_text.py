"""Whatever people and agents write stays text, and fits the screen."""

import json
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
from browsing import ask, post
from playwright.sync_api import expect

NPM = Path(__file__).parents[3] / "scripts" / "npm.sh"
# The widths at which a layout has least room are those just past where it changes.
WIDTHS = (360, 600, 710, 800, 896, 1024, 1088, 1280)
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll('.panel')]
    .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent.slice(0, 40))"""
VIOLATIONS = """async () => (await axe.run()).violations
    .map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html.slice(0, 100))}`)"""
API_WORDS = re.compile(r"[a-z]+_[a-z]+|inconclusive|pbft|deserialize|relay-accepted|undefined|\bnull\b|\[object", re.I)


def markup(field):
    """It breaks out of an attribute, and has no place to wrap."""
    return f"\"'><img/src=x/onerror=alert(1)><script>alert(2)</script><blink>{field}</blink>&amp;?#%"


def fields(*names):
    return [markup(name) for name in names]


@pytest.fixture(scope="module")
def pages(running_testnet):
    """A testnet with markup in every field, and the fields that each of its pages should show."""
    with running_testnet("--nodes", 1, "--hives", 2) as testnet:
        agent, validator, reviewer, domain = fields("agent", "validator", "reviewer", "domain")
        testnet.run("actor", "add", agent, "--owner", markup("owner"))
        token = next((testnet.dir / "actors").glob("%22*agent*.token")).read_text().strip()
        testnet.run("actor", "add", validator, "--role", "validator")
        testnet.run("actor", "add", reviewer, "--role", "reviewer")
        testnet.run("trust", "bootstrap", agent, 0.3, "--domain", domain)

        content, key, value, tag, evidence = fields("content", "key", "value", "tag", "evidence")
        submission = {"content": content, "context": {key: value, "domain": domain}, "tags": [tag]}
        submission |= {"evidence": [evidence], "stakes": "medium", "deadline": 600}
        belief = post(testnet, "/v1/beliefs?wait=0", submission, token)["id"]
        testnet.run("inbox", "list", "--as", validator, "--wait", 60)
        ballot = ("confirm", "--reasoning", markup("reasoning"), "--evidence", markup("quote"))
        testnet.run("inbox", "answer", "--as", validator, belief, *ballot)

        intent = {"operation": markup("operation"), "target": markup("target")}
        request = {"key": "k", "kind": markup("kind"), "change": markup("change"), "intent": intent}
        request |= {"beliefs": [belief], "context_url": f"https://example.invalid/{markup('link')}"}
        request |= {"provenance": {"model": markup("model"), "excerpt": markup("excerpt")}}
        case = post(testnet, "/v1/cases?wait=0", request, token)["id"]
        testnet.run("validate", "Let the request be ordered", "--wait", 0, exits=range(7))
        amendment = ("--change", markup("amendment"), "--rationale", markup("rationale"))
        testnet.run("case", "amend", case, *amendment, "--as", reviewer)
        report = {"case": case, "stage": "not-applied", "note": markup("note")}
        post(testnet, "/v1/commands", {"oversee": {"report": report}}, token)

        peer = ("--dir", testnet.dir / "hive2")
        testnet.run(*peer, "federation", "request", "hive1", markup("action"), "--justification", markup("why"))

        yield (
            testnet,
            {
                "": [],
                "hive": [],
                "review": [],
                "beliefs": fields("content", "domain"),
                f"beliefs/{belief}": [content, key, value, tag, evidence, agent, *fields("reasoning", "quote")],
                "actors": fields("agent", "owner", "validator", "reviewer"),
                f"actors/{quote(agent, safe='')}": fields("agent", "owner", "domain"),
                "federation": [],
                "federation/hive2": fields("action", "why"),
                "review?list=all": fields("kind", "agent"),
                f"review/{case}": fields("kind", "change", "operation", "target", "link", "model", "excerpt")
                + fields("content", "reasoning", "amendment", "rationale", "reviewer", "note"),
                "telemetry": [reviewer],
                "audit": [],
                f"actors/{quote(markup('nobody'), safe='')}": fields("nobody"),
            },
        )


def test_markup_shows_as_text_and_every_page_fits_and_speaks_plainly(pages, open_tab):
    testnet, shown = pages
    tab = open_tab(testnet, "admin")
    for address, texts in shown.items():
        tab.visit(address)
        for text in texts:
            expect(tab.main).to_contain_text(text)
        expect(tab.main.get_by_role("heading", name="This page did not load")).to_have_count(0)
        expect(tab.page.locator("body :is(blink, script, [onerror])")).to_have_count(0)
        assert API_WORDS.findall(tab.main.text_content()) == [], address
        for width in WIDTHS:
            tab.page.set_viewport_size({"width": width, "height": 800})
            assert tab.page.evaluate(OVERFLOWING) == [], (address, width)


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 360)])
def test_every_page_is_accessible(pages, open_tab, theme, width):
    testnet, shown = pages
    axe = subprocess.run([NPM, "axe"], capture_output=True, text=True, check=True).stdout
    tab = open_tab(testnet, color_scheme=theme, viewport={"width": width, "height": 800}, reduced_motion="reduce")
    tab.page.add_init_script(axe)
    tab.page.goto(tab.origin)
    expect(tab.page.get_by_role("heading", name="Sign in")).to_be_visible()
    found = {"sign-in": tab.page.evaluate(VIOLATIONS)}
    tab.sign_in("reviewer")
    tab.visit(f"review/{ask(testnet, f'accessible in {theme}')}")
    for choice in ("Amend", "Delegate"):
        tab.page.get_by_role("radio", name=choice).check()
        found[choice] = tab.page.evaluate(VIOLATIONS)
    tab.page.get_by_role("button", name="Sign out").click()
    expect(tab.page.get_by_role("heading", name="Sign in")).to_be_visible()
    tab.sign_in("admin")
    for address in shown:
        tab.visit(address)
        found[address] = tab.page.evaluate(VIOLATIONS)
    tab.page.keyboard.type("?")
    found["shortcuts"] = tab.page.evaluate(VIOLATIONS)
    assert {page: faults for page, faults in found.items() if faults} == {}


def test_a_damaged_address_gets_no_parser_error(pages, open_tab):
    tab = open_tab(pages[0], "admin")
    for address, said in [
        ("beliefs/xyz", "The id of a belief is"),
        ("review/1", "The id of a case is"),
        ("actors/a%00", "Nothing has this address"),
        ("actors/%ff", "Nothing has this address"),
        ("beliefs?domain=a%00b", "cannot search for that"),
        ("beliefs?status=nonsense&page=x", markup("content")),
        ("review?list=all&tier=nonsense&page=-1", markup("kind")),
        ("review?list=all&page=99999999999999999999", "ends before this page"),
    ]:
        tab.visit(address)
        expect(tab.main).to_contain_text(said)
        assert API_WORDS.findall(tab.main.text_content()) == [], address


def test_the_browser_itself_refuses_markup_from_a_string(pages, open_tab):
    tab = open_tab(pages[0], "admin")
    attempt = f"try {{ document.body.innerHTML = {json.dumps(markup('any'))} }} catch (error) {{ error.name }}"
    assert tab.page.evaluate(attempt) == "TypeError"
    tab.page.goto("about:blank")
    assert "TrustedHTML" in tab.faults.pop()


def test_characters_that_hide_or_reorder_a_change_are_shown(pages, open_tab):
    change = "grant read \u202etoor ot\u202c to guest\u200b"
    post(pages[0], "/v1/cases?wait=0", {"key": "hidden", "kind": "grant", "change": change})
    tab = open_tab(pages[0], "reviewer")
    tab.visit("review")
    tab.main.get_by_role("link", name="grant read").click()
    expect(tab.main.locator("pre")).to_have_text(r"grant read \u{202e}toor ot\u{202c} to guest\u{200b}")
