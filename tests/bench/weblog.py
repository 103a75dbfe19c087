"""A made-up web log and queries over it. Scale 1 is 20 million page views.

Views come in visits, which share a user and a device. The log is loaded a week at a time, and each load is
ordered by site, day and user. Every text is a function of a number, so skewed numbers give skewed texts.
"""

import re
from pathlib import Path
from string import Template

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import cache

ROWS_AT_SCALE_1 = 20_000_000
VIEWS_PER_VISIT = 4
VISITS_PER_ROW_GROUP = 60_000
SITES = 6000
DAYS = 28
SECONDS_PER_DAY = 86_400
FIRST_SECOND = np.datetime64("2025-03-01T00:00:00")
WORDS = 30_000
# Real words among the made-up ones, for the queries to look for.
COMMON_WORDS = ["market", "weather", "recipe"]
RARE_WORDS = ["orbit", "harbor", "violet", "meadow"]
SCREEN_WIDTHS = np.array([1920, 1366, 390, 1536, 412, 1440, 1280, 360, 2560, 1600, 768, 1024, 3840], np.int16)
STATUSES = np.array([200] * 40 + [304, 304, 301, 302, 404, 403, 500, 503], np.int16)


def queries(seed=0):
    """The texts of weblog.sql, by name. The seed chooses the site, page, user and words."""
    site = np.array([1 + seed % 3])
    parameters = {
        "site": site_ids(site)[0],
        "page": page_hashes(site, seed % 2)[0],
        "user": user_ids(np.array([40 + seed % 50]))[0],
        "common_word": COMMON_WORDS[seed % len(COMMON_WORDS)],
        "rare_word": RARE_WORDS[seed % len(RARE_WORDS)],
    }
    text = Template(Path(__file__).with_name("weblog.sql").read_text()).safe_substitute(parameters)
    return {f"q{number}": sql for number, sql in re.findall(r"^-- Q(\d+) .*\n([^;]*);", text, re.MULTILINE)}


def mixed(numbers, salt):
    """64 random-looking bits for each number, always the same ones."""
    bits = (numbers.astype(np.uint64) + np.uint64(salt << 48)) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (0xD6E8FEB86659FD93, 0xCA5A826395121157):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(29))


def fractions(numbers, salt):
    return (mixed(numbers, salt) >> np.uint64(11)) / 2.0**53


def skewed(uniform, count, power):
    """Numbers below `count`, by Zipf's law with the exponent 1 - 1 / power."""
    return (uniform**power * count).astype(np.int64)


def site_ids(sites):
    return (sites * 2477 + 42) % SITES


def user_ids(users):
    return mixed(users, 30).view(np.int64)


def page_hashes(sites, pages):
    return mixed(sites << 24 | pages, 40).view(np.int64)


def joined(*parts):
    return pc.binary_join_element_wise(*parts, "")


class Texts:
    """Turns numbers into URLs, titles and phrases."""

    def __init__(self, random):
        def vocabulary(consonants, vowels):
            syllables = [consonant + vowel for consonant in consonants for vowel in vowels]
            choices = random.integers(len(syllables), size=(WORDS, 4)).tolist()
            lengths = random.integers(2, 5, WORDS).tolist()
            return [
                "".join(syllables[at] for at in choice[:length])
                for choice, length in zip(choices, lengths, strict=True)
            ]

        latin = vocabulary("bcdfghklmnprstvz", "aeiou")
        latin[14 : 14 + len(COMMON_WORDS)] = COMMON_WORDS
        latin[2105 : 2105 + len(RARE_WORDS)] = RARE_WORDS
        cyrillic = vocabulary("бвгдклмнпрст", "аеиоуя")
        self.latin = pa.array(latin)
        self.either = pa.array([cyrillic[at] if at % 7 == 3 else latin[at] for at in range(WORDS)])
        self.capitalized = pc.utf8_capitalize(self.either)

    @staticmethod
    def words(vocabulary, numbers, salt):
        return vocabulary.take(skewed(fractions(numbers, salt), WORDS, 2))

    @staticmethod
    def choice(options, numbers, salt):
        return pa.array(options).take(skewed(fractions(numbers, salt), len(options), 2))

    def urls(self, sites, pages):
        numbers = sites << 24 | pages
        return joined(
            self.choice(["https://www.", "https://", "http://", "http://m."], sites, 1),
            self.latin.take(sites % WORDS),
            self.choice(["", "-shop", "news", "24", "-forum"], sites, 2),
            self.choice([".com/", ".org/", ".net/", ".de/", ".io/", ".co.uk/"], sites, 3),
            self.words(self.latin, sites << 24 | pages % 23, 4),
            "/",
            self.words(self.latin, numbers, 5),
            "-",
            self.words(self.either, numbers, 6),
            self.choice(["/index.html?id=", "/item/", "?utm_source=feed&utm_medium=web&p=", "/"], numbers, 7),
            pa.array(mixed(numbers, 8) % np.uint64(10**9)).cast(pa.string()),
            self.choice(["", "&lang=en&sort=price", "#comments", "&page=2&view=list&ref=menu"], numbers, 9),
        )

    def titles(self, sites, pages):
        numbers = sites << 24 | pages // 3
        rest = [self.words(self.either, numbers, salt) for salt in range(11, 18)]
        headline = pc.binary_join_element_wise(self.words(self.capitalized, numbers, 10), *rest, " ")
        return joined(
            headline, self.choice([" - ", " | ", " — "], sites, 18), self.capitalized.take(sites % WORDS)
        )

    def phrases(self, numbers):
        words = [self.words(self.either, numbers, salt) for salt in range(20, 23)]
        ending = self.choice(["", " online", " near me", " 2025", " скачать бесплатно"], numbers, 23)
        return joined(pc.binary_join_element_wise(*words, " "), ending)

    def phone_models(self, numbers):
        return joined(
            self.capitalized.take(numbers), self.choice([" X", " Pro", " 12", " mini"], numbers, 24)
        )


