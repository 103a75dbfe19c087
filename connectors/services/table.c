/* The services: their options, and how those become a connection string. */
#include "connectors/services/dialects.h"
#include "connectors/services/service.h"

/* What ends each list of a connection's options. */
#define DRIVER_RULES(name)                                                 \
    {.key = "driver", .fallback = (name), .is_required = (name) == NULL},  \
        {.key = "driver_options", .is_secret = true}, POOL_OPTION_RULES, { \
        0                                                                  \
    }
#define SERVER_RULES(default_port)                                  \
    {.key = "host", .is_required = true}, {                         \
        .key = "port", .fallback = (default_port), .maximum = 65535 \
    }
#define LOGIN_RULES                          \
    {.key = "user", .is_required = true}, {  \
        .key = "password", .is_secret = true \
    }
#define LOGIN_ATTRIBUTES                   \
    {.key = "UID", .form = "<user>"}, {    \
        .key = "PWD", .form = "<password>" \
    }

static const OptionRule database_option[] = {{.key = "database", .is_required = true}, {0}};

static const OptionRule sqlserver_options[] = {
    SERVER_RULES("1433"),
    LOGIN_RULES,
    {.key = "trustServerCertificate", .fallback = "false", .choices = "true, false"},
    {.key = "sslrootcert"},
    {.key = "applicationIntent", .choices = "ReadOnly, ReadWrite"},
    DRIVER_RULES("FreeTDS"),
};

/* For Microsoft's driver. */
static const AttributeForm sqlserver_attributes[] = {
    {.key = "Server", .form = "tcp:<host>,<port>"},
    {.key = "Database", .form = "<database>"},
    LOGIN_ATTRIBUTES,
    {.key = "Encrypt", .form = "yes"},
    {.key = "TrustServerCertificate", .form = "yes", .condition = {"trustServerCertificate", "true"}},
    {.key = "TrustServerCertificate", .form = "no"},
    {.key = "ApplicationIntent", .form = "<applicationIntent>"},
    {.key = "APP", .form = "headgate"},
    {0},
};

static const OptionRule oracle_options[] = {
    SERVER_RULES("1521"),
    LOGIN_RULES,
    {.key = "encryption_protocol",
     .fallback = "TRANSPORT_LAYER_SECURITY",
     .choices = "TRANSPORT_LAYER_SECURITY, NATIVE_NETWORK_ENCRYPTION"},
    DRIVER_RULES("Oracle 23 ODBC driver"),
};

static const OptionRule oracle_catalog_options[] = {{.key = "service_name", .is_required = true}, {0}};

static const AttributeForm oracle_attributes[] = {
    {.key = "DBQ",
     .form = "tcp://<host>:<port>/<service_name>",
     .condition = {"encryption_protocol", "NATIVE_NETWORK_ENCRYPTION"}},
    {.key = "DBQ", .form = "tcps://<host>:<port>/<service_name>?ssl_server_dn_match=on"},
    LOGIN_ATTRIBUTES,
    {.key = "DBA", .form = "R"}, /* read-only */
    {0},
};

static const OptionRule teradata_options[] = {
    SERVER_RULES("1025"),
    LOGIN_RULES,
    {.key = "https_port", .fallback = "443", .maximum = 65535},
    {.key = "ssl_mode",
     .fallback = "verify-full",
     .choices = "disable, prefer, require, verify-ca, verify-full"},
    {.key = "sslrootcert"},
    DRIVER_RULES("Teradata Database ODBC Driver 20.00"),
};

static const OptionRule teradata_catalog_options[] = {{.key = "database"}, {0}};

static const AttributeForm teradata_attributes[] = {
    {.key = "DBCName", .form = "<host>"},
    {.key = "TdmstPortNumber", .form = "<port>"},
    {.key = "HTTPS_PORT", .form = "<https_port>"},
    {.key = "Database", .form = "<database>"},
    LOGIN_ATTRIBUTES,
    {.key = "SSLMode", .form = "<ssl_mode>"},
    {.key = "SSLCA", .form = "<sslrootcert>"},
    {.key = "CharacterSet", .form = "UTF8"},
    {0},
};

static const OptionRule redshift_options[] = {
    SERVER_RULES("5439"),
    LOGIN_RULES,
    {.key = "sslmode",
     .fallback = "verify-full",
     .choices = "disable, prefer, require, verify-ca, verify-full"},
    DRIVER_RULES("Amazon Redshift ODBC Driver (x64)"),
};

static const AttributeForm redshift_attributes[] = {
    {.key = "Server", .form = "<host>"},       {.key = "Port", .form = "<port>"},
    {.key = "Database", .form = "<database>"}, LOGIN_ATTRIBUTES,
    {.key = "SSLMode", .form = "<sslmode>"},   {.key = "BoolsAsChar", .form = "0"},
    {.key = "ReadOnly", .form = "1"},          {0},
};

static const OptionRule snowflake_options[] = {
    SERVER_RULES("443"),
    LOGIN_RULES,
    {.key = "sfWarehouse"},
    {.key = "sfRole"},
    DRIVER_RULES("SnowflakeDSIIDriver"),
};

static const AttributeForm snowflake_attributes[] = {
    {.key = "Server", .form = "<host>"},
    {.key = "Port", .form = "<port>"},
    {.key = "Database", .form = "<database>"},
    LOGIN_ATTRIBUTES,
    {.key = "Warehouse", .form = "<sfWarehouse>"},
    {.key = "Role", .form = "<sfRole>"},
    {.key = "SSL", .form = "on"},
    {0},
};

