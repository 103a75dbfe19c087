-- The tables of the local catalog "main", which Headgate gets as Parquet files. So they have no keys.
CREATE SCHEMA IF NOT EXISTS "${prefix}public";
COMMENT ON SCHEMA "${prefix}public" IS NULL;
SET search_path = "${prefix}public";

CREATE TABLE every_type (
    id integer, yes boolean, small smallint, medium integer, large bigint, single real, twice double precision,
    price numeric(12, 3), words text, bytes bytea, day date, clock time, moment timestamp, instant timestamptz,
    token uuid
);
INSERT INTO every_type VALUES
    (1, true, 12, 123456, 12345678901, 1.5, 0.1, 1234.500, 'naïve 日本 🙂', '\x00ff10', '2024-02-29', '13:14:15.5',
     '2024-02-29 13:14:15.123456', '2024-07-01 12:00+02', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'),
    (2, false, -32768, -2147483648, -9223372036854775808, -3.4e38, 1e-300, -0.001, E'tab\there\nand "there" \\', '',
     '1900-01-01', '00:00', '1969-12-31 23:59:59', '1999-12-31 23:59:59.999999+00',
     '00000000-0000-0000-0000-000000000000');
INSERT INTO every_type (id) VALUES (3);

CREATE TABLE numbers AS SELECT n, 'number ' || n AS spelled FROM generate_series(1, 5000) AS n;

CREATE TABLE "Page Views" AS
SELECT n % 3 + 1 AS "Customer", timestamptz '2024-03-01 00:00+00' + n * interval '7 minutes' AS "Seen At",
       n * 0.25::double precision AS "Seconds"
FROM generate_series(1, 40) AS n;
COMMENT ON TABLE "Page Views" IS 'One row for each click';

CREATE TABLE orders (
    "Row ID" integer, "Region" text, "Category" text, "Customer" text, "SKU" text,
    "Order Date" date, "Shipped At" timestamp, "Quantity" integer, "Sales" numeric(10, 2),
    "Discount" double precision, "Returned" boolean
);
$fill_orders
