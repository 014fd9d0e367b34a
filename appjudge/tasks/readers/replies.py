"""Choosing which blocks of a model's raw reply make up its app."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace

from appjudge.base import listing, plural
from appjudge.tasks.app import App, assemble, starts_a_server
from appjudge.tasks.readers.fences import Block, blocks_in

MAX_FENCES = 2000

Files = dict[str, Block]

_IMPORTS = re.compile(r"""\b(?:from|import) ["'](\./[\w./-]+)["']""")


def app_from_reply(reply: str) -> App:
    """Files come from path headings or Bolt actions, else from the last HTML fence."""
    if reply.count("```") > MAX_FENCES:
        return App(problem=f"the reply has over {MAX_FENCES:,} code fences, which is more than appjudge reads")
    blocks = blocks_in(reply)
    files = _named_files(blocks)
    files |= _page_or_component(blocks, files)
    _place_imported_files(blocks, files)
    ambiguous = _place_linked_files(blocks, files)
    app = assemble(
        {path: block.code.encode() for path, block in files.items()},
        reply=reply,
        unfinished=next((path for path, block in files.items() if not block.closed), None),
        start=next((path for path, block in files.items() if block.is_whole_page), None),
    )
    if ambiguous:
        return replace(app, problem=f"appjudge cannot tell which block of the reply is {listing(ambiguous)}")
    unused = (block for block in blocks if not block.path and block not in files.values())
    if not app.needs_build and app.calls_a_server() and any(starts_a_server(block.code.encode()) for block in unused):
        return replace(app, problem="the page calls a server, whose code in the reply has no file name")
    if not files and any("</html>" in block.code.lower() for block in blocks):
        return replace(app, problem="the reply has a page in a form that appjudge cannot read")
    return app


def looks_interrupted(reply: str) -> bool:
    """Whether a reply has no code, or ends in the middle of a file."""
    if reply.count("```") > MAX_FENCES:
        return False
    if not (blocks := blocks_in(reply)):
        return True
    last = blocks[-1]
    return not last.closed or (not last.fenced and "</html" not in last.code.lower())


def in_doubt(row: Mapping[str, object]) -> bool:
    """Whether a row that `generate` wrote may hold a server's outage, which earlier versions took for a whole reply."""
    is_old = "written_at" in row and row.get("stop") == "end" and not row.get("checked")
    return is_old and isinstance(reply := row.get("response"), str) and looks_interrupted(reply)


def doubt_warning(whose: object, count: int, remedy: str) -> str:
    return (
        f"{whose} has {plural(count, 'empty or unfinished reply')} from an earlier version of appjudge, which could "
        f"not tell a server's outage from the model's own answer. Each counts against the model as it is. {remedy}"
    )


def _named_files(blocks: list[Block]) -> Files:
    """A later block replaces an earlier one of the same name, unless it only quotes a part of it."""
    files: Files = {}
    for block in blocks:
        if not block.path or _is_part_of_a_manifest(block):
            continue
        if not (block.path in files and _is_excerpt(block, files[block.path])):
            files[block.path] = block
    return files


def _is_part_of_a_manifest(block: Block) -> bool:
    is_manifest = posixpath.basename(block.path or "") == "package.json"
    return is_manifest and not block.is_action and block.code.lstrip().startswith('"')


def _is_excerpt(later: Block, earlier: Block) -> bool:
    if later.is_action:  # A Bolt action always overwrites the file.
        return False
    if earlier.is_whole_page:
        return not later.is_whole_page
    return later.closed and len(later.code) < len(earlier.code) / 2


def _page_or_component(blocks: list[Block], files: Files) -> Files:
    """The unnamed block that is the app's page, if one is better than the page that has a name."""
    named = [path for path, block in files.items() if block.family == "html"]
    if len(named) > 1:
        return {}
    pages = [block for block in blocks if block.family == "html" and (not block.path or block is files[block.path])]
    # A whole document beats a snippet, a fenced one beats a bare one, and then the last wins.
    best = max(reversed(pages), key=lambda block: (block.is_whole_page, block.fenced), default=None)
    if best and best.is_whole_page:
        return {named[0] if named else "index.html": best}
    if named or any(_is_component(block) for block in files.values()):
        return {}
    components = [block for block in blocks if not block.path and _is_component(block)]
    # A whole component beats a snippet, and one that another block imports is only a part.
    imported = {posixpath.basename(link) for block in components for link in _IMPORTS.findall(block.code)}
    ranked = {block: (_exported(block) not in imported and bool(_exported(block))) for block in reversed(components)}
    if component := max(ranked, key=lambda block: (ranked[block], bool(_exported(block))), default=None):
        return {f"App.{component.language if component.language in ('tsx', 'vue', 'svelte') else 'jsx'}": component}
    return {"index.html": best} if best else {}


def _is_component(block: Block) -> bool:
    if block.language in ("jsx", "tsx", "vue", "svelte", "react"):
        return True
    return block.family == "js" and bool(re.search(r"""from\s+["']react["']""", block.code))


def _exported(block: Block) -> str | None:
    name = re.search(r"\bexport default (?:function |class )?(\w*)", block.code)
    return name and (name[1] or "default")


def _place_imported_files(blocks: list[Block], files: Files) -> None:
    """Name unnamed blocks after the imports that they satisfy, by exported name or as the only style sheet."""
    unused = [block for block in blocks if not block.path and block not in files.values()]
    importers = [path for path, block in files.items() if _is_component(block)]
    for importer in importers:
        for link in _IMPORTS.findall(files[importer].code):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(importer), link))
            if any(path in (other, posixpath.splitext(other)[0], posixpath.dirname(other)) for other in files):
                continue
            name, suffix = posixpath.splitext(posixpath.basename(path))
            if suffix == ".css":
                matches = [block for block in unused if block.family == "css"]
            else:
                matches = [block for block in unused if block.family == "js" and _exported(block) == name][-1:]
            if len(matches) == 1:
                unused.remove(block := matches[0])
                importers.append(path if suffix else path + (".tsx" if block.language.startswith("t") else ".jsx"))
                files[importers[-1]] = block


def _place_linked_files(blocks: list[Block], files: Files) -> list[str]:
    """If a page links to one missing style sheet or script, give that name to the largest unused block.

    Returns the missing files if there are several, since it is then ambiguous which block is which.
    """
    ambiguous = []
    code = "".join(block.code for block in files.values())
    present = {posixpath.basename(path) for path in files}
    for family in ("css", "js"):
        missing = sorted(
            {
                posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
                for path, block in files.items()
                if block.family == "html"
                for link in re.findall(rf"""(?:src|href)=["'](?!//)([^"':?]+\.{family})["'?]""", block.code)
                if posixpath.basename(link) not in present
            }
        )
        # A heading such as "Using Chart.js" gives a block a name that is not its own.
        unused = [
            block
            for block in blocks
            if block.family == family and (not block.path or posixpath.basename(block.path) not in code)
        ]
        if len(missing) == 1 and unused:
            chosen = max(unused, key=lambda block: len(block.code))
            files.pop(chosen.path or "", None)
            files[missing[0]] = chosen
        elif unused:
            ambiguous += missing
    return ambiguous
