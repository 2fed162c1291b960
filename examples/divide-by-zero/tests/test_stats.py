from src.stats import average, spread


def test_average():
    assert average([1, 2, 6]) == 3


def test_average_of_nothing_is_zero():
    assert average([]) == 0


def test_spread():
    assert spread([1, 2, 6]) == 5