static const OptionRule bigquery_options[] = {
    {.key = "GoogleServiceAccountKeyJson", .is_required = true, .is_secret = true},
    {.key = "projectId"},
    DRIVER_RULES("Simba ODBC Driver for Google BigQuery 64-bit"),
};

static const OptionRule bigquery_catalog_options[] = {{.key = "dataProjectId"}, {0}};

static const AttributeForm bigquery_attributes[] = {
    {.key = "Catalog", .form = "<dataProjectId>"},
    {.key = "Catalog", .form = "<projectId>"},
    {.key = "Catalog", .form = "<key.project_id>"},
    {.key = "OAuthMechanism", .form = "0"}, /* a service account */
    {.key = "Email", .form = "<key.client_email>"},
    {.key = "KeyFile", .form = "<GoogleServiceAccountKeyJson>"},
    {.key = "SQLDialect", .form = "1"},                       /* GoogleSQL */
    {.key = "DefaultStringColumnLength", .form = "16777216"}, /* longer strings are cut */
    {0},
};

static const OptionRule databricks_options[] = {
    SERVER_RULES("443"),
    {.key = "httpPath", .is_required = true},
    {.key = "personalAccessToken", .is_required = true, .is_secret = true},
    DRIVER_RULES("/opt/simba/spark/lib/64/libsparkodbc_sb64.so"),
};

static const OptionRule databricks_catalog_options[] = {{.key = "catalog"}, {0}};

static const AttributeForm databricks_attributes[] = {
    {.key = "Host", .form = "<host>"},
    {.key = "Port", .form = "<port>"},
    {.key = "HTTPPath", .form = "<httpPath>"},
    {.key = "Catalog", .form = "<catalog>"},
    {.key = "ThriftTransport", .form = "2"}, /* HTTP */
    {.key = "SSL", .form = "1"},
    {.key = "AuthMech", .form = "3"}, /* a name and a password */
    {.key = "UID", .form = "token"},
    {.key = "PWD", .form = "<personalAccessToken>"},
    {.key = "UseNativeQuery", .form = "1"},
    {.key = "DefaultStringColumnLength", .form = "16777216"},
    {0},
};

/* Salesforce has no ODBC driver of its own, so the attributes are simply named as the options are. */
static const OptionRule salesforce_options[] = {
    {.key = "instance_url"},
    {.key = "client_id"},
    {.key = "client_secret", .is_secret = true},
    {.key = "refresh_token", .is_secret = true},
    DRIVER_RULES(NULL),
};

static const OptionRule salesforce_catalog_options[] = {{.key = "dataspace"}, {0}};

static const AttributeForm salesforce_attributes[] = {
    {.key = "InstanceUrl", .form = "<instance_url>"},   {.key = "ClientId", .form = "<client_id>"},
    {.key = "ClientSecret", .form = "<client_secret>"}, {.key = "RefreshToken", .form = "<refresh_token>"},
    {.key = "Dataspace", .form = "<dataspace>"},        {0},
};

const Service services[] = {
    {.type = "sqlserver",
     .connection_options = sqlserver_options,
     .catalog_options = database_option,
     .attributes = sqlserver_attributes,
     .may_use_freetds = true,
     .dialect = &sqlserver_dialect,
     .types = sqlserver_types},
    {.type = "sqldw",
     .connection_options = sqlserver_options,
     .catalog_options = database_option,
     .attributes = sqlserver_attributes,
     .may_use_freetds = true,
     .dialect = &sqlserver_dialect,
     .types = sqlserver_types},
    {.type = "oracle",
     .connection_options = oracle_options,
     .catalog_options = oracle_catalog_options,
     .attributes = oracle_attributes,
     .variable = {"NLS_LANG", "AMERICAN_AMERICA.AL32UTF8"},
     .session_sql = "ALTER SESSION SET NLS_SORT = BINARY NLS_COMP = BINARY NLS_NUMERIC_CHARACTERS = '.,'",
     .dialect = &oracle_dialect,
     .types = oracle_types,
     .one_row = "dual"},
    {.type = "teradata",
     .connection_options = teradata_options,
     .catalog_options = teradata_catalog_options,
     .attributes = teradata_attributes,
     .refuses_closing_brace = true,
     .dialect = &teradata_dialect,
     .types = teradata_types,
     .one_row = "(SELECT 1 AS one) one"},
    {.type = "redshift",
     .connection_options = redshift_options,
     .catalog_options = database_option,
     .attributes = redshift_attributes,
     .dialect = &redshift_dialect,
     .types = redshift_types},
    {.type = "snowflake",
     .connection_options = snowflake_options,
     .catalog_options = database_option,
     .attributes = snowflake_attributes,
     .dialect = &snowflake_dialect,
     .types = snowflake_types},
    {.type = "bigquery",
     .connection_options = bigquery_options,
     .catalog_options = bigquery_catalog_options,
     .attributes = bigquery_attributes,
     .dialect = &bigquery_dialect,
     .types = bigquery_types},
    {.type = "databricks",
     .connection_options = databricks_options,
     .catalog_options = databricks_catalog_options,
     .attributes = databricks_attributes,
     .dialect = &databricks_dialect,
     .types = databricks_types},
    {.type = "salesforce_data_cloud",
     .connection_options = salesforce_options,
     .catalog_options = salesforce_catalog_options,
     .attributes = salesforce_attributes,
     .dialect = &unknown_dialect},
    {0},
};
