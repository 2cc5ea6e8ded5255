"""Turns of an agent, against a real local server."""

import pytest

from perdure.connectors.agent import turn
from perdure.definition import workfile_json
from support.servers import PATIENCE, ChatServer, calls, completion, drop, finishes, reply, says

KEY = "sk-not-a-real-key"
OBJECT = {"type": "object"}


def tool(name):
    return {"name": name, "description": "Finds", "parameters": OBJECT}


def ask(answer, environment=(), **members):
    """What the turn gave, and the requests that it made."""
    runtime = {"base_url": {"env": "OPENAI_BASE_URL"}, "api_key": None, "model": None, "default": True}
    asked = {"runtime": runtime, "model": None, "instructions": None, "prompt": "Go", "history": []}
    asked |= {"tools": [tool("bank.find")], "output": OBJECT} | members
    with ChatServer(answer) as server:
        environment = server.environment | dict(environment)
        told = turn(asked, environment=environment, timeout=PATIENCE, is_wanted=lambda: True).value
    return workfile_json.decode(told["value"]) if "value" in told else told["error"], server.seen


def test_the_request():
    history = [
        {"id": name, "tool": "bank.find", "arguments": "{}", "result": "1.0", "turn": n}
        for name, n in zip("abc", (1, 1, 2), strict=True)
    ]
    _, [seen] = ask(says("{}"), {"OPENAI_API_KEY": KEY}, instructions="Be brief", history=history)
    messages, (find, finish) = seen.json["messages"], (each["function"] for each in seen.json["tools"])
    assert (seen.headers["Authorization"], seen.json["model"]) == (f"Bearer {KEY}", "scripted")
    assert [each["role"] for each in messages] == [
        "system",
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
        "tool",
    ]
    assert messages[0]["content"].startswith("Be brief")
    assert messages[2]["tool_calls"][1]["function"]["name"] == find["name"] == "bank__find"
    assert messages[4] == {"role": "tool", "tool_call_id": "b", "content": "1.0"}
    assert finish["parameters"]["properties"] == {"result": OBJECT}


@pytest.mark.parametrize(("variable", "header"), [("MINE", "Bearer mine"), (None, None)])
def test_a_connection_uses_only_its_own_key(variable, header):
    runtime = {"base_url": {"env": "OPENAI_BASE_URL"}, "api_key": variable, "model": "small"}
    _, [seen] = ask(says("{}"), {"OPENAI_API_KEY": KEY, "MINE": "mine"}, runtime=runtime)
    assert (seen.headers["Authorization"], seen.json["model"]) == (header, "small")


@pytest.mark.parametrize("variable", ["OPENAI_BASE_URL", "OPENAI_MODEL"])
def test_there_is_no_default_host_or_model(variable):
    error, seen = ask(says("{}"), {variable: ""})
    assert (error["code"], variable in error["message"], seen) == ("agent.runtime", True, [])


def test_calls_come_back_under_their_own_names_with_exact_arguments():
    exactly = '{"a":1.0,"b":9223372036854775807}'
    told, _ = ask(
        calls(("bank.find", exactly), ("rm", "{oops"), ("bank.find", ""), ("finish", {"result": 1}))
    )
    assert [(each["tool"], workfile_json.encode(each["arguments"])) for each in told["calls"]] == [
        ("bank.find", exactly),
        ("rm", '"{oops"'),
        ("bank.find", "{}"),
    ]


def test_names_that_would_collide_on_the_wire_stay_apart():
    names = ["a__b.c", "a.b__c", "finish", "x." + "y" * 70, "x." + "y" * 71]

    def call_all(request):
        offered = [each["function"]["name"] for each in request.json["tools"][:-1]]
        assert all(len(each) <= 64 for each in offered)
        calls(*((each, {}) for each in offered))(request)

    told, _ = ask(call_all, tools=list(map(tool, names)))
    assert [each["tool"] for each in told["calls"]] == names


def test_every_call_gets_an_id_of_its_own():
    function = {"function": {"name": "bank__find", "arguments": {"a": 1}}}
    told, _ = ask(
        completion({"tool_calls": [function | {"id": "call_1"}, function | {"id": "call_1"}, function]})
    )
    assert [each["id"] for each in told["calls"]] == ["call_1", "call_2", "call_3"]


@pytest.mark.parametrize(
    ("answer", "output", "result"),
    [
        (finishes({"a": 1.0}), OBJECT, '{"a":1.0}'),
        (finishes(None), {}, "null"),
        (calls(("finish", {"a": 1})), OBJECT, '{"a":1}'),
        (says('{"a": -0.0}'), OBJECT, '{"a":-0.0}'),
        (says('Here:\n```json\n{"a": 1}\n```'), OBJECT, '{"a":1}'),
        (says("no idea"), OBJECT, '"no idea"'),
        (completion({"content": "{}"}, "eos_token"), OBJECT, "{}"),
        (completion({"content": "{}"}, None), OBJECT, "{}"),
        (says("42\n"), {"type": "string"}, '"42"'),
        (says([{"type": "text", "text": "yes"}]), {"type": ["string", "null"]}, '"yes"'),
    ],
)
def test_the_result(answer, output, result):
    assert workfile_json.encode(ask(answer, output=output)[0]["result"]) == result


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (reply(401, json={"error": {"message": f"Bad key {KEY}"}}), "status 401: Bad key ***"),
        (reply(500, "x" * 10_000), "status 500"),
        (reply(200, "<html>"), "no chat completion"),
        (reply(json={"choices": []}), "no chat completion"),
        (completion({"tool_calls": [{"function": None}]}), "no chat completion"),
        (completion({"content": "{"}, "length"), "cut short"),
        (completion({"content": "Half"}, "error"), "cut short (error)"),
        (completion({"content": "Half"}, "abort"), "cut short (abort)"),
        (
            completion({"tool_calls": [{"function": {"name": "bank__find"}}]}, "timeout"),
            "cut short (timeout)",
        ),
        (reply(json={"choices": [{"message": {"content": "Half"}, "error": {"message": "Gone"}}]}), "Gone"),
        (calls(("finish", '{"result": "Half')), "cut short"),
        (completion({"refusal": "No"}), "refused: No"),
        (says(None), "empty"),
        (drop, "could not be asked"),
    ],
)
def test_a_failure(answer, message):
    error, _ = ask(answer, {"OPENAI_API_KEY": KEY})
    assert (error["code"], message in error["message"], len(error["message"]) <= 500) == (
        "agent.runtime",
        True,
        True,
    )


def test_a_rate_limit_says_how_long_to_wait():
    assert ask(reply(429, headers={"Retry-After": "3"}))[0]["retry_after"] == 3
