-- The views of pg_catalog about activity. Headgate keeps none of PostgreSQL's counters, so each reads as it
-- does there after a reset, or with track_counts off: zero.

CREATE VIEW pg_stat_activity WITH (oid = 12222) AS SELECT
    a.datid::oid AS datid,
    d.datname::name AS datname,
    a.pid::int4 AS pid,
    a.leader_pid::int4 AS leader_pid,
    a.usesysid::oid AS usesysid,
    r.rolname::name AS usename,
    a.application_name::text AS application_name,
    a.client_addr::inet AS client_addr,
    a.client_hostname::text AS client_hostname,
    a.client_port::int4 AS client_port,
    a.backend_start::timestamptz AS backend_start,
    a.xact_start::timestamptz AS xact_start,
    a.query_start::timestamptz AS query_start,
    a.state_change::timestamptz AS state_change,
    a.wait_event_type::text AS wait_event_type,
    a.wait_event::text AS wait_event,
    a.state::text AS state,
    a.backend_xid::xid AS backend_xid,
    a.backend_xmin::xid AS backend_xmin,
    a.query_id::int8 AS query_id,
    a.query::text AS query,
    a.backend_type::text AS backend_type
FROM pg_stat_get_activity(NULL) a
LEFT JOIN pg_database d ON d.oid = a.datid
LEFT JOIN pg_roles r ON r.oid = a.usesysid;

CREATE VIEW pg_locks WITH (oid = 12073) AS SELECT
    'advisory'::text AS locktype,
    l.database::oid AS database,
    NULL::oid AS relation,
    NULL::int4 AS page,
    NULL::int2 AS tuple,
    NULL::text AS virtualxid,
    NULL::xid AS transactionid,
    l.classid::oid AS classid,
    l.objid::oid AS objid,
    l.objsubid::int2 AS objsubid,
    NULL::text AS virtualtransaction,
    l.pid::int4 AS pid,
    l.mode::text AS mode,
    l.granted::bool AS granted,
    false::bool AS fastpath,
    NULL::timestamptz AS waitstart
FROM pg_advisory_lock_status() l;

CREATE VIEW pg_stat_ssl WITH (oid = 12249) AS SELECT
    a.pid::int4 AS pid,
    a.ssl::bool AS ssl,
    a.sslversion::text AS version,
    a.sslcipher::text AS cipher,
    a.sslbits::int4 AS bits,
    a.ssl_client_dn::text AS client_dn,
    a.ssl_client_serial::numeric AS client_serial,
    a.ssl_issuer_dn::text AS issuer_dn
FROM pg_stat_get_activity(NULL) a
WHERE a.client_port IS NOT NULL;

CREATE VIEW pg_stat_gssapi WITH (oid = 12253) AS SELECT
    a.pid::int4 AS pid,
    a.gss_auth::bool AS gss_authenticated,
    a.gss_princ::text AS principal,
    a.gss_enc::bool AS encrypted
FROM pg_stat_get_activity(NULL) a
WHERE a.client_port IS NOT NULL;

CREATE VIEW pg_stat_database WITH (oid = 12266) AS SELECT
    d.oid::oid AS datid,
    d.datname::name AS datname,
    (SELECT count(*) FROM pg_stat_get_activity(NULL) a WHERE a.datid = d.oid)::int4 AS numbackends,
    0::int8 AS xact_commit, 0::int8 AS xact_rollback, 0::int8 AS blks_read, 0::int8 AS blks_hit,
    0::int8 AS tup_returned, 0::int8 AS tup_fetched, 0::int8 AS tup_inserted, 0::int8 AS tup_updated,
    0::int8 AS tup_deleted, 0::int8 AS conflicts, 0::int8 AS temp_files, 0::int8 AS temp_bytes,
    0::int8 AS deadlocks, NULL::int8 AS checksum_failures, NULL::timestamptz AS checksum_last_failure,
    0::float8 AS blk_read_time, 0::float8 AS blk_write_time, 0::float8 AS session_time,
    0::float8 AS active_time, 0::float8 AS idle_in_transaction_time, 0::int8 AS sessions,
    0::int8 AS sessions_abandoned, 0::int8 AS sessions_fatal, 0::int8 AS sessions_killed,
    NULL::timestamptz AS stats_reset
FROM pg_database d;

CREATE VIEW pg_stat_database_conflicts WITH (oid = 12271) AS SELECT
    d.oid::oid AS datid,
    d.datname::name AS datname,
    0::int8 AS confl_tablespace, 0::int8 AS confl_lock, 0::int8 AS confl_snapshot,
    0::int8 AS confl_bufferpin, 0::int8 AS confl_deadlock
FROM pg_database d;

CREATE VIEW pg_stat_bgwriter WITH (oid = 12289) AS SELECT
    0::int8 AS checkpoints_timed, 0::int8 AS checkpoints_req, 0::float8 AS checkpoint_write_time,
    0::float8 AS checkpoint_sync_time, 0::int8 AS buffers_checkpoint, 0::int8 AS buffers_clean,
    0::int8 AS maxwritten_clean, 0::int8 AS buffers_backend, 0::int8 AS buffers_backend_fsync,
    0::int8 AS buffers_alloc, NULL::timestamptz AS stats_reset;

CREATE VIEW pg_stat_archiver WITH (oid = 12285) AS SELECT
    0::int8 AS archived_count, NULL::text AS last_archived_wal, NULL::timestamptz AS last_archived_time,
    0::int8 AS failed_count, NULL::text AS last_failed_wal, NULL::timestamptz AS last_failed_time,
    NULL::timestamptz AS stats_reset;

