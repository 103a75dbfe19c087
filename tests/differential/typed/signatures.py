"""The functions and operators of PostgreSQL's manual, with the overloads that PostgreSQL itself reports."""

from dataclasses import dataclass

from differential.typed.kinds import TYPES, words

MATHEMATICS = """
    abs cbrt ceil ceiling degrees div exp factorial floor gcd lcm ln log log10 min_scale mod pi pow power
    radians round scale sign sqrt trim_scale trunc width_bucket acos acosd asin asind atan atand atan2
    atan2d cos cosd cot cotd sin sind tan tand sinh cosh tanh asinh acosh atanh
"""
STRINGS = """
    ascii bit_count bit_length btrim char_length character_length chr concat concat_ws convert convert_from
    convert_to decode encode format get_bit get_byte initcap is_normalized left length lower lpad ltrim md5
    normalize octet_length overlay parse_ident position quote_ident quote_literal quote_nullable
    regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array
    regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim set_bit set_byte sha224
    sha256 sha384 sha512 split_part starts_with string_to_array string_to_table strpos substr substring
    to_hex translate unistr upper
"""
DATES = """
    age date_bin date_part date_trunc extract isfinite justify_days justify_hours justify_interval make_date
    make_interval make_time make_timestamp make_timestamptz overlaps timezone to_char to_date to_number
    to_timestamp
"""
ARRAYS = """
    array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position
    array_positions array_prepend array_remove array_replace array_to_string array_upper cardinality
    trim_array unnest generate_subscripts num_nulls num_nonnulls
"""
JSON = """
    array_elements array_elements_text array_length build_array build_object each each_text extract_path
    extract_path_text object object_keys strip_nulls typeof agg object_agg
"""
OTHER_JSON = "to_json to_jsonb array_to_json jsonb_set jsonb_set_lax jsonb_insert jsonb_pretty"
AGGREGATES = """
    array_agg avg bit_and bit_or bit_xor bool_and bool_or count every max min string_agg sum corr covar_pop
    covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy
    stddev stddev_pop stddev_samp variance var_pop var_samp
"""
FUNCTIONS = words(" ".join([MATHEMATICS, STRINGS, DATES, ARRAYS, OTHER_JSON, AGGREGATES])) + [
    f"{prefix}_{name}" for prefix in ("json", "jsonb") for name in words(JSON)
]
OPERATORS = words(
    "+ - * / % ^ |/ ||/ @ & | # ~ << >> || ~~ !~~ ~~* !~~* !~ ~* !~* ^@ @> <@ && -> ->> #> #>> ? ?| ?& #-"
)
COMPARISONS = words("= <> < <= > >=")

ELEMENTS = ["integer", "text", "numeric"]
ELEMENT_TYPES = {"anyelement", "anycompatible", "anynonarray"}
ARRAY_TYPES = {"anyarray", "anycompatiblearray"}
ANY = '"any"'


@dataclass(frozen=True)
class Signature:
    name: str
    arguments: tuple
    result: str
    form: str  # function, set, aggregate or operator
    variadic: str | None = None  # the type of the arguments that may follow

    def __str__(self):
        return (
            f"{self.name}({', '.join(self.arguments + ((f'{self.variadic}...',) if self.variadic else ()))})"
        )

    def call(self, arguments, suffix=""):
        if self.form != "operator":
            return f'"{self.name}"({", ".join(arguments)}{suffix})'
        return (
            f"({arguments[0]} {self.name} {arguments[1]})"
            if len(arguments) == 2
            else f"({self.name} {arguments[0]})"
        )


FUNCTION_QUERY = """
    SELECT proname, proargtypes::regtype[]::text[], prorettype::regtype::text,
           CASE WHEN prokind = 'a' THEN 'aggregate' WHEN proretset THEN 'set' ELSE 'function' END,
           nullif(provariadic, 0)::regtype::text
    FROM pg_proc WHERE proname = ANY(%s) AND provolatile <> 'v' ORDER BY proname, proargtypes::text"""
OPERATOR_QUERY = """
    SELECT oprname, array_remove(ARRAY[oprleft, oprright], 0)::regtype[]::text[], oprresult::regtype::text,
           'operator', NULL
    FROM pg_operator WHERE oprname = ANY(%s) ORDER BY oprname, oprleft, oprright"""


def instances(name, arguments, result, form, variadic):
    """The overload for each element type, if it is polymorphic."""
    fixed = arguments[:-1] if variadic else arguments
    is_polymorphic = bool((ELEMENT_TYPES | ARRAY_TYPES) & set(fixed))
    for element in ELEMENTS if is_polymorphic else [None]:
        concrete = dict.fromkeys(ELEMENT_TYPES, element) | dict.fromkeys(ARRAY_TYPES, f"{element}[]")
        types = tuple(concrete.get(argument, argument) for argument in fixed)
        if all(argument in TYPES or argument == ANY for argument in types):
            yield Signature(name, types, concrete.get(result, result), form, variadic)


def read_signatures(postgres):
    rows = postgres.execute(FUNCTION_QUERY, [FUNCTIONS]).fetchall()
    rows += postgres.execute(OPERATOR_QUERY, [OPERATORS + COMPARISONS]).fetchall()
    return [
        signature
        for row in rows
        for signature in instances(*row)
        if signature.result != "time with time zone"
    ]