def plan_visits(random, count):
    """Each visit's site, start and user, in the order of the file."""
    sites = skewed(random.random(count), SITES, 4)
    starts = random.integers(DAYS * SECONDS_PER_DAY - 3600, size=count)
    users = skewed(random.random(count), count * 2, 2)
    days = starts // SECONDS_PER_DAY
    places = (days // 7 << 16 | site_ids(sites)) << 5 | days
    order = np.argsort(places << 32 | (user_ids(users) >> 32) + (1 << 31), kind="stable")
    return sites[order], starts[order], users[order]


def user_columns(texts, users):
    def trait(salt, count, power):
        return skewed(fractions(users, salt), count, power)

    is_mobile = fractions(users, 31) < 0.07
    return {
        "user_id": user_ids(users),
        "client_ip": mixed(users * 2 // 3, 32).astype(np.int32),
        "region_id": trait(33, 5000, 6).astype(np.int32),
        "os": trait(34, 90, 5).astype(np.int16),
        "browser": trait(35, 70, 4).astype(np.int16),
        "screen_width": SCREEN_WIDTHS[trait(36, len(SCREEN_WIDTHS), 2)],
        "phone_brand": (is_mobile * (1 + trait(37, 40, 3))).astype(np.int16),
        "phone_model": pc.if_else(is_mobile, texts.phone_models(trait(37, 160, 3)), ""),
    }


def page_columns(random, texts, sites, row_count):
    def draw(count, power):
        return skewed(random.random(len(sites)), count, power)

    shares = np.diff((np.arange(SITES + 1) / SITES) ** (1 / 4))
    page_counts = 5 + 0.4 * row_count * shares[sites]
    pages = draw(page_counts, 5)
    origins = random.random(len(sites))
    is_direct, is_internal, is_search = origins < 0.18, (origins >= 0.18) & (origins < 0.65), origins > 0.87
    elsewhere = draw(row_count // 5, 4)
    from_sites = np.where(is_internal, sites, SITES + elsewhere % (1 + row_count // 100))
    from_pages = np.where(is_internal, draw(page_counts, 5), elsewhere)
    return {
        "url": texts.urls(sites, pages),
        "url_hash": page_hashes(sites, pages),
        "title": texts.titles(sites, pages),
        "referrer": pc.if_else(is_direct, "", texts.urls(from_sites, from_pages)),
        "referrer_hash": ~is_direct * page_hashes(from_sites, from_pages),
        "traffic_source": np.select(
            [is_direct, is_internal, is_search], [0, -1, 3], 1 + elsewhere % 2 * 5
        ).astype(np.int16),
        "search_engine": (is_search * (1 + draw(60, 6))).astype(np.int16),
        "search_phrase": pc.if_else(is_search, texts.phrases(draw(row_count // 5, 4)), ""),
    }


def page_views(random, texts, visits, row_count):
    """The rows of these visits."""
    lengths = random.geometric(1 / VIEWS_PER_VISIT, len(visits[0]))
    sites, starts, users = (np.repeat(column, lengths) for column in visits)
    count = len(sites)

    def rarely(share, values=1):
        return ((random.random(count) < share) * values).astype(np.int16)

    event_ids = random.integers(1 << 62, (1 << 63) - 1, count)
    resent = random.integers(1, count, count // 20_000)
    event_ids[resent] = event_ids[resent - 1]
    steps = np.arange(count) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    times = FIRST_SECOND + starts + steps * 40 + random.integers(40, size=count)
    columns = {
        "event_id": event_ids,
        "event_time": times.astype("datetime64[us]"),
        "event_date": times.astype("datetime64[D]"),
        "site_id": site_ids(sites).astype(np.int32),
        "ad_engine": rarely(0.007, 1 + skewed(random.random(count), 18, 3)),
        "is_refresh": rarely(0.07),
        "is_link": rarely(0.05),
        "status": random.choice(STATUSES, count),
        "window_width": (1900 - 10 * skewed(fractions(users, 38), 160, 3)).astype(np.int16),
        "window_height": (1000 - skewed(fractions(users, 39), 600, 3)).astype(np.int16),
        "load_ms": pa.array(
            random.lognormal(5.5, 1, count).astype(np.int32), mask=random.random(count) < 0.1
        ),
    }
    return pa.table(columns | user_columns(texts, users) | page_columns(random, texts, sites, row_count))


def write_log(path, row_count):
    random = np.random.default_rng(1)
    texts = Texts(random)
    visits = plan_visits(random, row_count // VIEWS_PER_VISIT)
    row_groups = (
        page_views(random, texts, [column[at : at + VISITS_PER_ROW_GROUP] for column in visits], row_count)
        for at in range(0, len(visits[0]), VISITS_PER_ROW_GROUP)
    )
    first = next(row_groups)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for row_group in row_groups:
            writer.write_table(row_group)


def parquet_files(scale):
    """The path of the one table's file, as pyarrow writes it."""

    def generate(folder):
        write_log(folder / "views.parquet", round(scale * ROWS_AT_SCALE_1))

    return {"views": cache.cached_folder("weblog", f"{scale:g}-generated", generate) / "views.parquet"}