CREATE VIEW pg_stat_all_tables WITH (oid = 12142) AS SELECT
    c.oid::oid AS relid,
    n.nspname::name AS schemaname,
    c.relname::name AS relname,
    0::int8 AS seq_scan, 0::int8 AS seq_tup_read,
    CASE WHEN c.relhasindex THEN 0 END::int8 AS idx_scan,
    CASE WHEN c.relhasindex THEN 0 END::int8 AS idx_tup_fetch,
    0::int8 AS n_tup_ins, 0::int8 AS n_tup_upd, 0::int8 AS n_tup_del, 0::int8 AS n_tup_hot_upd,
    0::int8 AS n_live_tup, 0::int8 AS n_dead_tup, 0::int8 AS n_mod_since_analyze,
    0::int8 AS n_ins_since_vacuum, NULL::timestamptz AS last_vacuum, NULL::timestamptz AS last_autovacuum,
    NULL::timestamptz AS last_analyze, NULL::timestamptz AS last_autoanalyze, 0::int8 AS vacuum_count,
    0::int8 AS autovacuum_count, 0::int8 AS analyze_count, 0::int8 AS autoanalyze_count
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'm', 'p');

CREATE VIEW pg_stat_sys_tables WITH (oid = 12152) AS SELECT *
FROM pg_stat_all_tables
WHERE schemaname IN ('pg_catalog', 'information_schema');

CREATE VIEW pg_stat_user_tables WITH (oid = 12161) AS SELECT *
FROM pg_stat_all_tables
WHERE schemaname NOT IN ('pg_catalog', 'information_schema');

CREATE VIEW pg_stat_xact_all_tables WITH (oid = 12147) AS SELECT
    relid::oid AS relid, schemaname::name AS schemaname, relname::name AS relname,
    seq_scan::int8 AS seq_scan, seq_tup_read::int8 AS seq_tup_read, idx_scan::int8 AS idx_scan,
    idx_tup_fetch::int8 AS idx_tup_fetch, n_tup_ins::int8 AS n_tup_ins, n_tup_upd::int8 AS n_tup_upd,
    n_tup_del::int8 AS n_tup_del, n_tup_hot_upd::int8 AS n_tup_hot_upd
FROM pg_stat_all_tables;

CREATE VIEW pg_stat_xact_sys_tables WITH (oid = 12157) AS SELECT *
FROM pg_stat_xact_all_tables
WHERE schemaname IN ('pg_catalog', 'information_schema');

CREATE VIEW pg_stat_xact_user_tables WITH (oid = 12166) AS SELECT *
FROM pg_stat_xact_all_tables
WHERE schemaname NOT IN ('pg_catalog', 'information_schema');

CREATE VIEW pg_statio_all_tables WITH (oid = 12170) AS SELECT
    c.oid::oid AS relid,
    n.nspname::name AS schemaname,
    c.relname::name AS relname,
    0::int8 AS heap_blks_read, 0::int8 AS heap_blks_hit,
    CASE WHEN c.relhasindex THEN 0 END::int8 AS idx_blks_read,
    CASE WHEN c.relhasindex THEN 0 END::int8 AS idx_blks_hit,
    NULL::int8 AS toast_blks_read, NULL::int8 AS toast_blks_hit, NULL::int8 AS tidx_blks_read,
    NULL::int8 AS tidx_blks_hit
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'm');

CREATE VIEW pg_statio_sys_tables WITH (oid = 12175) AS SELECT *
FROM pg_statio_all_tables
WHERE schemaname IN ('pg_catalog', 'information_schema');

CREATE VIEW pg_statio_user_tables WITH (oid = 12179) AS SELECT *
FROM pg_statio_all_tables
WHERE schemaname NOT IN ('pg_catalog', 'information_schema');

CREATE VIEW pg_stat_all_indexes WITH (oid = 12183) AS SELECT
    c.oid::oid AS relid,
    i.oid::oid AS indexrelid,
    n.nspname::name AS schemaname,
    c.relname::name AS relname,
    i.relname::name AS indexrelname,
    0::int8 AS idx_scan, 0::int8 AS idx_tup_read, 0::int8 AS idx_tup_fetch
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_index x ON x.indrelid = c.oid
JOIN pg_class i ON i.oid = x.indexrelid;

CREATE VIEW pg_stat_sys_indexes WITH (oid = 12188) AS SELECT *
FROM pg_stat_all_indexes
WHERE schemaname IN ('pg_catalog', 'information_schema');

CREATE VIEW pg_stat_user_indexes WITH (oid = 12192) AS SELECT *
FROM pg_stat_all_indexes
WHERE schemaname NOT IN ('pg_catalog', 'information_schema');

CREATE VIEW pg_statio_all_indexes WITH (oid = 12196) AS SELECT
    relid::oid AS relid, indexrelid::oid AS indexrelid, schemaname::name AS schemaname,
    relname::name AS relname, indexrelname::name AS indexrelname,
    0::int8 AS idx_blks_read, 0::int8 AS idx_blks_hit
FROM pg_stat_all_indexes;

CREATE VIEW pg_statio_sys_indexes WITH (oid = 12201) AS SELECT *
FROM pg_statio_all_indexes
WHERE schemaname IN ('pg_catalog', 'information_schema');

CREATE VIEW pg_statio_user_indexes WITH (oid = 12205) AS SELECT *
FROM pg_statio_all_indexes
WHERE schemaname NOT IN ('pg_catalog', 'information_schema');
