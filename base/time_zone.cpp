#include <cctz/time_zone.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <new>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

extern "C" {
#include "base/lookup.h"
#include "base/time_zone.h"
}

/* cctz keeps the rules of each zone that it has loaded for the life of the process, and its handles
 * own nothing, so a TimeZone needs no cleanup. */
struct TimeZone {
    const char *name;
    std::optional<cctz::time_zone> rules; /* absent if the offset has never changed */
    int fixed_offset;
    const char *fixed_abbreviation;
};

namespace {

constexpr std::string_view DATABASE_FOLDER = "/usr/share/zoneinfo/";
constexpr size_t NAME_MAXIMUM_BYTES = 255;
constexpr size_t PATH_SPELLING_COUNT = 8;
constexpr int POSIX_MAXIMUM_HOURS = 167;
constexpr cctz::civil_second UNIX_EPOCH(1970, 1, 1, 0, 0, 0);

/* For a fixed zone, `name` may be a POSIX one, which starts with the abbreviation. */
TimeZone *create(const char *name, std::optional<cctz::time_zone> rules, int offset, Arena *arena) {
    const char *start = name + (name[0] == '<');
    const char *abbreviation =
        arena_copy_text(arena, start, strcspn(start, start == name ? "0123456789+-" : ">"));
    return new (arena_alloc(arena, sizeof(TimeZone))) TimeZone{name, rules, offset, abbreviation};
}

/* The entry of `folder` that is `wanted` in some letter case. If there is none, it is empty and errno is set.
 */
std::string find_entry(const std::string &folder, const std::string &wanted) {
    errno = ENOENT;
    /* A name from a client must not lead out of the database. */
    if (wanted.empty() || wanted[0] == '.') {
        return "";
    }
    if (access((folder + wanted).c_str(), F_OK) == 0) {
        return wanted;
    }
    Arena *scratch = arena_create();
    StringList names;
    Error ignored;
    int cause = lookup_names(folder.c_str(), scratch, &names, &ignored) ? ENOENT : errno;
    std::string found;
    for (size_t at = 0; found.empty() && at < names.count; at++) {
        found = strcasecmp(names.items[at], wanted.c_str()) == 0 ? names.items[at] : "";
    }
    arena_destroy(scratch);
    errno = cause;
    return found;
}

/* If not, errno is set. */
bool is_zone_file(const std::string &path) {
    int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    char mark[sizeof "TZif"] = "";
    int cause = read(descriptor, mark, sizeof mark - 1) >= 0 || errno == EISDIR ? ENOENT : errno;
    close(descriptor);
    errno = cause;
    return strcmp(mark, "TZif") == 0;
}

/* cctz remembers for good that a path could not be loaded, even if it only lacked a descriptor just then. So
 * a file that can be read is offered again, with one more slash before its path. A failure sets errno. */
bool load_rules(const std::string &path, cctz::time_zone *rules) {
    for (size_t slashes = 0; slashes < PATH_SPELLING_COUNT; slashes++) {
        if (cctz::load_time_zone(std::string(slashes, '/') + path, rules)) {
            return true;
        }
        if (!is_zone_file(path)) {
            return false;
        }
    }
    errno = ENOENT;
    return false;
}

const TimeZone *find_in_database(std::string_view name, Arena *arena) {
    std::string path(DATABASE_FOLDER);
    for (size_t start = 0; start <= name.size();) {
        size_t end = std::min(name.find('/', start), name.size());
        std::string entry = find_entry(path, std::string(name.substr(start, end - start)));
        if (entry.empty()) {
            return nullptr;
        }
        path += end < name.size() ? entry + "/" : entry;
        start = end + 1;
    }
    cctz::time_zone rules;
    if (!load_rules(path, &rules)) {
        return nullptr;
    }
    const char *proper_name = arena_copy_string(arena, path.c_str() + DATABASE_FOLDER.size());
    cctz::time_point<cctz::seconds> earliest = cctz::time_point<cctz::seconds>::min();
    cctz::time_zone::civil_transition first_change;
    if (rules.next_transition(earliest, &first_change)) {
        return create(proper_name, rules, 0, arena);
    }
    TimeZone *fixed = create(proper_name, std::nullopt, rules.lookup(earliest).offset, arena);
    fixed->fixed_abbreviation = rules.lookup(earliest).abbr;
    return fixed;
}

/* Reads "hours[:minutes[:seconds]]", which must be all of the text, as seconds. */
std::optional<int> read_posix_offset(const char *text) {
    int seconds = 0;
    for (int unit = 3600; unit >= 1 && isdigit(static_cast<unsigned char>(*text)); unit /= 60) {
        char *end;
        long number = strtol(text, &end, 10);
        if (number > (unit == 3600 ? POSIX_MAXIMUM_HOURS : 59) || (*end != '\0' && *end != ':')) {
            break;
        }
        seconds += static_cast<int>(number) * unit;
        if (*end == '\0') {
            return seconds;
        }
        text = end + 1;
    }
    return std::nullopt;
}

const TimeZone *read_posix_name(const char *name, Arena *arena) {
    const char *closing = name[0] == '<' ? strchr(name, '>') : nullptr;
    const char *sign = closing != nullptr ? closing + 1 : name + strcspn(name, "0123456789+-,");
    std::optional<int> seconds = read_posix_offset(sign + (*sign == '+' || *sign == '-'));
    if (!seconds) {
        errno = ENOENT;
        return nullptr;
    }
    char *upper_name = arena_copy_string(arena, name);
    for (char *letter = upper_name; *letter != '\0'; letter++) {
        *letter = static_cast<char>(toupper(static_cast<unsigned char>(*letter)));
    }
    return create(upper_name, std::nullopt, *sign == '-' ? *seconds : -*seconds, arena);
}

} // namespace

