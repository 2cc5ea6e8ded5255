"""Random runbooks."""

from simulation.invariants import CLEAN_UP, REDONE
from support.project import fence

GATE_RULES = ' count={2} expires="10m"', "", " count={2} notStarter"


def runbook(author, depth, marks):
    return "".join(_element(author, depth, marks) for _ in range(author.chance.randint(1, 3)))


def _element(author, depth, marks):
    def body(marks=marks):
        parts = (_element(author, depth + 1, marks) for _ in range(author.chance.randint(1, 2)))
        return "\n" + "".join(parts) + "\n"

    def command(kind, words):
        return fence(author.script(kind, marks), f"bash {words}")

    def rolling():
        policy = f"concurrency={{{author.chance.randint(1, 3)}}}"
        policy += f" maxFailures={{{author.chance.choice([0, 0, 1, 2])}}}"
        policy += " failFast" if author.maybe(0.3) else ""
        return f'<Each in={{["a", "b", "c"]}} let="n" {policy}>{body()}</Each>'

    shapes = [
        rolling,
        rolling,
        lambda: f"<All><Spawn>{body()}</Spawn><Spawn>{body()}</Spawn></All>",
        lambda: f"<All><Spawn>{body()}</Spawn><Spawn>{body()}</Spawn></All>",
        lambda: f"<Try>{body()}<Catch>{body(marks | {CLEAN_UP})}</Catch></Try>",
        lambda: f"<Try>{body()}<Finally>{body(marks | {CLEAN_UP})}</Finally></Try>",
        lambda: f"<Retry attempts={{2}}>{body(marks | {REDONE})}</Retry>",
        lambda: f'<Each in={{[1, 2]}} let="n">{body()}</Each>',
        lambda: f'<Call path="{author.callee(depth, marks)}" />',
    ]
    leaves = [
        *[lambda: command("write", "exec")] * 6,
        *[lambda: command("safe", "idempotent exec")] * 2,
        *[lambda: command("write", "timeout=10s exec")] * 2,
        lambda: command("safe", "timeout=10s idempotent exec"),
        lambda: f'<Sleep for="{author.chance.choice(["3s", "5m"])}" />',
        lambda: f"<Approve{GATE_RULES[depth % len(GATE_RULES)]}>Go?</Approve>",
        lambda: '<Fail message="no" />' if author.maybe(0.3) else "Some prose.\n",
    ]
    return author.chance.choice(shapes if author.nests(0.7 - depth / 4) else leaves)() + "\n"
