#include "store/place.h"

#include <string.h>

#include "store/rescue.h"

/* Not one of the names that disk_limit covers: history must not give way to a file that someone else put there. */
#define FOUND_FILE_PREFIX "found-"

/* Unlike a look-up by path, this needs no right to the folder's parents. */
static void find_folder(char path[PATH_MAX]) {
    if (!getcwd(path, PATH_MAX))
        *path = '\0';
}

void place_note_folder(Place *place) {
    find_folder(place->folder);
}

bool place_lost_folder(const Place *place) {
    char path[PATH_MAX];
    find_folder(path);
    return strcmp(path, place->folder) != 0;
}

static void note(const char *name, struct stat *ret) {
    if (stat(name, ret) < 0)
        *ret = (struct stat){0};
}

void place_note_file(Place *place, const char *file) {
    note(file, &place->file);
    note(history_log_of(file).text, &place->log);
}

static bool is_same(const struct stat *one, const struct stat *other) {
    return one->st_ino == other->st_ino && one->st_dev == other->st_dev;
}

static bool is_lost(const char *name, const struct stat *noted) {
    struct stat now;
    return noted->st_nlink > 0 && (stat(name, &now) < 0 ? errno == ENOENT : !is_same(&now, noted));
}

bool place_lost_file(const Place *place, const char *file) {
    return is_lost(file, &place->file);
}

bool place_lost_log(const Place *place, const char *file) {
    return is_lost(history_log_of(file).text, &place->log);
}

static int clear_the_way(const Place *place, const char *file, Word *ret_set_aside) {
    /* SQLite would play a log into whatever file is beside it. */
    Word log = history_log_of(file);
    struct stat status;
    if (stat(log.text, &status) == 0 && (is_same(&status, &place->log) || history_file_is_blank(file)) &&
        unlink(log.text) < 0)
        return negative_errno();
    return history_file_is_blank(file) ? 0 : history_file_set_aside(file, FOUND_FILE_PREFIX, ret_set_aside);
}

int place_restore(const Place *place, const char *file, Database **database, Restoration *ret, Error *error) {
    rescue_discard();
    int r = database_copy(*database, RESCUE_FILE, error);
    *ret = (Restoration){.is_whole = r >= 0};
    if (r < 0)
        rescue_discard();
    /* A removed file keeps its space until it is closed, and that space may be why it was removed. */
    if (r < 0 && r != -ENOSPC)
        return r;

    /* A file that was only renamed is left complete. */
    database_checkpoint(*database, NULL);
    r = clear_the_way(place, file, &ret->set_aside);
    if (r >= 0 && ret->is_whole && rename(RESCUE_FILE, file) < 0)
        r = negative_errno();
    if (r < 0)
        return error_system(error, r, "cannot put a new one there");
    *database = database_close(*database);
    return 0;
}
