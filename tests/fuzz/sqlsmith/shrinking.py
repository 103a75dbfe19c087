"""Makes a statement shorter while it shows the same symptom. It knows little SQL, so most tries fail."""

import re
import time

SECONDS = 60
TOKEN = re.compile(r"""'(?:[^']|'')*'|(?:[\w.]|"[^"]*")+|::|[-+*/<>=~!@#%^&|?]+|\S""")
OPENERS, CLOSERS = ("(", "case"), (")", "end")
# The words before which a part of a statement may end.
BORDERS = {",", "as", "from", "where", "limit", "inner", "left", "right", "on", "and", "or", "when", "then"}
BORDERS |= {"else", "returning", "tablesample", "over", "order", "select", "is", "set", "join", *CLOSERS}
FILLERS = [[], ["true"], ["null"], ["1"]]


def parts_from(tokens, start):
    """The ends of the balanced runs of tokens that begin at `start` and stop at a border."""
    depth = 0
    for at in range(start, len(tokens)):
        word = tokens[at].lower()
        depth += (word in OPENERS) - (word in CLOSERS)
        if depth < 0:
            return
        is_last = at + 1 == len(tokens)
        if depth == 0 and (is_last or word in (",", *CLOSERS) or tokens[at + 1].lower() in BORDERS):
            yield at + 1


def starts_part(tokens, at):
    return at == 0 or bool({tokens[at - 1].lower(), tokens[at].lower()} & (BORDERS | set(OPENERS)))


def replacements(tokens, start):
    """Shorter statements, in which a part is dropped, made a constant, or replaced by a part of itself."""
    ends = list(parts_from(tokens, start))
    for end in reversed(ends[:3] + ends[3:][-2:]):
        yield from (tokens[:start] + filler + tokens[end:] for filler in FILLERS if len(filler) < end - start)
    for end in ends[:2]:
        inner = [
            at for at in range(start + 1, end) if tokens[at - 1].lower() in ("(", "then", "else", "join")
        ]
        for first in inner[:6]:
            own_ends = [last for last in parts_from(tokens, first) if last <= end]
            for last in dict.fromkeys(own_ends[:1] + own_ends[-1:]):
                yield tokens[:start] + tokens[first:last] + tokens[end:]


def shrink(sql, shows_symptom):
    tokens, deadline = TOKEN.findall(sql), time.monotonic() + SECONDS
    length = None
    while length != len(tokens):
        length, start = len(tokens), 0
        while start < len(tokens) and time.monotonic() < deadline:
            tries = replacements(tokens, start) if starts_part(tokens, start) else ()
            if shorter := next((tried for tried in tries if shows_symptom(" ".join(tried))), None):
                tokens = shorter
            else:
                start += 1
    return " ".join(tokens)
