/* dialects.h: what each service is sent, and how its columns are read. */
#pragma once

#include "connectors/odbc/mapping.h"
#include "connectors/services/service.h"

extern const Dialect sqlserver_dialect;
extern const Dialect oracle_dialect;
extern const Dialect teradata_dialect;
extern const Dialect redshift_dialect;
extern const Dialect snowflake_dialect;
extern const Dialect bigquery_dialect;
extern const Dialect databricks_dialect;

extern const ServiceType sqlserver_types[];
extern const ServiceType oracle_types[];
extern const ServiceType teradata_types[];
extern const ServiceType redshift_types[];
extern const ServiceType snowflake_types[];
extern const ServiceType bigquery_types[];
extern const ServiceType databricks_types[];

/* Improves on `usual`, which is how any ODBC source's column is mapped. A verbatim query's columns are read
 * as they come, with no expression around them. */
MappedColumn service_map_column(const Service *service, const OdbcColumn *column, MappedColumn usual,
                                bool is_verbatim);
