"""The one retry loop, driven by hand."""

import pytest

from perdure.engine.notes import Aside
from perdure.engine.requests import Done, StepError, StepId, Timer
from perdure.engine.retry import RetryPolicy, Tries


class Failing(Tries):
    def __init__(self, policy, retry_after=None, obstacle=None):
        super().__init__(policy, "pay~1", None)
        self._retry_after, self._obstacle = retry_after, obstacle

    def attempt(self):
        error = StepError("x.failed", f"try {self.used}")
        error.retry_after = self._retry_after
        raise error
        yield

    def obstacle(self):
        return self._obstacle


def play(tries):
    """Returns the requests that were made, and the error that ended them."""
    program, requests, reply = tries.run(), [], None
    with pytest.raises(StepError) as raised:
        while True:
            requests.append(program.send(reply))
            reply = Done() if isinstance(requests[-1], Timer) else None
    return requests, raised.value


def test_the_delay_grows_up_to_its_limit_and_the_last_error_is_raised():
    requests, error = play(Failing(RetryPolicy(attempts=5, delay=1, backoff=3, max_delay=10)))
    timers = [request for request in requests if isinstance(request, Timer)]
    assert [timer.seconds for timer in timers] == [1, 3, 9, 10]
    assert timers[1].step == StepId("pay~1.$retry", attempt=2)
    assert requests[0] == Aside(
        "aside", "Attempt 1 of 5 at pay failed, trying again in 1s: try 1\n", step="pay"
    )
    assert error.message == "try 5"


@pytest.mark.parametrize(("asked", "seconds", "jitter"), [(None, 10, 0.5), (8, 10, 0.2), (60, 60, 0)])
def test_neither_jitter_nor_the_limit_shortens_what_a_server_asked_for(asked, seconds, jitter):
    (_, timer), _ = play(Failing(RetryPolicy(attempts=2, delay=10, max_delay=10, jitter=0.5), asked))
    assert (timer.seconds, timer.jitter) == (seconds, pytest.approx(jitter))


def test_an_obstacle_ends_the_tries_and_is_named_only_if_one_was_left():
    requests, error = play(Failing(RetryPolicy(attempts=2), obstacle="Not retried."))
    assert (requests, error.message) == ([], "try 1\nNot retried.")
    assert play(Failing(RetryPolicy(), obstacle="Not retried."))[1].message == "try 1"
