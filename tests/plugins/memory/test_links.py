import pytest

from bethink import InvalidInputError, NotFoundError


@pytest.fixture
def graph(store):
    """a -> b -> c -> a, and a contradicts d."""
    for name in "abcd":
        store.remember(name, key=name)

    for source, target, more in (
        ("a", "b", {"weight": 0.5}),
        ("b", "c", {"type": "derived"}),
        ("c", "a", {"type": "my own kind", "weight": 0.1}),
        ("a", "d", {"type": "contradicts", "weight": 0.9}),
    ):
        store.call("memory.link", {"from": source, "to": target, **more})

    return store


def walk(client, **request):
    found = client.call("memory.traverse", {"key": "a", **request})["items"]
    return " ".join(f"{item['preview']}{item['depth']}" for item in found)


def test_traversal_follows_depth_direction_type_and_weight(graph):
    assert walk(graph) == "d1 b1 c1"
    assert walk(graph, direction="out", depth=9) == "d1 b1 c2"
    assert walk(graph, direction="in", depth=2) == "c1 b2"
    assert walk(graph, types=["related", "derived"], depth=2) == "b1 c2"
    assert walk(graph, limit=1) == "d1"


def test_linking_again_sets_the_weight_and_unlinking_removes_it(graph):
    graph.call("memory.link", {"from": "a", "to": "b", "weight": 1})
    assert walk(graph) == "b1 d1 c1"

    graph.call("memory.unlink", {"from": "a", "to": "b"})
    assert walk(graph) == "d1 c1"
    with pytest.raises(NotFoundError, match="No related link from a to b"):
        graph.call("memory.unlink", {"from": "a", "to": "b"})


def test_a_link_never_leads_to_what_the_caller_may_not_see(graph):
    graph.update(key="b", private=True)
    graph.remember("far", key="far", project="another")

    assert walk(graph.as_caller(user="other"), direction="out", depth=9) == "d1"
    with pytest.raises(NotFoundError, match=r"far \(in to\)"):
        graph.call("memory.link", {"from": "a", "to": "far"})
    with pytest.raises(InvalidInputError, match="same memory"):
        graph.call("memory.link", {"from": "a", "to": "a"})
