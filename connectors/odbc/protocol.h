/* protocol.h: what the server and an ODBC child say to each other over a socket. Every request gets one
 * reply, which is either an Error or the body given below. Both ends are the same binary, so structs
 * travel as they are; but a driver may have damaged the child, so the server checks what it receives. */
#pragma once

#include "connectors/sql/driver.h"

enum {
    CHILD_SOCKET = 3,
    /* From the server's hanging up. To cancel its query, a driver may have to connect and log in anew. */
    CHILD_EXIT_LIMIT_SECONDS = 10,
    ODBC_NAME_BYTES = 1024,
    CATALOG_RESULT_WIDTH = 13,
};

/* What we call the one schema of a source that has none. */
#define ONLY_SCHEMA "main"

typedef enum CatalogCall {
    CALL_TABLES,
    CALL_COLUMNS,
    CALL_PRIMARY_KEYS,
    CALL_FOREIGN_KEYS,
    CALL_STATISTICS,
} CatalogCall;

typedef enum MessageKind {
    /* Request: its body -> that of its reply. Strings are terminated. */
    REQUEST_CONNECT,  /* the connection string, a service or "", FreeTDS's settings -> OdbcSystem */
    REQUEST_SCHEMAS,  /* nothing -> strings */
    REQUEST_TABLES,   /* a schema -> strings */
    REQUEST_CATALOG,  /* a CatalogCall in one byte, a schema, and a table or "" -> a string for each cell */
    REQUEST_DESCRIBE, /* a query -> an OdbcColumn for each column of its result */
    REQUEST_PREPARE,  /* the same, without running it */
    REQUEST_START,    /* a Fetch, its FetchColumns, their names, and the query -> nothing */
    REQUEST_READ,     /* nothing -> a serialized batch */
    REQUEST_ABANDON,
    REQUEST_END_TRANSACTION,

    REPLY_DONE,
    REPLY_LAST_ROWS,
    REPLY_ERROR,
} MessageKind;

typedef struct Message {
    MessageKind kind;
    char *body; /* aligned to 16, with a terminator after it */
    size_t length;
} Message;

/* The databases whose drivers are known to need help. */
typedef enum Product {
    PRODUCT_OTHER,
    PRODUCT_SQLITE,
    PRODUCT_POSTGRES,
    PRODUCT_MYSQL,
    PRODUCT_COUNT,
} Product;

/* Which of ODBC's levels of naming serves as our schemas. */
typedef enum Naming {
    NAMING_NONE,
    NAMING_SCHEMAS,
    NAMING_CATALOGS,
} Naming;

typedef struct OdbcSystem {
    Product product;
    Naming naming;
    char identifier_quote;
} OdbcSystem;

typedef struct OdbcColumn {
    char name[ODBC_NAME_BYTES];
    char type_name[ODBC_NAME_BYTES]; /* in lower case */
    int sql_type;
    size_t size;
    int scale;
    bool is_unsigned;
} OdbcColumn;

/* The `encoding` of a column. */
typedef enum OdbcEncoding {
    ENCODING_TEXT,   /* whatever its type at the source, in the text form of ours */
    ENCODING_NATIVE, /* in the C type that ODBC has for it; its type at the source is checked */
    ENCODING_SQLITE_LITERAL,
    ENCODING_SQLITE_ANY_LITERAL, /* text that may also be stored as a number */
} OdbcEncoding;

/* Both are false once the other end is gone. */
MUST_USE bool message_send(int socket, MessageKind kind, const void *body, size_t length);
MUST_USE bool message_receive(int socket, Arena *arena, Message *message);

void fetch_serialize(const Fetch *fetch, Buffer *output);
/* The result points into the message. */
const Fetch *fetch_deserialize(Message message);
