"""Prints the times of the next high tides."""

import sys

MINUTES_BETWEEN_TIDES = 745


def next_tides(first, count):
    return [first + number * MINUTES_BETWEEN_TIDES for number in range(count)]


if __name__ == "__main__":
    for minutes in next_tides(int(sys.argv[1]), 4):
        hours, minutes = divmod(minutes, 60)
        print(f"{hours % 24:02}:{minutes:02}")
