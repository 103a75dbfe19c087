/* service.h: the warehouses and databases that have a connection type of their own, and are reached through
 * their makers' ODBC drivers. Each is one row of `services`. None can be run in the tests, so a row holds
 * only what its manuals make certain. */
#pragma once

#include "connectors/sql/driver.h"

/* What service_add_driver_options appends for the ODBC driver, beside "connection_string". */
#define OPTION_SERVICE "service"
#define OPTION_FREETDS_SETTINGS "freetds_settings"

/* One attribute of a connection string. Lists of these end with one whose key is NULL, and of several with
 * one key, the first that applies is written. */
typedef struct AttributeForm {
    const char *key;
    const char *form; /* "<host>" stands for that option, without which the attribute does not apply */
    Option condition; /* if it has a key, it applies only when that option has this value */
} AttributeForm;

/* A type that the driver would describe wrongly, or hand over with a loss. It is read as text. Lists of these
 * end with one whose name is NULL. */
typedef struct ServiceType {
    const char *name; /* in lower case, without any part in parentheses */
    TypeId type;
    ColumnForm form;
} ServiceType;

typedef struct Service {
    const char *type; /* as in CREATE CONNECTION */
    const OptionRule *connection_options;
    const OptionRule *catalog_options;
    const AttributeForm *attributes;
    bool may_use_freetds;
    bool refuses_closing_brace; /* its driver has no way to quote one */
    Option variable;            /* for the driver's environment, if it has a key */
    const char *session_sql;    /* run once on each connection, or NULL */

    const Dialect *dialect;
    const ServiceType *types; /* may be NULL */
    const char *one_row;      /* the table for a SELECT of constants, if it must have one */
} Service;

/* It ends with a row whose type is NULL. */
extern const Service services[];

/* NULL if there is none, also for a NULL `type`. */
const Service *service_find(const char *type);
/* For options that their rules have passed. No error shows a value. */
MUST_USE bool service_check_options(const Service *service, OptionList options, Error *error);
/* `options` are those of a connection and a catalog, with their fallbacks. */
void service_add_driver_options(const Service *service, OptionList *options, Arena *arena);
/* NULL unless the driver's name for a type, in lower case, is in the service's list. */
const ServiceType *service_find_type(const Service *service, const char *name);
/* For the process that is about to load the driver. `freetds_settings` may be empty. */
MUST_USE bool service_prepare_process(const Service *service, const char *freetds_settings, Error *error);
