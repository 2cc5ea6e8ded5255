"""Random Workfiles."""

from simulation.invariants import CLEAN_UP, REDONE

EVENT = "ping"


def workfile(author, depth, marks):
    if depth == 0 and author.maybe(0.08):
        return _machine(author)
    steps = _steps(author, depth, marks, most=2 if depth else 3)
    return {"steps": steps, "outputs": {step["id"]: f"{{{{ {step['id']} }}}}" for step in steps}}


def _machine(author):
    first = {
        "steps": _steps(author, 1, set()),
        "on": {"heard": {"event": EVENT, "to": "second"}},
        "after": {"delay": "5m", "to": "last"},
    }
    second = {"steps": _steps(author, 1, set()), "to": "last"}
    return {"initial": "first", "states": {"first": first, "second": second, "last": {"final": True}}}


def _steps(author, depth, marks, most=2):
    names = [author.name("s") for _ in range(author.chance.randint(1, most))]
    starts = {at: author.chance.randint(0, at) for at in range(len(names)) if author.maybe(0.22)}
    steps = []
    for at, name in enumerate(names):
        is_redone = any(start <= at <= end for end, start in starts.items())
        step = {"id": name} | _step(author, depth, marks | {REDONE} if is_redone else marks)
        if at in starts:
            author.redone[name] = names[starts[at] :]
            step["on_fail"] = {"recover": _recover(author, names[starts[at]], name, depth)}
        elif author.maybe(0.2):
            step["on_fail"] = "continue"
        steps.append(step)
    return steps


def _recover(author, start, own, depth):
    policy = {"max": author.chance.randint(1, 2)}
    if start != own or author.maybe(0.5):
        policy["from"] = start
    if author.maybe(0.3):
        policy["delay"] = _length(author)
    if author.maybe(0.2):
        policy["on_exhausted"] = "fail"
    elif author.maybe(0.2):
        policy["on_exhausted"] = {
            "steps": _steps(author, depth + 2, {REDONE, CLEAN_UP}, most=1),
            "then": "hold",
        }
    return policy


def _step(author, depth, marks):
    if author.nests(0.65 - depth / 4):
        has_retry = author.maybe(0.3)
        step = _construct(author, depth, marks | {REDONE} if has_retry else marks)
    elif author.maybe(0.1):
        return {"wait": _length(author)}
    elif author.maybe(0.03):
        return {"fail": {"code": "shop.closed"}}
    else:
        has_retry, step = author.maybe(0.4), _action(author, marks)
    if has_retry:
        step["retry"] = {"attempts": author.chance.randint(2, 3)}
        step["retry"] |= {"delay": _length(author), "jitter": 0.5} if author.maybe(0.5) else {}
        step["retry"] |= {"timeout": "10s"} if author.maybe(0.3) else {}
    if author.maybe(0.2) or step.get("wait_for", {}).get("on_timeout"):
        step["timeout"] = author.chance.choice(["8s", "30s", "10m"])
    if author.maybe(0.15):
        step["catch"] = [{"steps": _steps(author, depth + 2, marks | {CLEAN_UP}, most=1)}]
        if author.maybe(0.3):
            step["catch"][0]["steps"].append({"id": author.name("s"), "fail": {"rethrow": True}})
    return step


def _construct(author, depth, marks):
    def body():
        return _steps(author, depth + 1, marks)

    def parallel():
        branches = {author.name("b"): body() for _ in range(author.chance.randint(2, 3))}
        return {"parallel": {"branches": branches, "fail_fast": author.maybe(0.7)}}

    def for_each():
        items, concurrency = list("abcd")[: author.chance.randint(2, 4)], author.chance.randint(1, 3)
        loop = {"in": items, "as": author.name("i"), "concurrency": concurrency, "steps": body()}
        policy = {"fail_fast": author.maybe(0.3), "max_failures": author.chance.choice([0, 0, 1, 2])}
        return {"for_each": loop | policy}

    def group():
        more = {"finally": _steps(author, depth + 2, marks | {CLEAN_UP}, most=1)} if author.maybe(0.7) else {}
        return {"steps": body()} | more

    def wait_for():
        more = {"steps": body()} if author.maybe(0.5) else {}
        return {
            "wait_for": {"event": EVENT} | more | ({"on_timeout": "continue"} if author.maybe(0.3) else {})
        }

    def call():
        return {"call": author.callee(depth, marks)}

    return author.chance.choice([parallel, parallel, for_each, for_each, group, wait_for, call])()


def _action(author, marks):
    if author.maybe(0.08):
        return {"action": "time.now"}
    step = _command(author, "safe" if author.maybe(0.25) else "write", marks)
    if author.maybe(0.5):
        step["undo"] = _command(author, "safe" if author.maybe(0.3) else "write", {REDONE})
    policy = author.chance.choice(["halt", "halt", "fail", "fail", "abort", "reconcile", "reconcile"])
    return step | {"on_unknown": _reconcile(author) if policy == "reconcile" else policy}


def _reconcile(author):
    name = author.name("s")
    return {
        "reconcile": {
            "steps": [{"id": name} | _command(author, "probe", set())],
            "happened": f"{{{{ {name}.stdout == 'yes' }}}}",
            "result": f"{{{{ {name} }}}}",
        }
    }


def _command(author, kind, marks):
    arguments = {"script": author.script(kind, marks), "idempotent": kind != "write"}
    return {"action": "shell.run", "with": arguments}


def _length(author):
    return author.chance.choice(["1s", "6s", "5m"])
