/* A database in the working directory and its write-ahead log, as files. */
#pragma once

#include <sys/stat.h>

#include "base/quantity.h"

/* Makes the history's folder again, after it was removed or moved, and enters it. Runs on the store's own thread. */
typedef struct FolderMaker {
    int (*enter)(void *context, Error *error);
    void *context;
} FolderMaker;

static inline Word history_log_of(const char *file) {
    return word_format("%s-wal", file);
}

static inline Word history_journal_of(const char *file) {
    return word_format("%s-recent", file);
}

/* Zeroed if that fails. */
static inline struct stat file_status(const char *name) {
    struct stat status;
    return stat(name, &status) == 0 ? status : (struct stat){0};
}

static inline uint64_t file_size(const char *name) {
    return (uint64_t)file_status(name).st_size;
}

/* With its log. */
static inline uint64_t history_file_size(const char *file) {
    return file_size(file) + file_size(history_log_of(file).text);
}

/* Whether it is known to be empty or missing. */
static inline bool history_file_is_blank(const char *file) {
    struct stat status;
    return stat(file, &status) == 0 ? status.st_size == 0 : errno == ENOENT;
}

/* Whether the name is known to lead no more to the file that file_status() found there. */
static inline bool file_is_lost(const char *name, const struct stat *noted) {
    struct stat now;
    if (stat(name, &now) < 0)
        return noted->st_nlink > 0 && errno == ENOENT;
    return noted->st_nlink > 0 && (now.st_ino != noted->st_ino || now.st_dev != noted->st_dev);
}
