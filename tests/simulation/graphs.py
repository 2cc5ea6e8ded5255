"""Random graphs and matrices."""


def graph(author, depth, marks):
    nodes = []
    for _ in range(author.chance.randint(1, 3 if depth else 6)):
        nodes.append(_node(author, [node["id"] for node in nodes], marks))
    return {"workflow": {"id": author.name("g")} | _policy(author), "nodes": nodes}


def matrix(author, depth, marks):
    template = author.workflow("graph", depth + 1, marks)
    cases = [{"id": author.name("k"), "variables": {"n": n}} for n in range(author.chance.randint(2, 3))]
    heading = {"id": author.name("m"), "workflow_template": template} | _policy(author)
    return {"matrix": heading, "cases": cases}


def _policy(author):
    if author.maybe(0.6):
        return {}
    return {"fail_fast": author.maybe(0.4), "max_failures": author.chance.randint(0, 1)}


def _node(author, earlier, marks):
    is_safe = author.maybe(0.3)
    node = {
        "id": author.name("n"),
        "provider": "shell.run",
        "parameters": {"script": author.script("safe" if is_safe else "write", marks)},
        "needs": [each for each in earlier if author.maybe(0.3)],
        "idempotent": is_safe,
    }
    if earlier and author.maybe(0.3):
        node["inputs"] = {"text": f"{author.chance.choice(earlier)}.stdout"}
    if author.maybe(0.4):
        node["retry"] = {"attempts": 3, "delay": author.chance.choice(["0s", "2s", "5m"])}
    if author.maybe(0.3):
        node["timeout"] = "10s"
    return node