const TimeZone *time_zone_find(const char *name, Arena *arena) {
    /* Nearly every session asks for this one, so it should not cost a look at the disk. */
    if (strcasecmp(name, "UTC") == 0) {
        return create("UTC", std::nullopt, 0, arena);
    }
    if (strlen(name) > NAME_MAXIMUM_BYTES) {
        errno = ENOENT;
        return nullptr;
    }
    const TimeZone *zone = find_in_database(name, arena);
    Error ignored;
    return zone != nullptr || !lookup_found_nothing("", name, &ignored) ? zone : read_posix_name(name, arena);
}

const TimeZone *time_zone_from_offset(int offset, Arena *arena) {
    int seconds = abs(offset);
    char *text = arena_format(arena, "%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
    size_t zero_fields = (seconds % 60 == 0) + (seconds % 3600 == 0);
    text[strlen(text) - zero_fields * strlen(":00")] = '\0';
    return create(arena_format(arena, offset < 0 ? "<-%s>+%s" : "<+%s>-%s", text, text), std::nullopt, offset,
                  arena);
}

/* The database's source has a line "Z name ..." for each zone, and "L target name" for each other name. */
StringList time_zone_list(Arena *arena) {
    StringList names = {};
    std::ifstream source(std::string(DATABASE_FOLDER) + "tzdata.zi");
    for (std::string line, kind, first, second; std::getline(source, line);) {
        if (std::istringstream(line) >> kind >> first >> second && (kind == "Z" || kind == "L")) {
            if (names.count == names.capacity) {
                names.items = static_cast<const char **>(
                    array_grow(arena, names.items, names.count, &names.capacity, sizeof *names.items));
            }
            names.items[names.count++] = arena_copy_string(arena, (kind == "Z" ? first : second).c_str());
        }
    }
    return source.eof() ? names : StringList{};
}

const char *time_zone_name(const TimeZone *zone) {
    return zone == nullptr ? "UTC" : zone->name;
}

bool time_zone_is_fixed(const TimeZone *zone) {
    return zone == nullptr || !zone->rules;
}

int time_zone_offset_at(const TimeZone *zone, int64_t unix_seconds) {
    if (zone == nullptr) {
        return 0;
    }
    cctz::time_point<cctz::seconds> moment{cctz::seconds(unix_seconds)};
    return zone->rules ? zone->rules->lookup(moment).offset : zone->fixed_offset;
}

int time_zone_offset_of_local(const TimeZone *zone, int64_t local_seconds) {
    if (zone == nullptr || !zone->rules) {
        return time_zone_offset_at(zone, local_seconds);
    }
    cctz::time_zone::civil_lookup found = zone->rules->lookup(UNIX_EPOCH + local_seconds);
    /* In both doubtful cases, the wanted reading is the later moment. */
    return static_cast<int>(local_seconds - std::max(found.pre, found.post).time_since_epoch().count());
}

bool time_zone_is_daylight_at(const TimeZone *zone, int64_t unix_seconds) {
    cctz::time_point<cctz::seconds> moment{cctz::seconds(unix_seconds)};
    return !time_zone_is_fixed(zone) && zone->rules->lookup(moment).is_dst;
}

const char *time_zone_abbreviation_at(const TimeZone *zone, int64_t unix_seconds) {
    if (zone == nullptr) {
        return "UTC";
    }
    cctz::time_point<cctz::seconds> moment{cctz::seconds(unix_seconds)};
    return zone->rules ? zone->rules->lookup(moment).abbr : zone->fixed_abbreviation;
}
