"""Seeded random regular expressions match the same text as on PostgreSQL, or fail in the same way."""

import random

import pytest

from differential.test_values_against_postgres import random_text

LETTERS = "aaabbAé1 \n_-"
CHARACTERS = [
    *"aaabbAé1 .",
    r"\d",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"\n",
    "[ab]",
    "[^a]",
    r"[^\W\d]",
    r"[\s\S]",
    "[[:upper:]-]",
    "[[:punct:]]",
]
CONSTRAINTS = ["^", "$", r"\A", r"\Z", r"\m", r"\M", r"\y", r"\Y", "(?=a)", "(?!b)", "(?<=a)", r"(?<!\w)"]
QUANTIFIERS = ["*", "+", "?", "{2}", "{1,2}", "{0,}", "*?", "+?", "??", "{1,3}?"]


def random_pattern(generator, depth):
    def piece():
        if generator.random() < 0.12:
            return generator.choice(CONSTRAINTS)
        atom = generator.choice(CHARACTERS)
        if depth > 0 and generator.random() < 0.3:
            atom = f"({random_pattern(generator, depth - 1)})"
        return atom + (generator.choice(QUANTIFIERS) if generator.random() < 0.45 else "")

    branches = generator.choice([1, 1, 1, 2, 3])
    return "|".join("".join(piece() for _ in range(generator.randint(1, 3))) for _ in range(branches))


def test_extent_of_matches(servers):
    generator = random.Random(1)
    flags = ["", "", "", "i", "n", "p", "w"]
    rows = [
        (random_text(generator, LETTERS, 14), random_pattern(generator, 2), generator.choice(flags))
        for _ in range(3000)
    ]
    servers.load("a text, b text, flags text", [*rows, (None, "a", ""), ("a", None, ""), ("a", "a", None)])
    servers.compare(
        *["a ~ b", "a !~* b", "regexp_like(a, b, flags)", "regexp_count(a, b, id % 4 + 1, flags)"],
        *[r"regexp_replace(a, b, '<\&>', flags || 'g')", "regexp_replace(a, b, '', id % 3 + 1, id % 4)"],
        *["regexp_instr(a, b, id % 3 + 1, id % 2 + 1, id / 2 % 2, flags)", "regexp_substr(a, b, 1, 2)"],
        "regexp_split_to_array(a, b, flags)",
    )
    # A pattern that is used often is compiled to machine code.
    servers.compare(
        *(rf"regexp_replace(left(a, 9), '{pattern}', '<\&>', 'g')" for _, pattern, _ in rows[:40])
    )


def test_groups(servers):
    generator = random.Random(2)

    def group():
        if generator.random() < 0.3:
            return f"({'|'.join(random_text(generator, 'aab.', 3) for _ in range(3))})"
        return f"({generator.choice(CHARACTERS)}{generator.choice(['', *QUANTIFIERS])})"

    rows = [
        (random_text(generator, LETTERS, 14), "".join(group() for _ in range(generator.randint(1, 4))))
        for _ in range(3000)
    ]
    servers.load("a text, b text", rows)
    servers.compare("regexp_match(a, b)", "substring(a FROM b)", r"regexp_replace(a, b, '\2\\\1\x', 'g')")
    servers.compare(
        "regexp_substr(a, b, 1, 1, '', id % 4)",
        "(SELECT string_agg(m::text, '') FROM regexp_matches(a, b, 'g') AS m)",
    )


@pytest.mark.parametrize("prefix", ["", "(?x)", "(?e)", "(?b)"])
def test_syntax(servers, prefix):
    generator = random.Random(prefix)
    parts = [
        *r"aab1 #,-^$.*+?|()[]{}\\",
        "(a)",
        "[a",
        "b]",
        "{1",
        "2}",
        r"\(",
        r"\)",
        r"\{",
        r"\}",
        r"\1",
        r"\b",
        r"\x61",
        r"\141",
        r"\p",
        r"\<",
        "(?:",
        "(?#",
        "(?>",
        "(?i)",
        "[:alpha:]",
        "[.a.]",
    ]
    rows = [
        (random_text(generator, "aab1 *{(", 6), prefix + random_text(generator, parts, 6)) for _ in range(700)
    ]
    servers.load("a text, b text", rows)
    servers.compare("regexp_substr(a, b)")


def test_similar_to(servers):
    generator = random.Random(3)
    parts = [*"aabé%%%_.^$\\", "#%", "[ab]", "[^%]", "[]_]", "(a|b)", "a*", "b+", "a{2}"]

    def pattern():
        return random_text(generator, parts, 3).rstrip("\\") or "%"

    rows = [
        (random_text(generator, "aaabbé%.", 6), pattern(), '#"'.join([pattern(), pattern(), pattern()]))
        for _ in range(1500)
    ]
    servers.load("a text, b text, c text", rows)
    servers.compare(
        "similar_to_escape(b)",
        "similar_to_escape(c, 'é')",
        "a SIMILAR TO b ESCAPE '#'",
        "substring(a SIMILAR c ESCAPE '#')",
    )


def test_classes_of_every_character(servers):
    codes = [code for code in range(1, 0x20000) if not 0xD800 <= code <= 0xDFFF]
    servers.load("a text", [("".join(map(chr, codes[at : at + 64])),) for at in range(0, len(codes), 64)])
    names = [
        "alnum",
        "ascii",
        "blank",
        "cntrl",
        "digit",
        "graph",
        "lower",
        "print",
        "punct",
        "space",
        "upper",
        "word",
        "xdigit",
    ]
    servers.compare(*(f"regexp_replace(a, '[[:{name}:]]', '', 'g')" for name in names))
