import pytest

from perdure.engine import step_path
from perdure.engine.step_path import Role, Segment


def test_a_path_is_taken_apart_into_names_roles_and_numbers():
    assert step_path.segments("ship~1@2[3].(reconcile)@4.$turn[0]") == [
        Segment("ship~1@2[3]", "ship", None, index=3, try_number=2, redo_number=1),
        Segment("(reconcile)@4", "(reconcile)", Role.RECONCILE, try_number=4),
        Segment("$turn[0]", "$turn", Role.TURN, index=0),
    ]
    assert step_path.segments("") == []


@pytest.mark.parametrize("role", Role)
def test_what_is_built_is_read_back(role):
    path = step_path.tried(step_path.join(step_path.redone("a", 1), role), 2)
    assert step_path.role(path) is role
    assert step_path.without(path, role) == step_path.before(path, role) == "a~1"
    assert step_path.untried(path) == f"a.{role}"
    assert step_path.owner(path) == ("a" if step_path.is_helper(path) else f"a.{role}")
    assert step_path.role(step_path.join("", role)) is role


def test_a_plain_path_has_no_role():
    assert step_path.role("retry[1].catch") is None
    assert step_path.without("a.b", Role.CHILD) == step_path.owner("a.b") == "a.b"
    assert step_path.before("a.b", Role.CATCH) is None


def test_a_role_is_not_found_in_the_name_of_another():
    assert step_path.before("a.$recovery", Role.RECOVER) is None
    assert not step_path.has_role("a.$lookup", Role.LOOK)
    assert step_path.role("a.$validate12") is Role.VALIDATE


def test_the_innermost_handler_is_found():
    assert step_path.before("a.(catch).b.(catch).c", Role.CATCH) == "a.(catch).b"
    assert step_path.has_role("a.(catch).b", Role.UNDO, Role.CATCH)


def test_a_path_is_within_everything_above_it():
    above = list(step_path.above("a[3].b.$retry"))
    assert above == ["a", "a[3]", "a[3].b"]
    assert all(step_path.is_within("a[3].b.$retry", path) for path in above)
    assert not step_path.is_within("ab", "a")


def test_the_helpers_and_handlers_of_a_call_are_not_the_childs():
    paths = "call.x[0]", "call.$timeout", "call.(catch).x", "caller.x"
    assert [step_path.relative(path, "call") for path in paths] == ["x[0]", None, None, None]
