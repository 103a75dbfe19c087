"""The choices that made a query, kept as a tree so that it can be made again from fewer of them.

Shrinking edits the choices and not the SQL, so a shrunk query still has only one right answer. Wherever a
choice is missing or no longer offered, the first option is taken, which must be the simplest.
"""

import functools
from dataclasses import dataclass, field


@dataclass
class Branch:
    name: str = ""
    picks: list = field(default_factory=list)
    children: list = field(default_factory=list)

    def descendants(self):
        for child in self.children:
            yield child
            yield from child.descendants()

    def simpler(self):
        """Yields the trees that are one step simpler, those that drop the most first."""
        if self.picks or self.children:
            yield Branch(self.name)
        yield from (branch for branch in self.descendants() if branch.name == self.name)
        for at in range(len(self.children)):
            yield Branch(self.name, self.picks, self.children[:at] + self.children[at + 1 :])
        for at in range(len(self.picks)):
            yield Branch(self.name, [*self.picks[:at], None, *self.picks[at + 1 :]], self.children)
        for at, child in enumerate(self.children):
            for simpler in child.simpler():
                yield Branch(self.name, self.picks, [*self.children[:at], simpler, *self.children[at + 1 :]])


class Chooser:
    """Picks at random if it has a `random`, and otherwise as `script` did. `made` records the picks."""

    def __init__(self, random=None, script=None):
        self.random = random
        self.script = script or Branch()
        self.made = Branch()

    def pick(self, options):
        if self.random:
            option = self.random.choice(options)
        else:
            at = len(self.made.picks)
            wanted = self.script.picks[at] if at < len(self.script.picks) else None
            option = wanted if wanted in options else options[0]
        self.made.picks.append(option)
        return option

    def one_in(self, count):
        return self.pick(range(count)) == count - 1


def branch(method):
    """Gives each call a branch of its own, so that simplifying it leaves the picks of other calls alone."""
    name = method.__name__

    @functools.wraps(method)
    def call(self, *arguments):
        made, script = self.made, self.script
        self.made = Branch(name)
        if not self.random:
            earlier = sum(child.name == name for child in made.children)
            scripts = [child for child in script.children if child.name == name]
            self.script = scripts[earlier] if earlier < len(scripts) else Branch(name)
        made.children.append(self.made)
        result = method(self, *arguments)
        self.made, self.script = made, script
        return result

    return call


def shrink(choices, make, is_wrong, attempts=400):
    """`make` turns choices into a query. Gives the shortest one found for which `is_wrong` holds."""
    best, tried = make(choices), set()
    while True:
        for query in map(make, best.choices.simpler()):
            if len(query.sql) < len(best.sql) and query.sql not in tried and len(tried) < attempts:
                tried.add(query.sql)
                if is_wrong(query):
                    best = query
                    break
        else:
            return best
