import threading
import time

import pytest

from wavefit._threads import listener, map_jobs


def test_results_keep_their_order_through_nested_jobs_that_outnumber_the_threads():
    rows = map_jobs(lambda i: map_jobs(lambda j: time.sleep(1e-4) or i * j, range(20), 20), range(50), 50)
    assert rows == [[i * j for j in range(20)] for i in range(50)]


@pytest.mark.parametrize("on_caller", [True, False])
def test_an_error_on_any_thread_stops_the_rest_and_is_raised(on_caller):
    caller, both, started = threading.current_thread(), threading.Barrier(2), []

    def work(i):
        started.append(i)
        if i < 2:
            both.wait(30)
        if (threading.current_thread() is caller) == on_caller:
            raise KeyError(i)
        time.sleep(0.01)

    with pytest.raises(KeyError):
        map_jobs(work, range(1000), 2)
    assert len(started) < 1000


def test_progress_is_that_of_the_outer_jobs():
    heard = []
    token = listener.set(lambda *news: heard.append(news))
    map_jobs(lambda _: map_jobs(abs, range(3), 1, "inner"), range(5), 2, "outer")
    listener.reset(token)
    assert {label for label, _, _ in heard} == {"outer"}
    assert max(heard) == ("outer", 5, 5)
