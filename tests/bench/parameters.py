"""Other parameters for the queries of TPC-H and TPC-DS, drawn from a seed."""

import datetime
import random
import re

REGIONS = {
    "AFRICA": ["ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE"],
    "AMERICA": ["ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES"],
    "ASIA": ["CHINA", "INDIA", "INDONESIA", "JAPAN", "VIETNAM"],
    "EUROPE": ["FRANCE", "GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM"],
    "MIDDLE EAST": ["EGYPT", "IRAN", "IRAQ", "JORDAN", "SAUDI ARABIA"],
}
NATIONS = [nation for nations in REGIONS.values() for nation in nations]
SEGMENTS = ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"]
GRADES = ["ECONOMY", "LARGE", "MEDIUM", "PROMO", "SMALL", "STANDARD"]
FINISHES = ["ANODIZED", "BRUSHED", "BURNISHED", "PLATED", "POLISHED"]
METALS = ["BRASS", "COPPER", "NICKEL", "STEEL", "TIN"]
COLORS = ["almond", "azure", "blue", "coral", "ivory", "khaki", "lemon", "navy", "olive", "plum", "salmon"]
SHIP_MODES = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]
CONTAINER_SIZES = ["JUMBO", "LG", "MED", "SM", "WRAP"]
CONTAINERS = ["BAG", "BOX", "CAN", "CASE", "DRUM", "JAR", "PACK", "PKG"]
CATEGORIES = [
    "Books",
    "Children",
    "Electronics",
    "Home",
    "Jewelry",
    "Men",
    "Music",
    "Shoes",
    "Sports",
    "Women",
]
EDUCATIONS = ["Primary", "Secondary", "College", "2 yr Degree", "4 yr Degree", "Advanced Degree"]


def replaced(sql, replacements):
    """Makes them all at once, so that no new text is replaced again."""
    pattern = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(pattern, lambda found: replacements[found[0]], sql)


def tpch_replacements(chance):
    """For each query, the validation parameters and others from the ranges of the specification."""
    pick, between = chance.choice, chance.randint

    def period(old_start, old_end, months, last_start, step=1):
        """Months are counted from January 1993."""
        first = chance.randrange(0, last_start + 1, step)
        start, end = (f"{1993 + month // 12}-{1 + month % 12:02}-01" for month in (first, first + months))
        return {old_start: start, old_end: end}

    def year():
        return period("1994-01-01", "1995-01-01", 12, 48, step=12)

    def brands(*old):
        return {f"Brand#{number}": f"Brand#{between(1, 5)}{between(1, 5)}" for number in old}

    def several(old, options):
        return dict(zip(old, chance.sample(options, len(old)), strict=True))

    region, discount = pick(list(REGIONS)), between(2, 9)
    quantities = {
        f"l_quantity {sign}= {old}": f"l_quantity {sign}= {new}"
        for old, new in ((1, between(1, 10)), (10, between(10, 20)), (20, between(20, 30)))
        for sign in "><"
    }
    return [
        {"1998-09-02": str(datetime.date(1998, 12, 1) - datetime.timedelta(between(60, 120)))},
        {"= 15": f"= {between(1, 50)}", "BRASS": pick(METALS), "EUROPE": pick(list(REGIONS))},
        {"BUILDING": pick(SEGMENTS), "1995-03-15": f"1995-03-{between(1, 31):02}"},
        period("1993-07-01", "1993-10-01", 3, 57),
        year() | {"ASIA": pick(list(REGIONS))},
        year()
        | {"0.05": f"0.{discount - 1:02}", "0.07": f"0.{discount + 1:02}", "< 24": f"< {between(24, 25)}"},
        several(["FRANCE", "GERMANY"], NATIONS),
        {
            "AMERICA": region,
            "BRAZIL": pick(REGIONS[region]),
            "ECONOMY ANODIZED STEEL": f"{pick(GRADES)} {pick(FINISHES)} {pick(METALS)}",
        },
        {"green": pick(COLORS)},
        period("1993-10-01", "1994-01-01", 3, 24),
        {"GERMANY": pick(NATIONS)},
        year() | several(["MAIL", "SHIP"], SHIP_MODES),
        {
            "special": pick(["special", "pending", "unusual", "express"]),
            "requests": pick(["packages", "requests", "accounts", "deposits"]),
        },
        period("1995-09-01", "1995-10-01", 1, 59),
        period("1996-01-01", "1996-04-01", 3, 57),
        brands(45)
        | {
            "MEDIUM POLISHED": f"{pick(GRADES)} {pick(FINISHES)}",
            "49, 14, 23, 45, 19, 3, 36, 9": ", ".join(map(str, chance.sample(range(1, 51), 8))),
        },
        brands(23) | {"MED BOX": f"{pick(CONTAINER_SIZES)} {pick(CONTAINERS)}"},
        {"> 300": f"> {between(312, 315)}"},
        brands(12, 23, 34) | quantities,
        year() | {"forest": pick(COLORS), "CANADA": pick(NATIONS)},
        {"SAUDI ARABIA": pick(NATIONS)},
        several(
            [f"'{code}'" for code in (13, 31, 23, 29, 30, 18, 17)], [f"'{code}'" for code in range(10, 35)]
        ),
    ]


def vary_tpch(texts, seed):
    pairs = zip(texts.items(), tpch_replacements(random.Random(seed)), strict=True)
    return {name: replaced(sql, replacements) for (name, sql), replacements in pairs}


def vary_tpcds_query(sql, chance):
    """Moves it by whole years within the five that have sales, and swaps categories and educations. The
    specification's own rules need its generator."""
    year_pattern, month_pattern = r"\b(?:199[89]|200[0-2])\b", r"\b1(?:1[7-9]|2[0-3])\d\b"
    months = re.findall(month_pattern, sql) if "d_month_seq" in sql else []
    years = [*map(int, re.findall(year_pattern, sql)), *(1900 + int(month) // 12 for month in months)] or [
        2000
    ]
    # Many queries also read the year before or after the ones that they name.
    shift = chance.choice([shift for shift in range(1999 - min(years), 2002 - max(years)) if shift] or [0])
    sql = re.sub(year_pattern, lambda found: str(int(found[0]) + shift), sql)
    if months:
        sql = re.sub(month_pattern, lambda found: str(int(found[0]) + 12 * shift), sql)
    # A class belongs to one category.
    for values in [EDUCATIONS] if "i_class IN" in sql or "i_class =" in sql else [EDUCATIONS, CATEGORIES]:
        others = chance.sample(values, len(values))
        sql = replaced(sql, {f"'{old}'": f"'{new}'" for old, new in zip(values, others, strict=True)})
    return sql


def vary_tpcds(texts, seed):
    chance = random.Random(seed)
    return {name: vary_tpcds_query(sql, chance) for name, sql in texts.items()}
