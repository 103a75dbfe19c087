"""The operators, functions and aggregates that queries are made of, by the kind of their result.

`<kind>` stands for an operand, `<a/b>` for one of the words, and the keys of SIGNS for their operators.
Those that start with `!` fail for some values.
"""


def templates(text):
    return [line.strip() for line in text.replace(" ; ", "\n").strip().splitlines()]


SIGNS = {"÷": "/", "→→": "->>", "→": "->", "⊃": "@>"}
PATTERNS = (
    r"'a%'/'A%'/'%b'/'_'/'a_'/'%'/'ab'/'% '/'%\%%'/'%\\%'/'\_'/'[a]%'/'a*'/'%😀'/'ä%'/'É'/'ss'/'%!'/'?'/''"
)
FIELDS = "year/month/day/quarter/dow/doy/week/isoyear/isodow"
CLOCK_FIELDS = "hour/minute/second/microseconds/epoch"
UNITS = "'day'/'month'/'year'/'hour'/'week'/'quarter'/'second'"
STEPS = "'1 day'/'1 mon'/'1 year'/'36 hours'/'0.5 sec'/'-1 mon 1 day'"

OPERATIONS = {
    "small": """
        (<small> <+/-> <small>) ; (<small> * <2/-3>) ; (<small> <%/÷> <2/3/-2>) ; (- <small>) ; abs(<small>)
        <length/char_length/octet_length/ascii>(<text>) % 50 ; length(<text>) ; length(<character>)
        octet_length(<character>) ; length(<bytea>) ; strpos(<text>, <text>) ; (<boolean>)::int
        (<integer> % <7/-2>) ; (<small> <&/|/#> <small>) ; (<small> ÷ nullif(<small>, 0)) ; mod(<small>, 3)
        gcd(<small>, <small>) ; <bit_length/octet_length>(<text>) ; position(<text> IN <text>)
        !(<small> <%/÷> <small>)""",
    "integer": """
        <small> ; (<integer> ÷ <2/-3/10>) ; (<integer>)::bigint ; (<integer> <&/|/#> <integer>)
        (~ <integer>)
        ascii(<text>) ; (<small>::bigint * 4000000000)
        !(<integer> <+/-/*/÷/%> <integer>) ; !(<integer> <+/-/*> <small>) ; !(- <integer>) ; !abs(<integer>)
        !(<integer>)::<int/smallint> ; !(<numeric>)::<int/bigint> ; !(<float>)::<int/bigint>
        !(<date> - <date>)
        !<gcd/lcm/mod>(<integer>, <integer>) ; !(<text>)::int ; !(<quarter>)::int""",
    "numeric": f"""
        (<numeric> <+/-/*> <numeric>) ; (<numeric> <+/-/*> <integer>) ; (<numeric> * (1 - <numeric>))
        (<numeric> <÷/%> <3/0.7/-2>) ; (- <numeric>) ; <abs/round/trunc/floor/ceil/sign>(<numeric>)
        <round/trunc>(<numeric>, <1/0/-1/4>) ; (<integer>)::numeric ; (<small> * 1.50)
        (<small>)::numeric(12,1)
        extract(<{FIELDS}/epoch> FROM <date>) ; extract(<{FIELDS}/{CLOCK_FIELDS}> FROM <timestamp>)
        extract(<{FIELDS}/{CLOCK_FIELDS}> FROM <timestamptz>) ; extract(<hour/epoch/day> FROM <interval>)
        <div/mod>(<numeric>, <3/0.7>) ; !(<numeric>)::numeric(<45,3/50,12>) ; (<integer>)::numeric(30,2)
        extract(<year/month/day/hour/minute> FROM <timestamp>) ; <round/sign/ceil>((<integer>)::numeric)
        !(<text>)::numeric ; !sqrt(<numeric>) ; (<float>)::numeric
        !(<numeric> <÷/%> <numeric>) ; !(<numeric>)::numeric(<6,1/20,0/4,3>)""",
    "float": f"""
        <quarter> ; (<float> <+/-> <float>) ; (<float> <+/-/*> <small>) ; (- <float>) ; (<float>)::float8
        <abs/round/trunc/floor/ceil/sign>(<float>) ; (<integer>)::<float8/real> ; (<numeric>)::float8
        (<float> ÷ 3) ; sqrt(abs(<float>)) ; date_part('<{FIELDS}/{CLOCK_FIELDS}>', <timestamp>)
        !(<float> <*/÷> <float>) ; !(<float>)::real ; !<sqrt/ln>(<float>) ; !power(<float>, <small>)""",
    "quarter": "(<quarter> + <small>) ; abs(<quarter>) ; (<quarter> * 2) ; (<small>)::float8",
    "text": """
        (<text> || <text>) ; <upper/lower/initcap/reverse/md5>(<text>) ; <upper/lower>(<text>)
        <btrim/ltrim/rtrim>(<text>) ; <btrim/ltrim/rtrim>(<text>, <'a'/'ab '/'ä'>) ; concat(<text>, <text>)
        <left/right>(<text>, <1/2/0/-1>) ; <left/right/substr>(<text>, (<small>)::int) ; (<text>)::text
        substring(<text> FROM <1/2/0/-1> FOR <1/2/0>) ; replace(<text>, <'a'/'A'/''/' '>, <text>)
        <lpad/rpad>(<text>, <3/1>, <'x'/''/'é'>) ; concat_ws(',', <text>, <small>) ; (<text>)::varchar(<1/2>)
        (<character>)::text ; (<character> || <text>) ; upper(<character>) ; concat(<character>, '.')
        (<integer>)::text ; (<numeric>)::text ; (<float>)::text ; (<date>)::text ; (<boolean>)::text
        (<timestamp>)::text ; (<timestamptz>)::text ; (<interval>)::text ; (<bytea>)::text
        (<text> || <small>)
        split_part(<text>, <'a'/' '>, <1/2>) ; translate(<text>, 'aä', 'x') ; encode(<bytea>, 'hex')
        overlay(<text> PLACING <text> FROM <1/2>) ; replace(<text>, <text>, <text>) ; btrim(<text>, <text>)
        to_char(<timestamp>, <'YYYY-MM-DD'/'HH24:MI:SS.US'/'Mon YY'>) ; to_char(<date>, 'YYYYMM')
        substr(<text>, <1/2/0/-1>) ; (<uuid>)::text ; concat(<numeric>, <boolean>, <float>, <date>)
        (<jsonb> →→ <'a'/0>)
        to_char(<timestamptz>, 'YYYY-MM-DD HH24') ; !substr(<text>, 1, (<small>)::int)""",
    "character": "(<text>)::char(5)",
    "boolean": f"""
        (<text> <LIKE/NOT LIKE/LIKE/ILIKE> <{PATTERNS}>) ; (<text> <LIKE/NOT LIKE> <{PATTERNS}>)
        (<character> <LIKE/NOT LIKE/ILIKE> <{PATTERNS}>) ; (<text> LIKE <'a!%b'/'!_'/'C:\\%'> ESCAPE '!')
        (<text> <~/~*/!~> <'^a'/'b$'/'^.$'/'[A-Z]'/'\\w'/'ä'>) ; starts_with(<text>, <text>)
        (<jsonb> ? 'a') ; (<jsonb> ⊃ <jsonb>) ; (<text> = ANY (ARRAY[<text>, <text>])) ; !(<text>)::boolean
        (<boolean> IS <TRUE/FALSE/NOT TRUE/NOT FALSE/UNKNOWN>) ; (<small>)::int::boolean
        ((<small>, <text>) <=/!=> (<small>, <text>)) ; ((<small>, <text>) > (<small>, <text>))
        !(<text> LIKE <text>)""",
    "bytea": "(<bytea> || <bytea>) ; substr(<bytea>, <1/2>, 1) ; convert_to(<text>, 'UTF8')",
    "date": """
        (<date> <+/-> <1/30/365>) ; (<date> + (<small>)::int) ; (<timestamp>)::date
        (<timestamptz>)::date ; !make_date(2024, (<small>)::int, 30)""",
    "timestamp": f"""
        (<date>)::timestamp ; (<timestamp> <+/-> interval <{STEPS}>) ; (<date> <+/-> interval <{STEPS}>)
        date_trunc(<{UNITS}>, <timestamp>) ; (<timestamptz>)::timestamp ; (<timestamp>)::timestamp(0)
        (<timestamptz> AT TIME ZONE <'UTC'/'America÷New_York'>) ; (<timestamp> + <interval>)""",
    "timestamptz": f"""
        (<timestamp>)::timestamptz ; (<date>)::timestamptz ; (<timestamptz> <+/-> interval <{STEPS}>)
        date_trunc(<{UNITS}>, <timestamptz>) ; date_trunc(<{UNITS}>, <date>)
        (<timestamp> AT TIME ZONE 'UTC')""",
    "interval": """
        (<interval> <+/-> <interval>) ; (- <interval>) ; (<interval> * 2) ; !(<timestamp> - <timestamp>)""",
    "time": "(<timestamp>)::time ; (<timestamptz>)::time ; (<time> + <interval>)",
    "uuid": "md5(<text>)::uuid ; !(<text>)::uuid",
    "jsonb": "(<jsonb> → <'a'/0>)",
}
OPERATIONS = {kind: templates(text) for kind, text in OPERATIONS.items()}

# Every kind but those of UNORDERED also has min and max. `<any>` is an operand of any kind.
AGGREGATES = {
    "small": "count(*) ; count(<any>) ; count(DISTINCT <any>)",
    "integer": "count(*) ; count(<any>) ; count(DISTINCT <any>) ; <bit_and/bit_or/bit_xor>(<integer>)",
    "numeric": """
        sum(<numeric>) ; sum(<integer>) ; sum(<small>) ; avg(<numeric>) ; avg(<integer>) ; avg(<small>)
        <sum/avg>(DISTINCT <integer>) ; <var_samp/var_pop/stddev_samp/stddev_pop>(<small>)""",
    "float": "<sum/avg>(<quarter>)",
    "quarter": "sum(<quarter>)",
    "boolean": "<bool_and/bool_or/every>(<boolean>)",
    "interval": "<sum/avg>(<interval>)",
}
AGGREGATES = {kind: templates(text) for kind, text in AGGREGATES.items()}
UNORDERED = ("boolean", "bytea", "uuid", "jsonb")
