#include "tests/fuzz/lake_texts.h"

#include "connectors/lake/delta/properties.h"
#include "connectors/lake/partition.h"
#include "connectors/lake/shape_text.h"
#include "connectors/lake/store/glob.h"
#include "connectors/lake/store/moment.h"
#include "connectors/lake/store/url.h"
#include "connectors/lake/store/xml.h"
#include "connectors/lake/wildcards.h"
#include "tests/fuzz/require.h"

enum {
    DEEPEST_XML = 8
};

static void walk_xml(XmlElement parent, const char *name, size_t depth, Arena *arena) {
    (void)moment_read(xml_text(parent, name, arena));
    for (XmlElement child; depth < DEEPEST_XML && xml_take_child(&parent, &child);) {
        walk_xml(child, name, depth + 1, arena);
    }
}

void parse_xml(const char *text, const char *name, Arena *arena, Error *error) {
    Buffer *document = buffer_create(arena);
    buffer_append_string(document, text);
    walk_xml(xml_root(document), name, 0, arena);
}

void parse_url(const char *text, const char *unused, Arena *arena, Error *error) {
    Url url;
    Url again;
    if (url_is_remote(text) && url_parse(text, arena, &url, error) &&
        url_parse_path(text, arena, &url, error)) {
        REQUIRE(url_parse_path(url.text, arena, &again, error) && strcmp(again.text, url.text) == 0,
                "the one spelling of a URL has another: %s", url.text);
    }
}

void parse_path(const char *pattern, const char *path, Arena *arena, Error *error) {
    PartitionList partitions = {0};
    if (partition_parse_path(path, arena, &partitions, error)) {
        FOR_EACH (partition, partitions) {
            (void)partition_infer_type(TYPE_NONE, partition.text, &(Environment){0}, arena);
        }
    }
    if (glob_check_part(pattern, error) && glob_matches(pattern, path)) {
        (void)wildcards_capture(pattern, path, arena);
    }
}

void parse_schema(const char *text, const char *unused, Arena *arena, Error *error) {
    REQUIRE(shape_parse_columns(text, arena, error) != NULL || error->message[0] != '\0',
            "an error has no message");
}

void parse_property(const char *value, const char *key, Arena *arena, Error *error) {
    REQUIRE(delta_check_property((Option){key, value}, error) || error->message[0] != '\0',
            "an error has no message");
}
