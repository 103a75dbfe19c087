#include "proxy/audit/login.h"

#include "base/log.h"

void audit_login(Server *server, const AuditLogin *login) {
    if (login->failure != NULL) {
        log_warning("a log-in by %s failed with %s", login->method, login->failure->sqlstate);
    }
}
