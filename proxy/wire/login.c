/* From the startup packet to an open session. Nothing that the packet asks for is looked at, and so
 * nothing about the server is given away, until the user has proved who they are. */
#include <ctype.h>

#include "proxy/wire/conversation.h"
#include "proxy/wire/scram.h"

enum {
    PROTOCOL_MAJOR = 3,
    AUTHENTICATION_OK = 0,
    AUTHENTICATION_SASL = 10,
    AUTHENTICATION_SASL_CONTINUE = 11,
    AUTHENTICATION_SASL_FINAL = 12,
};
#define PROTOCOL_OPTION_PREFIX "_pq_."

struct Login {
    const char *user;
    const char *catalog;
    const char *options; /* settings, spelled as a command line */
    const char *replication;
    OptionList settings;
    StringList unknown_protocol_options;
    Scram *scram;
    bool is_challenged;
};

static void login_begin_reply(Conversation *conversation, uint32_t code) {
    message_begin(conversation->reply, 'R');
    buffer_append_big32(conversation->reply, code);
}

static bool login_read_parameters(Login *login, Message *packet, Arena *arena, Error *error) {
    for (const char *key; *(key = message_take_string(packet)) != '\0';) {
        Option option = {.key = arena_copy_string(arena, key),
                         .value = arena_copy_string(arena, message_take_string(packet))};
        if (strcmp(key, "user") == 0) {
            login->user = option.value;
        } else if (strcmp(key, "database") == 0) {
            login->catalog = option.value;
        } else if (strcmp(key, "options") == 0) {
            login->options = option.value;
        } else if (strcmp(key, "replication") == 0) {
            login->replication = option.value;
        } else if (strncmp(key, PROTOCOL_OPTION_PREFIX, strlen(PROTOCOL_OPTION_PREFIX)) == 0) {
            ARRAY_PUSH(arena, &login->unknown_protocol_options, option.key);
        } else {
            ARRAY_PUSH(arena, &login->settings, option);
        }
    }
    TRY(message_finish(packet, error));
    if (*login->user == '\0') {
        FAIL(error, SQLSTATE_INVALID_AUTHORIZATION_SPECIFICATION, "no user name specified in startup packet");
    }
    return true;
}

static void login_negotiate_version(Conversation *conversation, StringList unknown_options) {
    message_begin(conversation->reply, 'v');
    buffer_append_big32(conversation->reply, PROTOCOL_MAJOR << 16);
    buffer_append_big32(conversation->reply, (uint32_t)unknown_options.count);
    FOR_EACH (option, unknown_options) {
        message_append_string(conversation->reply, option);
    }
    conversation_send(conversation);
}

static void login_ask_for_password(Conversation *conversation) {
    const Peer *peer = conversation->peer;
    Login *login = conversation->login;
    const Snapshot *snapshot = metastore_snapshot(peer->server->metastore, conversation->scratch);
    const Object *user = catalog_find(snapshot, OBJECT_ROLE, NO_OBJECT, login->user);
    login->scram =
        scram_create(conversation->login_arena, login->user, user == NULL ? NULL : user->role.verifier,
                     peer->tls, peer->ends.is_encrypted);
    login_begin_reply(conversation, AUTHENTICATION_SASL);
    scram_list_mechanisms(login->scram, conversation->reply);
    buffer_append_byte(conversation->reply, '\0');
    conversation_send(conversation);
}

static bool login_start(Conversation *conversation, Message *packet, Error *error) {
    unsigned major = message_take_int16(packet);
    unsigned minor = message_take_int16(packet);
    if (major != PROTOCOL_MAJOR) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "unsupported frontend protocol %u.%u: server supports 3.0 to 3.0", major, minor);
    }
    if (!conversation->peer->is_loopback && !conversation->peer->ends.is_encrypted) {
        error_set(error, SQLSTATE_INVALID_AUTHORIZATION_SPECIFICATION,
                  "connections from other machines must use TLS");
        error_set_hint(error, "Connect with sslmode=require.");
        return false;
    }
    conversation->login_arena = arena_create();
    Login *login = conversation->login = NEW(conversation->login_arena, Login);
    *login = (Login){.user = "", .catalog = "", .options = "", .replication = "off"};
    TRY(login_read_parameters(login, packet, conversation->login_arena, error));
    if (minor > 0 || login->unknown_protocol_options.count > 0) {
        login_negotiate_version(conversation, login->unknown_protocol_options);
    }
    login_ask_for_password(conversation);
    return true;
}

