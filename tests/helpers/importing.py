SECRET = "postgres://shop:hunter2@db/shop"


def links(store, **target):
    reached = store.call("memory.traverse", {**target, "direction": "out"})["items"]
    return [(r["link"]["type"], r["link"]["weight"], r["preview"][:12]) for r in reached]
