"""Which file a link leads to, and what is no link."""

import pytest

from tests.helpers.repositories import write
from tests.helpers.stores import exported


@pytest.fixture
def links_of(store, folder):
    """Imports the files, and gives each link as (type, the target's text), and the result."""

    def links_of(files):
        write(folder, files)
        result = store.call("store.import", {"path": str(folder)})
        links = (record["data"] for record in exported(store) if record["type"] == "link")
        return sorted((link["type"], store.get(link["to"]).content) for link in links), result

    return links_of


def test_a_link_leads_where_it_does_in_obsidian(links_of):
    paths = ["Readme", "a/Readme", "b/Readme", "b/c/Plan", "a/Plan", "a/d/Deep", "b/v1.2", "Top"]
    files = {f"{path}.md": path for path in paths}
    files["0.md"] = "---\ntitle: 'Issue #12'\naliases: [Top, Nick]\n---\nnamed"
    files["2024-03-04.md"] = "# Morning\nTea\n# Noon\nSoup"
    targets = {
        "Readme": "b/Readme",
        "readme.md|shown": "b/Readme",
        "./Readme#Heading": "b/Readme",
        "../Readme#^block": "Readme",
        "/Readme": "Readme",
        "a/Readme\\|in a table": "a/Readme",
        "../a/Readme": "a/Readme",
        "Plan": "b/c/Plan",
        "d/Deep": "a/d/Deep",
        "v1.2": "b/v1.2",
        "Top": "Top",
        "nick": "named",
        "Issue #12": "named",
        "2024-03-04#Noon": "# Noon\nSoup",
    }
    files["b/From.md"] = "\n".join(f"- t{n:02} [[{name}]]" for n, name in enumerate(targets))

    links, result = links_of(files)

    assert [text for _, text in links] == list(targets.values())
    assert result["skipped"] == result["warnings"] == []


def test_links_in_properties_embeds_and_markdown_links(links_of):
    properties = 'author: "[[A]]"\nsee:\n  - [[B]]\nboth: [[C]], [[D]]\nin: {depth: ["[[Gone]]"]}'
    body = "![[E#Part]] [f](sub/F%20f.md#top) [g](<G g.md>) [web](https://example.com/A.md)"
    files = {f"{name}.md": name for name in [*"ABCDE", "sub/F f", "G g"]}

    links, result = links_of(files | {"x.md": f"---\n{properties}\n---\n{body}"})

    assert links == [
        ("author", "A"),
        ("both", "C"),
        ("both", "D"),
        *(("related", text) for text in ("E", "G g", "sub/F f")),
        ("see", "B"),
    ]
    assert [skipped["place"][-6:] for skipped in result["skipped"]] == ["x.md:6"]


def test_code_makes_no_link_and_no_fact(links_of):
    code = [
        "`[[A]]` ``[[A]]`` ``` `` [[A]] ``` \\[[A]] `over two\n[[A]] lines`",
        "````\n```\n[[A]]\n```\n- [tip] [[A]]\n````",
        "~~~\n```\n[[A]]\n~~~",
        "    [[A]]\n    - [tip] indented",
        "> [!note]\n> ```\n>\n> [[A]]\n> ```",
        "- item\n  ```\n  [[A]]\n  ```",
    ]
    prose = ["```span``` and a lone ` [[B]]", "- item\n    - nested [[C]] here", "> quoted [[D]]"]

    links, result = links_of({f"{n}.md": n for n in "ABCD"} | {"x.md": "\n\n".join(code + prose)})

    assert (links, result["stored"]) == ([("related", name) for name in "BCD"], 8)


def test_every_link_is_accounted_for(links_of):
    text = "[[A]] [[a|again]]\n[[x]] [[Empty]]\n[[Gone]] [[Same]] [[#Top]] ![[photo.PNG]]"
    files = {"x.md": text, "A.md": "A", "Empty.md": "", "p/Same.md": "p", "q/Same.md": "q"}

    links, result = links_of(files)

    assert (links, result["known"]) == ([("related", "A"), ("related", "p")], 1)
    assert [(each["place"].rpartition("/")[2], each["reason"]) for each in result["skipped"]] == [
        ("Empty.md", "It is empty"),
        ("x.md:2", "The link to x leads to its own note"),
        ("x.md:2", "The link's target Empty has been skipped"),
        ("x.md:3", "The link's target Gone does not exist"),
    ]
    assert result["warnings"] == ["[[Same]] is linked to p/Same.md, but could also mean q/Same.md"]


def test_logseq_pages(links_of, store):
    page = "alias:: [[CDN]], edge\ntype:: [[Service]]\ntags:: web\n\n- Caches"
    outline = "# Heading\n\t- on [[net/Cache]]\n\t\t- by [[Service]]\n- or [[edge]]"

    links, _ = links_of({"net___Cache.md": page, "Service.md": "S", "j/2024_03_04.md": outline})

    assert links == [("by", "S"), ("on", page), ("or", page), ("related", "S")]
    [cache] = store.list(filters={"tags": ["web"]}).items
    assert cache.event_type == "Service"
