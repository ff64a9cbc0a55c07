"""Reading the manual: its examples, its tables, and the names that it shows."""

import re
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NOT_PYTHON = ("driftmap.sqlite", "driftmap.example.org", "driftmap.git")


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(text, *languages):
    return [code for language, code in FENCED.findall(text) if language in languages]


def example(page):
    """Blocks fenced as ``python``, as one script. Those fenced as ``py`` need the reader's own files."""
    return "\n".join(blocks(text_of(page), "python"))


def figure_names(page):
    """The variables of the page's examples whose figures it shows, as ``scripts/figures.py`` draws them."""
    return re.findall(rf"\(images/{Path(page).stem}/(\w+)\.png\)", text_of(page))


def real_example(page):
    """The ``py`` blocks that make one of the page's figures, from real files."""
    assigned = [re.compile(rf"^{name} = ", re.MULTILINE) for name in figure_names(page)]
    return "\n".join(code for code in blocks(text_of(page), "py") if any(a.search(code) for a in assigned))


def link_files(source, folder):
    """Make every file under ``source`` appear in ``folder``, as a reader's own files would."""
    for name, path in {path.name: path for path in source.rglob("*") if path.is_file()}.items():
        (folder / name).symlink_to(path)


def spans(text):
    """What stands between backticks in the prose."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", FENCED.sub("", text))]


def table(text, header):
    """The rows of the table whose first line starts with ``header``. An empty first cell repeats."""
    lines = text[text.index(f"\n{header}") :].strip().partition("\n\n")[0].splitlines()
    rows = [[cell.strip() for cell in line.strip().strip("|").split("|")] for line in lines[2:]]
    for above, row in pairwise(rows):
        row[0] = row[0] or above[0]
    return rows


def import_paths(page, text):
    code = blocks(text, "python", "py") + spans(text)
    found = {path for part in code for path in re.findall(r"(?<![\w/.])driftmap(?:\.\w+)+", part)}
    for module, names in re.findall(r"^from (driftmap\S*) import (\([^)]*\)|.*)", text, re.MULTILINE):
        found |= {f"{module}.{name}" for name in re.findall(r"\w+", names.partition("#")[0])}
    for span in spans(text):
        if path := re.match(r"(core|fields|readers|series|synthetic)(\.\w+)+", span):
            found.add(f"driftmap.{path[0]}")
    # These pages' tables name the members of one module or class.
    owner, column = {"views.md": ("fields.views", 2), "client.md": ("Client", 1)}.get(page, (None, 0))
    for line in text.splitlines() if owner else []:
        cell = line.split("|")[column] if line.count("|") > column + 1 else ""
        pattern = r"`(\w+)[(`]" if owner == "Client" else r"`(\w+)\("
        found |= {f"driftmap.{owner}.{name}" for name in re.findall(pattern, cell)}
    return found - set(NOT_PYTHON)


def routes(page, text):
    """Such as ``GET /jobs/{id}``, or the end of a route, such as ``/map?time=``."""
    found = {span for span in spans(text) if re.fullmatch(r"([A-Z]+ )?/[a-z][^ ]*", span)}
    for line in text.splitlines() if page == "views.md" else []:
        if line.count("|") == 4 and "`/" not in line:
            found |= {f"/map?{query}" for query in re.findall(r"`(\w+=[^`]*)`", line.split("|")[3])}
    return {route for route in found if route != "/api/v1" and not route.startswith("/vendor/")}


def commands(page, text):
    """A command with one option at a time. An option that stands alone in the prose belongs to any."""
    lines = "\n".join(blocks(text, "sh") + spans(text)).replace("\\\n", "")
    found = {span.split()[0] for span in spans(text) if re.match(r"--[a-z]", span)}
    for command, rest in re.findall(r"(?:^| )(driftmap (?:users )?[a-z]+)(.*)", lines, re.MULTILINE):
        found |= {command} | {f"{command} {option}" for option in re.findall(r" (--?[a-zA-Z][\w-]*)", rest)}
    return found


def settings(page, text):
    return set(re.findall(r"DRIFTMAP_[A-Z_]+", text))


def names(pages):
    """Each kind of name that these pages show."""
    return {
        find.__name__: sorted({name for page in pages for name in find(page.name, page.read_text("utf-8"))})
        for find in (import_paths, routes, commands, settings)
    }
