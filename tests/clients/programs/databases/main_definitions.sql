-- The views and functions of "main", which both servers get as they are written here.
-- A function of Headgate's always has its owner's rights, and may always run in parallel.
CREATE VIEW small_numbers AS SELECT n, spelled FROM numbers WHERE n < 10;

CREATE FUNCTION net(price numeric, tax numeric DEFAULT 0.2) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE SECURITY DEFINER AS 'SELECT price / (1 + tax)';

CREATE FUNCTION numbers_below(bound integer) RETURNS TABLE (n integer, spelled text)
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER AS 'SELECT n, spelled FROM numbers WHERE n < bound';
