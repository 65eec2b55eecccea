"""The docs describe the product as it is."""

import re
from importlib.metadata import version

import pytest
from driver import ROOT
from transcripts import CONSOLE, PAGES, replay, shortened

from dotscore_cli.schema.findings import RULES

TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
SESSIONS = {page.name: blocks for page, text in TEXTS.items() if (blocks := CONSOLE.findall(text))}
FENCED = re.compile(r"```.*?```", re.DOTALL)
UNSHOWN = re.findall(r"(?m)^    (dotscore \w+ schemas/.*)", "".join(FENCED.sub("", text) for text in TEXTS.values()))
SCHEMAS = [block for text in TEXTS.values() for block in re.findall(r"(?s)```yaml\n(dotscore.*?)```", text)]


def rounded(text):
    """Another processor may round a float's last digits otherwise."""
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.12g}", text)


@pytest.mark.parametrize("page", SESSIONS)
def test_each_command_prints_what_is_shown(tmp_path, page):
    """A page's commands share one folder, as they do for a reader who types them in turn."""
    for block in SESSIONS[page]:
        assert rounded(replay(block, tmp_path)) == rounded(block)


@pytest.mark.parametrize("command", UNSHOWN)
def test_each_command_with_no_output_shown_runs(tmp_path, command):
    assert len(replay(f"$ {command}\n", tmp_path).splitlines()) > 1


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("a ... d", "a ... d"),
        ("... c ...", "... c ..."),
        ("x ... d", "a ... d"),
        ("... c+d", "... c d"),
        ("a c ...", "a b c ..."),
        ("a ... b c d", "a b c d"),
        ("... x ...", "a b c d"),
    ],
)
def test_dots_hide_only_lines_that_are_left_out(shown, expected):
    assert shortened("a\nb\nc\nd\n", shown.replace(" ", "\n").replace("+", " ") + "\n").split() == expected.split()


@pytest.mark.parametrize("text", SCHEMAS, ids=lambda text: text.splitlines()[1])
def test_each_schema_passes_check(shell, text):
    assert shell.run("check", shell.write("schema.yaml", text)).code == 0


def test_every_rule_is_listed():
    assert set(re.findall(r"(?m)^\| `([a-z-]+)` \|", TEXTS[ROOT / "docs/findings.md"])) == set(RULES)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text(encoding="utf-8")))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    links = [
        (page.parent / path if path else page, anchor)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md")]
        for path, anchor in re.findall(r"\]\((?!http)([^#)]*)#?(.*?)\)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 10
    assert [(to, anchor) for to, anchor in links if not to.exists() or (anchor and anchor not in anchors(to))] == []


def test_every_page_that_the_code_names_exists():
    code = [
        path.read_text(encoding="utf-8")
        for top in ("dotscore_cli", "benchmarks")
        for path in (ROOT / top).rglob("*.py")
    ]
    pages = set(re.findall(r"(?:docs|benchmarks)/[\w-]+\.md", "".join(code)))
    assert pages
    assert [page for page in pages if not (ROOT / page).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in TEXTS[ROOT / "README.md"]] == []


def test_the_guides_to_the_code_name_real_files():
    guides = TEXTS[ROOT / "docs/architecture.md"] + (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", guides)
    assert len(paths) > 30
    assert [path for path in paths if not any((top / path).exists() for top in (ROOT, ROOT / "dotscore_cli"))] == []


def test_the_version_and_completion(shell):
    assert shell.run("--version").out == f"dotscore {version('dotscore-cli')}\n"
    typed = {"_DOTSCORE_COMPLETE": "complete_bash", "COMP_WORDS": "dotscore score --rej", "COMP_CWORD": "2"}
    assert shell.run(env=typed).out.split() == ["--rejects"]