static bool login_challenge(Conversation *conversation, Message *message, Error *error) {
    const char *mechanism = message_take_string(message);
    size_t length = message_take_int32(message);
    const char *response = message_take_bytes(message, length);
    TRY(message_finish(message, error));
    login_begin_reply(conversation, AUTHENTICATION_SASL_CONTINUE);
    TRY(scram_challenge(conversation->login->scram, mechanism, response, length, conversation->reply, error));
    conversation_send(conversation);
    conversation->login->is_challenged = true;
    return true;
}

/* Takes the next word off `*rest`, in which a backslash escapes any character. NULL if there is none. */
static char *take_word(const char **rest, Arena *arena) {
    const char *at = *rest;
    while (isspace((unsigned char)*at)) {
        at++;
    }
    TRY(*at != '\0');
    Buffer *word = buffer_create(arena);
    for (; *at != '\0' && !isspace((unsigned char)*at); at++) {
        at += *at == '\\' && at[1] != '\0';
        buffer_append_byte(word, *at);
    }
    *rest = at;
    return arena_copy_string(arena, buffer_string(word));
}

/* "-c name=value", "-cname=value" and "--name=value", where a name may have hyphens for underscores. */
static bool read_options(const char *options, Arena *arena, OptionList *settings, Error *error) {
    for (char *word; (word = take_word(&options, arena)) != NULL;) {
        bool is_setting = word[0] == '-' && (word[1] == 'c' || word[1] == '-');
        char *name = !is_setting ? NULL : word[2] == '\0' ? take_word(&options, arena) : word + 2;
        char *value = name == NULL ? NULL : strchr(name, '=');
        if (value == NULL) {
            FAIL(error, SQLSTATE_SYNTAX_ERROR, "invalid command-line argument for server process: %s", word);
        }
        *value++ = '\0';
        for (char *hyphen; (hyphen = strchr(name, '-')) != NULL;) {
            *hyphen = '_';
        }
        ARRAY_PUSH(arena, settings, (Option){.key = name, .value = value});
    }
    return true;
}

static bool login_open_session(Conversation *conversation, Error *error) {
    const Login *login = conversation->login;
    Value replicates;
    if (!value_read_text(type_plain(TYPE_BOOLEAN), login->replication, strlen(login->replication),
                         &(Environment){0}, conversation->scratch, &replicates, error) ||
        replicates.integer) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "replication connections are not supported");
    }
    SessionRequest request = {.peer = conversation->peer->ends,
                              .user = login->user,
                              .catalog = *login->catalog != '\0' ? login->catalog : DEFAULT_CATALOG};
    TRY(read_options(login->options, conversation->scratch, &request.settings, error));
    ARRAY_EXTEND(conversation->scratch, &request.settings, login->settings);
    conversation->session =
        session_open(conversation->peer->server, &request, &conversation->receiver, error);
    conversation->login = NULL;
    arena_destroy(conversation->login_arena);
    conversation->login_arena = NULL;
    return conversation->session != NULL;
}

static bool login_verify(Conversation *conversation, const Message *message, Error *error) {
    login_begin_reply(conversation, AUTHENTICATION_SASL_FINAL);
    TRY(scram_verify(conversation->login->scram, message->data, message->length, conversation->reply, error));
    conversation_send(conversation);
    login_begin_reply(conversation, AUTHENTICATION_OK);
    conversation_send(conversation);
    return login_open_session(conversation, error);
}

bool login_advance(Conversation *conversation, Message *message, Error *error) {
    if (conversation->login == NULL) {
        return login_start(conversation, message, error);
    }
    if (message->type != 'p') {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "expected SASL response, got message type %d",
             (uint8_t)message->type);
    }
    return conversation->login->is_challenged ? login_verify(conversation, message, error)
                                              : login_challenge(conversation, message, error);
}
