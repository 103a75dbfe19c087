/* data_row.h: turns columns into DataRow messages, on the workers that made them. */
#pragma once

#include "proxy/session/receiver.h"
#include "proxy/wire/outbox.h"

/* Adds a message for each live row, and asks for a pause if that leaves the outbox full. */
MUST_USE Flow data_rows_send(Outbox *outbox, const Rows *rows, Error *error);
