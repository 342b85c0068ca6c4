import os

import pytest

from memstrata.report.parallel import map_on_all_cores


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})


def test_each_core_does_a_share_and_the_order_stays():
    items, processes = zip(*map_on_all_cores(lambda n: (n, os.getpid()), range(7)), strict=True)
    assert items == tuple(range(7)) and len(set(processes)) == 3


def test_the_parent_does_the_work_of_a_child_that_dies():
    parent = os.getpid()
    results = map_on_all_cores(lambda n: n if os.getpid() == parent else os._exit(1), range(4))
    assert results == [0, 1, 2, 3]


def test_the_parent_does_all_if_it_may_not_fork(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert map_on_all_cores(str, range(3)) == ["0", "1", "2"]


def test_an_error_in_a_childs_share_is_raised():
    with pytest.raises(ZeroDivisionError):
        map_on_all_cores(lambda n: 1 / (n - 1), range(3))
