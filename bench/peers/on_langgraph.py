"""on_langgraph.py sequence|fan-out COUNT: prints the seconds that so many steps take."""

import operator
import sqlite3
import sys
import time
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

shape, count = sys.argv[1], int(sys.argv[2])


class State(TypedDict):
    done: Annotated[int, operator.add]


graph = StateGraph(State).add_node("step", lambda state: {"done": 1})
if shape == "sequence":
    graph.add_edge(START, "step")
    graph.add_conditional_edges("step", lambda state: END if state["done"] == count else "step")
else:
    graph.add_conditional_edges(START, lambda state: [Send("step", state) for _ in range(count)])
saver = SqliteSaver(sqlite3.connect(f"langgraph-{time.time_ns()}.sqlite", check_same_thread=False))
saver.setup()
compiled, settings = graph.compile(saver), {"configurable": {"thread_id": "a"}, "recursion_limit": count + 9}
began = time.perf_counter()
assert compiled.invoke({"done": 0}, settings, durability="sync") == {"done": count}
print(time.perf_counter() - began)
