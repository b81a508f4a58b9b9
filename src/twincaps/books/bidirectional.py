"""Between the order in which a line is typed and that in which it stands, by Unicode's algorithm.

Each function takes a character for each symbol. It gives the symbols' places in the new order, and
their characters there, since a bracket in writing from the right is shown as its partner.
"""

import re
from itertools import accumulate, groupby

from bidi import get_display
from bidi.mirror import MIRRORED

Order = tuple[list[int], str]


def visual_order(characters: str, is_from_right: bool) -> Order:
    """From the left."""
    # The library gives a text alone, but for this account, which has a level for each byte.
    account = str(get_display(characters, base_dir="R" if is_from_right else "L", debug=True))
    of_bytes = re.findall(r"Level\(\s*(\d+)", account[account.rindex(" levels: [") :])
    starts = accumulate((len(x.encode()) for x in characters[:-1]), initial=0)
    levels = [int(of_bytes[start]) for start in starts] if characters else []
    places = list(range(len(levels)))
    for least in range(max(levels, default=0), 0, -1):
        runs = groupby(places, lambda place: levels[place] >= least)  # noqa: B023
        places = [x for is_turned, run in runs for x in list(run)[:: -1 if is_turned else 1]]
    shown = [
        MIRRORED.get(x, x) if level % 2 else x for x, level in zip(characters, levels, strict=True)
    ]
    return places, "".join(shown[place] for place in places)


def logical_order(characters: str, is_from_right: bool) -> Order:
    """Of symbols that stand so from the left.

    Unicode defines no way back. Its algorithm nearly always undoes itself, run from one end or from
    the other, so the order is taken that would be shown as the symbols stand.
    """
    order = visual_order(characters, is_from_right)
    if is_from_right and visual_order(order[1], True)[1] != characters:
        places, moved = visual_order(characters[::-1], True)
        if visual_order(moved[::-1], True)[1] == characters:
            return [len(places) - 1 - place for place in places[::-1]], moved[::-1]
    return order
