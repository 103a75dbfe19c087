"""The first inputs of the target `texts`: by parser, pairs of texts."""

import base64
import json


def base64_url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def token(algorithm, signature_bytes):
    parts = [json.dumps({"alg": algorithm, "kid": "k"}).encode(), b'{"sub": "a"}', b"s" * signature_bytes]
    return ".".join(map(base64_url, parts))


REQUEST = {
    "statement": "SELECT :a, ':b', :c::int -- :d",
    "warehouse_id": "w",
    "catalog": "main",
    "schema": "public",
    "parameters": [{"name": "a", "type": "DECIMAL(7, 2)", "value": "1.5"}, {"name": "c", "value": None}],
    "query_tags": [{"key": "team", "value": "sales"}],
    "format": "JSON_ARRAY",
    "disposition": "INLINE",
    "row_limit": 5,
    "byte_limit": 500,
    "wait_timeout": "10s",
    "on_wait_timeout": "CANCEL",
}
REGULAR_EXPRESSIONS = [
    r"(a|bc)+?\1[^x-z[:digit:]]{1,3}$",
    r"(?i)\m\w*\M(?=\s)(?<!q)\y\u00e9\x41\cA\0",
    r"***=a.b",
    r"(?xn) ^a # note",
    r"(?b)\(a*\)\{2\}[[.hyphen.][=a=]]",
]
TIME_FORMATS = {
    "2024-02-29 13:02:03.456 +01:30": "YYYY-MM-DD HH24:MI:SS.MS TZH:TZM",
    "Thursday 29th February 24 1 PM BC": "FMDay DDth FMMonth YY HH12 AM BC",
    "2024 09 4 at 123456": 'FXIYYY IW ID "at" FF6',
    "2,024 060 II 21 46923": "Y,YYY DDD RM CC SSSS",
    "2460370": "J",
}
NUMBER_FORMATS = {
    "-1,234.50": "S9G999D00",
    "<12.5>": "FM990.99PR",
    "$ 12-": "L99V9MI",
    "1234": "RN",
    "0.00012": "9.99EEEE",
    "12 th": '99th "x" SG',
}
PAIRS = {
    "cron": [
        ("*/5 2 1-15,20 jan-mar mon", "Europe/Paris"),
        ("0 30 2 ? * 6#3 2024-2030/2", "UTC+3"),
        ("0 0 0 LW * ?", "<+03>-3"),
        ("0 0 0 L-2 * ?", ""),
    ],
    "xml": [
        ('<?xml version="1.0"?><a x="1"><b/><K>&lt;&#233;&#x41;&amp;</K><!-- c --></a>', "K"),
        ("<a><b><T>2024-02-29T01:02:03.456Z</T></b><c><T>Thu, 29 Feb 2024 01:02:03 GMT</T></c></a>", "T"),
    ],
    "url": [
        ("s3a://bucket/a b/%2e/*.parquet", ""),
        ("abfss://container@account.dfs.core.windows.net/a/b", ""),
        ("https://account.blob.core.windows.net/container/a%20b?sig=1", ""),
        ("az://container/a", ""),
        ("HTTP://[::1]:8080/%7ea/b%2Fc#d", ""),
    ],
    "path": [("*=[0-9]?*/{a,b{c,d}}*.csv", "year=2024/bc1.csv"), ("**/[!a]\\*", "d=2024-02-29/n=%41/b*")],
    "schema": [
        ('id INT NOT NULL, "a b" varchar(40), `c` ARRAY<STRUCT<d: MAP<STRING, DECIMAL(7,2)>>>', ""),
        ("""a text 3, b timestamp(3) with time zone '$.x."y z"[0]', c int[], d nvarchar(max)""", ""),
    ],
    "property": [
        ("interval 1 week 2 days", "delta.logRetentionDuration"),
        ("10", "delta.checkpointInterval"),
        ("128mb", "delta.targetFileSize"),
    ],
    "connection": [
        ("host=a,[::1];port=1,2;user=u;password={p}};};sslmode=require;max_connections=5", "postgresql"),
        ("host=/run/a;port=3306;user=u;password=p", "mysql"),
        ("connection_string={Driver=SQLite3;Database=/a;PWD=p}", "odbc"),
        *(("host=a;port=1;user=u;password=p", name) for name in ("sqlserver", "oracle", "snowflake")),
    ],
    "setting": [
        ("German, YMD", "DateStyle"),
        ("interval '-05:30' hour to minute", "TimeZone"),
        ("europe/paris", "TimeZone"),
        ('"$user", "a""b", C', "search_path"),
        ("1.5min", "statement_timeout"),
        ("0x10 MB", "spill_threshold"),
        ("latin-1", "client_encoding"),
        ("team:a\\:b,job", "query_tags"),
        ("né", "application_name"),
        ("1.25", "price_per_terabyte"),
    ],
    "token": [
        (token("RS256", 256), json.dumps({"kid": "k", "kty": "RSA", "n": "w" * 342, "e": "AQAB"})),
        (
            token("ES256", 64),
            json.dumps({"kid": "k", "kty": "EC", "crv": "P-256", "x": "w" * 43, "y": "w" * 43}),
        ),
    ],
    "request": [(json.dumps(REQUEST), "")],
    "regexp_replace": [(r"abcbc é \1\&", pattern) for pattern in REGULAR_EXPRESSIONS],
    "regexp_match": [("aa bcbcq éA", pattern) for pattern in REGULAR_EXPRESSIONS],
    "similar": [("abcé", '%#"(b|[c-e]){1,2}#"_')],
    "like": [("née 100%", r"_É%1%\%")],
    "to_timestamp": TIME_FORMATS.items(),
    "to_number": NUMBER_FORMATS.items(),
    "time_to_char": [("2024-02-29 13:02:03.456+01", form) for form in TIME_FORMATS.values()],
    "interval_to_char": [("1 year -2 mons 3 days 04:05:06", "YYYY MM DDD HH24 MI SS.US RM")],
    "number_to_char": [("-1234.5", form) for form in NUMBER_FORMATS.values()],
    "format": [("a'b", "%I %2$-5s %1$*2$L %%")],
    "json_path": [('{"a": [1, {"b c": "x"}]}', path) for path in ('strict $.a[1]."b c"', "lax $.a")],
    "decode": [("YWJj\nZA==", "base64"), ("61 6A", "hex"), ("a\\001\\\\", "escape")],
    "convert_from": [(r"\x61835ca4a2", name) for name in ("SJIS", "EUC_KR", "GBK", "LATIN2", "UTF8")],
    "unistr": [(r"\00e9\+01F600\ud83d\ude00\\", 'a."b""c" . d')],
    "regtype": [("pg_catalog.numeric(7, 2)[]", 'round(numeric, "int4")')],
}


def texts(_):
    return ["\0".join([name, *pair]).encode() for name, pairs in PAIRS.items() for pair in pairs]
