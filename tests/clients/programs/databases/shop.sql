-- The database behind the foreign catalog "shop". $prefix is "shop." where another catalog's session sees it.
CREATE SCHEMA IF NOT EXISTS "${prefix}public";
CREATE SCHEMA "${prefix}Sales";
COMMENT ON SCHEMA "${prefix}public" IS 'Everything but sales';
COMMENT ON SCHEMA "${prefix}Sales" IS 'What was sold';
SET search_path = "${prefix}public";

CREATE TABLE customers (
    id integer PRIMARY KEY,
    name varchar(40) NOT NULL,
    email text UNIQUE,
    country character(2) DEFAULT 'NL',
    credit numeric(8, 2) NOT NULL DEFAULT 0 CHECK (credit >= 0),
    joined date DEFAULT CURRENT_DATE
);
COMMENT ON TABLE customers IS 'Who buys';
COMMENT ON COLUMN customers.credit IS 'In euros (€), before tax';
CREATE INDEX customers_by_country ON customers (country, joined DESC);
CREATE UNIQUE INDEX customers_by_name ON customers (lower(name)) WHERE credit > 0;
INSERT INTO customers VALUES
    (1, 'Alder Works', 'alder@example.com', 'NL', 1200.50, '2020-02-29'),
    (2, 'Elm Café', NULL, 'FR', 0, '2021-07-04'),
    (3, 'Fir''s "Outlet"', 'fir@example.com', NULL, 99.95, NULL);

CREATE VIEW in_credit AS SELECT id, name, credit FROM customers WHERE credit > 0;
COMMENT ON VIEW in_credit IS 'Customers with money to spend';

CREATE TABLE "${prefix}Sales"."Invoices" (
    "Year" smallint,
    "Number" integer,
    "Customer" integer NOT NULL REFERENCES customers ON DELETE CASCADE,
    "Sent At" timestamptz(3),
    PRIMARY KEY ("Year", "Number")
);
CREATE TABLE "${prefix}Sales"."Invoice Lines" (
    "Line" bigint PRIMARY KEY,
    "Invoice Number" integer,
    "Invoice Year" smallint,
    "Amount" numeric(10, 2),
    CONSTRAINT "Of Invoice" FOREIGN KEY ("Invoice Year", "Invoice Number")
        REFERENCES "${prefix}Sales"."Invoices" ON UPDATE SET NULL DEFERRABLE
);
INSERT INTO "${prefix}Sales"."Invoices" VALUES
    (2023, 1, 1, '2023-03-01 09:00+01'), (2023, 2, 3, NULL), (2024, 1, 1, '2024-01-15 17:30:00.25+00');
INSERT INTO "${prefix}Sales"."Invoice Lines" VALUES
    (1, 1, 2023, 10.00), (2, 1, 2023, 32.50), (3, 2, 2023, 7.25), (4, 1, 2024, NULL);

CREATE TABLE every_type (
    id integer PRIMARY KEY, yes boolean, small smallint, medium integer, large bigint, single real,
    twice double precision, exact numeric, price numeric(12, 3), words text, short varchar(10),
    padded character(5), bytes bytea, day date, clock time, moment timestamp, instant timestamptz,
    span interval, token uuid, document json, parsed jsonb, label name, object oid,
    flags boolean[], mediums integer[], larges bigint[], twices double precision[], exacts numeric[],
    texts text[], days date[], tokens uuid[], zoned timetz, address inet
);
INSERT INTO every_type VALUES
    (1, true, 12, 123456, 12345678901, 1.5, 0.1, 3.14159, 1234.500, 'naïve 日本 🙂', 'abc',
     'ab', '\x00ff10', '2024-02-29', '13:14:15.5', '2024-02-29 13:14:15.123456', '2024-07-01 12:00+02',
     '3 days 04:05:06.7', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"b": 1,  "a": [null]}', '{"b": 1, "a": 2.50}',
     'a name', 7, '{t,f}', '{1,2,3}', '{9000000000}', '{0.5,-2}', '{1.10,NULL}',
     '{"a b","c,d",NULL,""}', '{2020-01-01}', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}',
     '13:14:15+02', '192.168.0.1/24'),
    (2, false, -32768, -2147483648, -9223372036854775808, -3.4e38, 1e-300, -123456789012345678901234.5678,
     -0.001, E'tab\there\nand "there" \\', '', '', '', '1900-01-01', '00:00', '1969-12-31 23:59:59',
     '1999-12-31 23:59:59.999999+00', '-1 day', '00000000-0000-0000-0000-000000000000', '[]', '"text"',
     '', 0, '{}', '{NULL}', '{}', '{}', '{}', '{}', '{}', '{}', '00:00-11:30', '::1');
INSERT INTO every_type (id) VALUES (3);

CREATE TABLE numbers AS SELECT n, 'number ' || n AS spelled FROM generate_series(1, 5000) AS n;

CREATE TABLE orders (
    "Row ID" integer NOT NULL, "Region" varchar(12), "Category" text, "Customer" text, "SKU" text,
    "Order Date" date, "Shipped At" timestamp, "Quantity" integer, "Sales" numeric(10, 2),
    "Discount" double precision, "Returned" boolean
);
$fill_orders
