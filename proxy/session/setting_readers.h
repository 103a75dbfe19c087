/* setting_readers.h: the ways in which the values of settings are spelled, for the table in settings.c. */
#pragma once

#include "proxy/session/settings.h"

MUST_USE SettingReader setting_read_boolean, setting_read_only_on, setting_read_choice, setting_read_label,
    setting_read_float_digits, setting_read_batch_rows, setting_read_milliseconds, setting_read_encoding,
    setting_read_date_style, setting_read_time_zone, setting_read_search_path;
